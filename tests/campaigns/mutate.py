"""`make mutate`: changes each transition in turn, and reports the changes that nothing catches.

A change is caught if a behavioural test fails or `turnkeeper verify` finds a counterexample. Tests
marked `structure`, such as the stale-diagram test, and the dead-transition check do not count.
"""

import argparse
import gc
import os
import signal
import sys
import time
import tomllib
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol
from hypothesis import Phase, settings

TESTS = Path(__file__).parents[1]
sys.path.insert(0, str(TESTS))

from mutants import BY_NAME, all_mutants, running  # noqa: E402

from turnkeeper.machines.runtime.explorer import explore  # noqa: E402
from turnkeeper.machines.runtime.table import table_of  # noqa: E402
from turnkeeper.verify import SCOPES  # noqa: E402

HANG_SECONDS, QUICK_SECONDS = 120, 0.5
VERDICTS = (None, "a test", "a property")
CHECKS = {}  # by (chart, transition): the checks that take it, quickest first


def passes(item):
    return not any(report.failed for report in runtestprotocol(item, log=False))


def holds(scope):
    return explore(scope.build).counterexample is None


def survey(checks, slowest):
    """Runs each check on the real charts, to learn which transitions it takes and how long it needs."""
    timed = []
    for kind, name, check in checks:
        for chart in BY_NAME.values():
            table_of(chart).load(chart)
        began = time.monotonic()
        if not check():
            raise SystemExit(f"{name} fails without any change")
        taken = [(key, str(rule)) for key, chart in BY_NAME.items() for rule in table_of(chart).taken()]
        timed.append((time.monotonic() - began, kind, check, taken))
    for seconds, kind, check, taken in sorted(timed, key=lambda each: each[0]):
        for transition in taken if seconds < slowest else ():
            CHECKS.setdefault(transition, []).append((kind, check))


def judge(mutant):
    """Returns an index into VERDICTS."""
    with running(mutant):
        for kind, check in CHECKS.get((mutant.chart, mutant.rule), []):
            signal.alarm(HANG_SECONDS)
            if not check():
                return VERDICTS.index(kind)
    return VERDICTS.index(None)


def judge_all(mutants):
    """Each in a process of its own, since a changed chart may hang or crash."""
    gc.freeze()  # or each child's first collection would copy the whole heap
    todo, children = list(reversed(mutants)), {}
    while todo or children:
        while todo and len(children) < os.cpu_count():
            mutant = todo.pop()
            if (child := os.fork()) == 0:
                status = len(VERDICTS)
                try:
                    status = judge(mutant)
                finally:
                    os._exit(status)
            children[child] = mutant
        child, status = os.wait()
        yield (
            children.pop(child),
            dict(enumerate(VERDICTS)).get(os.waitstatus_to_exitcode(status), "a hang or crash"),
        )


class Campaign:
    def __init__(self, only, quick):
        self.quick = quick
        self.mutants = [mutant for mutant in all_mutants() if any(text in str(mutant) for text in only)]
        self.survivors = None

    def pytest_collection(self):
        settings.register_profile("unshrunk", settings.default, phases=[Phase.explicit, Phase.generate])
        settings.load_profile("unshrunk")

    def pytest_runtestloop(self, session):
        tests = [("a test", item.nodeid, partial(passes, item)) for item in session.items]
        models = [("a property", scope.name, partial(holds, scope)) for scope in SCOPES]
        survey(tests, QUICK_SECONDS) if self.quick else survey(tests + models, HANG_SECONDS)
        counts, self.survivors = Counter(), []
        for mutant, kind in judge_all(self.mutants):
            counts[kind] += 1
            self.survivors += [] if kind else [str(mutant)]
            if counts.total() % 50 == 0:
                print(
                    f"{counts.total()} of {len(self.mutants)} changes tried", file=sys.__stderr__, flush=True
                )
        self.summary = ", ".join(f"{count} caught by {kind}" for kind, count in counts.items() if kind)
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="*", default=[""], help="try only changes whose description has this text"
    )
    parser.add_argument("--quick", action="store_true", help="use only the fast example tests")
    campaign = Campaign(**vars(parser.parse_args()))
    options = ["-m", "not structure", "-p", "no:terminal", "-p", "no:cacheprovider", "--capture=sys"]
    pytest.main([str(TESTS), *options], plugins=[campaign])
    if campaign.survivors is None:
        return "the tests could not be run; try `make test`"
    known = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text(encoding="utf-8"))
    equivalent = {change for group in known["equivalent"] for change in group["changes"]}
    unexplained = sorted(set(campaign.survivors) - equivalent)
    stale = equivalent & {str(mutant) for mutant in campaign.mutants} - set(campaign.survivors)
    print(*(f"survives: {change}" for change in unexplained), sep="\n")
    print(*(f"listed as equivalent, but caught: {change}" for change in sorted(stale)), sep="\n")
    explained = len(campaign.survivors) - len(unexplained)
    print(
        f"{len(campaign.mutants)} changes: {campaign.summary}, "
        f"{explained} equivalent, {len(unexplained)} surviving"
    )
    return bool(unexplained or stale)


if __name__ == "__main__":
    sys.exit(main())
