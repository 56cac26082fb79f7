"""`make compare COMMIT=commit`: plays the same seeded calls on that commit and on this code.

After every input it notes the frames, the events, the status, the deadline and each `waiting_for`. Half the
calls are the simulator's. The rest are `verify`'s walks, which have slow sends, hang-ups with an answer owed,
forbidden barge-ins and the application's voice detection. `--facts` drops each fact from each guard in turn,
to show that the comparison would notice.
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
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from turnkeeper import Conversation
from turnkeeper.conversation.core import Core
from turnkeeper.testing import Scenario, simulate
from turnkeeper.testing.scenario import PROVIDERS
from turnkeeper.verify import SCOPES

ROOT = Path(__file__).parents[2]
WALKED = [scope for scope in SCOPES if scope.walks]
MOVES = 80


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
    seed = number // 2
    if number % 2:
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


def drop_each_fact(calls):
    """Returns how many dropped facts changed no call."""
    sys.path.insert(0, str(ROOT / "tests"))
    from mutants import dropped_facts, running

    expected, order, missed = list(map(digest, range(calls))), list(range(calls)), 0
    for mutant in (mutants := list(dropped_facts())):
        with running(mutant):
            number = next((each for each in order if digest(each) != expected[each]), None)
        if number is None:
            missed += 1
            print(f"not noticed: {mutant}", flush=True)
        else:
            # A call that shows one fault is likely to show others, so it is tried first from now on.
            order.insert(0, order.pop(order.index(number)))
    print(f"{len(mutants) - missed} of {len(mutants)} dropped facts were noticed within {calls:,} calls")
    return missed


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
