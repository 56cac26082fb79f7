"""`make compare COMMIT=commit`: plays the same seeded calls on that commit and on this code.

After every input it notes the frames, the events, the status, the deadline and each `waiting_for`. The
calls are the simulator's, `verify`'s walks, and `CallMachine`'s with a disorderly server, a third each.
`--facts` drops each fact from each guard in turn, to show that the comparison would notice.
"""

import argparse
import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import zlib
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

from turnkeeper import Conversation
from turnkeeper.conversation.core import Core
from turnkeeper.machines.runtime.declaring import name_of
from turnkeeper.machines.runtime.table import _Decision
from turnkeeper.testing import Scenario, simulate
from turnkeeper.testing.scenario import PROVIDERS
from turnkeeper.verify import SCOPES

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from mutants import Mutant, dropped_facts, running  # noqa: E402
from our_call import machine_for, walk  # noqa: E402

DISORDERLY = [machine_for(provider, disorderly=True) for provider in ("cascade", *PROVIDERS)]
WALKED = [scope for scope in SCOPES if scope.walks]
MOVES, MOST_TRIES = 80, 60


@contextmanager
def noting(lines):
    def watched(method):
        def call(self):
            lines.append(repr(result := method(self)))
            if isinstance(self, Conversation):
                waits = [each.waiting_for for each in self.notifications]
                lines.append(repr((self.status, self.next_deadline, self.muted, waits)))
            return result

        return call

    with ExitStack() as stack:
        stack.enter_context(patch("os.urandom", bytes))
        for owner, name in ((Conversation, "events"), (Conversation, "data_to_send"), (Core, "begin_send")):
            stack.enter_context(patch.object(owner, name, watched(getattr(owner, name))))
        yield


def play(number):
    seed, source = divmod(number, 3)
    if source == 2:
        walk(DISORDERLY[seed % len(DISORDERLY)], seed)
        return
    if source == 1:
        simulate(replace(Scenario.from_seed(seed, everything=True), provider=PROVIDERS[seed % 5]))
        return
    chance, odds = random.Random(seed), {}
    model = WALKED[seed % len(WALKED)].build(chance)
    for _ in range(MOVES):
        if moves := model.moves():
            weights = [odds.setdefault(move, 0.02 + chance.random() ** 3) for move in moves]
            model.apply(chance.choices(moves, weights)[0])


def lines_of(number):
    with noting(lines := []):
        try:
            play(number)
        except Exception as error:
            lines.append(str(error).partition("\n")[0])
    return lines


def digest(number):
    return zlib.crc32("\n".join(lines_of(number)).encode(errors="backslashreplace"))


def on_commit(commit, *arguments):
    """Runs this file on that commit's library, and returns what it prints."""
    with tempfile.TemporaryDirectory() as folder:
        for source, place in (("adapters", "turnkeeper/"), ("machines", "turnkeeper/machines/")):
            archive = subprocess.check_output(
                ["git", "archive", f"--prefix={place}", f"{commit}:{source}"], cwd=ROOT
            )
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        command = [sys.executable, __file__, commit, *arguments]
        return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": folder}))


def baseline(commit, calls):
    full = subprocess.check_output(["git", "rev-parse", commit], cwd=ROOT, text=True).strip()
    path = ROOT / "build" / f"compare-{full}-{calls}-{zlib.crc32(Path(__file__).read_bytes())}.json"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(on_commit(commit, "--calls", str(calls), "--print")))
    return json.loads(path.read_text())


def show_difference(commit, number):
    theirs, ours = on_commit(commit, "--lines", str(number)), lines_of(number)
    at = next(at for at, pair in enumerate(zip([*theirs, ""], [*ours, ""], strict=False)) if len({*pair}) > 1)
    print(f"call {number}, note {at}:\n  {commit}: {theirs[at : at + 1]}\n  now: {ours[at : at + 1]}")


def calls_where_each_fact_decides(calls):
    """By the mutant that drops it, the calls in which a fact alone kept a transition from being taken."""
    found, take = defaultdict(dict), _Decision.take

    def watched(decision, driver, data):
        table, states = decision._row.table, decision._row.configuration
        is_true = cache(partial(getattr, driver.facts))
        for rule in (rule for state in states for rule in table._rules(state, decision._event)):
            unmet = [fact for fact in rule.facts if is_true(fact.name) != fact.is_true]
            if len(unmet) == 1:
                found[table.chart, rule, unmet[0]][number] = None
        return take(decision, driver, data)

    with patch.object(_Decision, "take", watched):
        for number in range(calls):
            digest(number)
    return {
        Mutant(name_of(chart), str(rule), unguarded=str(fact)): list(numbers)
        for (chart, rule, fact), numbers in found.items()
    }


def is_noticed(mutant, numbers, expected):
    for number in numbers[:MOST_TRIES]:
        right = expected(number)
        with running(mutant):
            if digest(number) != right:
                return True
    return False


def drop_each_fact(calls):
    """Returns how many dropped facts changed no call. A guard that several states share counts once."""
    deciding, expected, guards = calls_where_each_fact_decides(calls), cache(digest), defaultdict(list)
    for mutant in dropped_facts():
        guard = mutant.rule.partition(" --")[2].partition("]")[0]
        guards[f"{mutant.chart}: {guard}] without [{mutant.unguarded}]"].append(mutant)
    verdicts = Counter()
    for name, mutants in guards.items():
        if any(is_noticed(each, deciding.get(each, []), expected) for each in mutants):
            verdicts["noticed"] += 1
        else:
            verdict = "changed nothing" if any(map(deciding.get, mutants)) else "never decided alone"
            verdicts[verdict] += 1
            print(f"{verdict}: {name}", flush=True)
    print(f"Of {len(guards)} dropped facts, within {calls:,} calls: {dict(verdicts)}")
    return len(guards) - verdicts["noticed"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--facts", action="store_true")
    parser.add_argument("--print", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--lines", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    logging.disable(logging.ERROR)
    if given.facts:
        return drop_each_fact(given.calls) > 0
    if given.print or given.lines is not None:
        print(json.dumps(list(map(digest, range(given.calls))) if given.print else lines_of(given.lines)))
        return False
    expected = baseline(given.commit, given.calls)
    differing = [number for number in range(given.calls) if digest(number) != expected[number]]
    for number in differing[:5]:
        show_difference(given.commit, number)
    print(f"{len(differing)} of {given.calls:,} calls differ from {given.commit}")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
