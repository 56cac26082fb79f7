"""`make mutate`: changes the charts and the adapters' code, and reports the changes that nothing catches.

A change to a chart meets `turnkeeper verify` first, and then the tests; a change to code meets the tests.
Tests marked `structure`, such as the stale-diagram test, and the dead-transition check do not count.
"""

import argparse
import gc
import multiprocessing
import os
import random
import re
import signal
import sys
import time
import tomllib
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import coverage
import pytest
from _pytest.runner import runtestprotocol
from hypothesis import Phase, settings

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))

from code_mutants import CodeMutant, all_code_mutants, plant, running_functions  # noqa: E402
from mutants import BY_NAME, all_mutants, running  # noqa: E402

from turnkeeper.conversation import router  # noqa: E402
from turnkeeper.machines.runtime.declaring import rules  # noqa: E402
from turnkeeper.machines.runtime.table import table_of  # noqa: E402
from turnkeeper.provider import json_form  # noqa: E402
from turnkeeper.verify import SCOPES  # noqa: E402

SURVIVES, UNREACHED, VERIFY, TEST, HANG, CRASH = VERDICTS = (
    "survives",
    "never reached",
    "verify",
    "a test",
    "a hang",
    "a crash",
)
MISLISTED = "listed as equivalent, but caught"
ALL_CHECKS = []  # the kind, name and function of each
CHECKS = defaultdict(list)  # by transition or line: the checks that reach it, verify first, then the quickest
GUARDED = defaultdict(list)
for key, chart in BY_NAME.items():
    for rule in rules(chart):
        GUARDED[key, rule.source, rule.event] += [rule] * bool(rule.guard)


def passes(item):
    return not any(report.failed for report in runtestprotocol(item, log=False))


def holds(scope):
    try:
        return scope.search(shortest=False).counterexample is None
    except AssertionError:  # the change made the model's key incomplete, which is no finding
        return True


def places_taken():
    """The transitions that have run, and each condition that was in the way of one for the same event."""
    for key, chart in BY_NAME.items():
        for taken in table_of(chart).taken():
            yield key, str(taken), ""
            for rule in GUARDED[key, taken.source, taken.event]:
                if rule != taken:
                    yield from ((key, str(rule), each) for each in rule.condition.split(" and "))


def reach_of(share):
    """Runs these checks on the real code. Returns the seconds of each, and who reaches each place."""
    lines = coverage.Coverage(data_file=None, config_file=False, include=f"{TESTS.parent}/adapters/*")
    seconds, places = {}, defaultdict(list)
    for number in share:
        kind, name, check = ALL_CHECKS[number]
        for chart in BY_NAME.values():
            table_of(chart).load(chart)
        began = time.monotonic()
        if kind == TEST:
            lines.start()
            lines.switch_context(str(number))
        passed = check()
        lines.stop()
        if not passed:
            raise RuntimeError(f"{name} fails without any change")
        seconds[number] = time.monotonic() - began
        for place in set(places_taken()):
            places[place].append(number)
    data = lines.get_data()
    for file in data.measured_files():
        for line, numbers in data.contexts_by_lineno(file).items():
            places[file, line] = [int(number) for number in numbers if number]
    return seconds, places


def survey():
    cores = os.cpu_count()
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        shares = pool.map(reach_of, [range(first, len(ALL_CHECKS), cores) for first in range(cores)])
    for seconds, places in shares:
        for place, numbers in places.items():
            CHECKS[place] += [(ALL_CHECKS[each][0], seconds[each], ALL_CHECKS[each][2]) for each in numbers]
    for found in CHECKS.values():
        found.sort(key=lambda each: (each[0] == TEST, each[1]))
    for scope in SCOPES:  # fills the tables once, for all the children
        if scope.walks:
            holds(scope)


def first_to_fail(place):
    for kind, seconds, check in CHECKS[place]:
        signal.alarm(int(25 + 3 * seconds))
        if not check():
            return kind
    return SURVIVES if CHECKS[place] else UNREACHED


def judge(mutant):
    if isinstance(mutant, CodeMutant):
        plant(mutant)
        for module in (router, json_form):  # what the real code cached would hide the change
            for each in vars(module).values():
                if hasattr(each, "cache_clear"):
                    each.cache_clear()
        return first_to_fail((os.path.realpath(mutant.file), mutant.line))
    with running(mutant):
        return first_to_fail((mutant.chart, mutant.rule, mutant.unguarded))


def judge_all(mutants):
    """Each in a process of its own, since a change may hang or crash."""
    running_functions()
    gc.freeze()  # or each child's first collection would copy the whole heap
    todo, children = list(reversed(mutants)), {}
    while todo or children:
        while todo and len(children) < os.cpu_count():
            mutant = todo.pop()
            if (child := os.fork()) == 0:
                verdict = CRASH
                try:
                    verdict = judge(mutant)
                finally:
                    os._exit(VERDICTS.index(verdict))
            children[child] = mutant
        child, status = os.wait()
        yield children.pop(child), HANG if os.WIFSIGNALED(status) else VERDICTS[os.WEXITSTATUS(status)]


def kind_of(mutant):
    if isinstance(mutant, CodeMutant):
        return "code"
    return "targets" if mutant.target else "actions" if mutant.dropped else "guards"


class Campaign:
    def __init__(self, only, sample, seed):
        self.kinds = defaultdict(list)
        for mutant in (*all_mutants(), *all_code_mutants()):
            self.kinds[kind_of(mutant)] += [mutant] * any(text in str(mutant) for text in only)
        # By a hash of each, so that a change to the code leaves the rest of the sample as it was.
        draw = {
            mutant: random.Random(f"{seed} {mutant}").random()
            for each in self.kinds.values()
            for mutant in each
        }
        self.mutants = sorted(
            (m for each in self.kinds.values() for m in sorted(each, key=draw.get)[:sample]), key=draw.get
        )
        known = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text(encoding="utf-8"))
        changes = [change for group in known["equivalent"] for change in group["changes"]]
        self.equivalent = re.compile("|".join(re.escape(each).replace(r"\*", ".*") for each in changes))
        self.counts = None

    def pytest_collection(self):
        settings.register_profile("unshrunk", settings.default, phases=[Phase.explicit, Phase.generate])
        settings.load_profile("unshrunk")

    def pytest_runtestloop(self, session):
        tests = [(TEST, item.nodeid, partial(passes, item)) for item in session.items]
        ALL_CHECKS.extend(tests + [(VERIFY, scope.name, partial(holds, scope)) for scope in SCOPES])
        survey()
        self.counts = defaultdict(Counter)
        for number, (mutant, verdict) in enumerate(judge_all(self.mutants), 1):
            if self.equivalent.fullmatch(str(mutant)):
                verdict = "equivalent" if verdict in (SURVIVES, UNREACHED) else MISLISTED
            self.counts[kind_of(mutant)][verdict] += 1
            if verdict not in (VERIFY, TEST, HANG, CRASH, "equivalent"):
                print(
                    f"{number} of {len(self.mutants)}: {verdict}: {mutant}", file=sys.__stdout__, flush=True
                )
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="*", default=[""], help="try only changes whose description has this text"
    )
    parser.add_argument("--sample", type=int, default=100, help="how many of each kind of change to try")
    parser.add_argument("--seed", type=int, default=0)
    campaign = Campaign(**vars(parser.parse_args()))
    options = ["-m", "not structure", "-p", "no:terminal", "-p", "no:cacheprovider", "--capture=sys"]
    pytest.main([str(TESTS), *options], plugins=[campaign])
    if campaign.counts is None:
        return "the tests could not be run; try `make test`"
    for kind, counts in sorted(campaign.counts.items()):
        verdicts = ", ".join(f"{verdict}: {count}" for verdict, count in counts.most_common())
        print(f"{kind}, {counts.total()} of {len(campaign.kinds[kind])}: {verdicts}")
    return any(counts[MISLISTED] for counts in campaign.counts.values())


if __name__ == "__main__":
    sys.exit(main())
