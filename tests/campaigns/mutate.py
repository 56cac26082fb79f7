"""`make mutate`: changes each transition in turn, and reports the changes that nothing catches.

A change is caught if a behavioural test fails or `turnkeeper verify` finds a counterexample. Tests
marked `structure`, such as the stale-diagram test, and the dead-transition check do not count.
"""

import argparse
import multiprocessing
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

from turnkeeper.machines.explorer import explore  # noqa: E402
from turnkeeper.machines.table import table_of  # noqa: E402
from turnkeeper.verify import SCOPES  # noqa: E402

HANG_SECONDS = 120
CHECKS = {}  # by (chart, transition): the checks that take it, quickest first


def passes(item):
    return not any(report.failed for report in runtestprotocol(item, log=False))


def holds(scope):
    return explore(scope.build).counterexample is None


def survey(checks):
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
    for _, kind, check, taken in sorted(timed, key=lambda each: each[0]):
        for transition in taken:
            CHECKS.setdefault(transition, []).append((kind, check))


def hang(*_):
    raise TimeoutError


def caught_by(mutant):
    signal.signal(signal.SIGALRM, hang)
    with running(mutant):
        for kind, check in CHECKS.get((mutant.chart, mutant.rule), []):
            signal.alarm(HANG_SECONDS)
            try:
                if not check():
                    return kind
            except AssertionError:  # the explorer's own: the changed chart behaves as its model cannot
                return kind
    return None


class Campaign:
    def __init__(self, only):
        self.mutants = [mutant for mutant in all_mutants() if any(text in str(mutant) for text in only)]
        self.survivors = None

    def pytest_collection(self):
        settings.register_profile("unshrunk", settings.default, phases=[Phase.explicit, Phase.generate])
        settings.load_profile("unshrunk")

    def pytest_runtestloop(self, session):
        tests = [("a test", item.nodeid, partial(passes, item)) for item in session.items]
        survey([*tests, *(("a property", scope.name, partial(holds, scope)) for scope in SCOPES)])
        counts, self.survivors = Counter(), []
        with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
            for mutant, kind in zip(self.mutants, pool.imap(caught_by, self.mutants), strict=True):
                counts[kind] += 1
                self.survivors += [] if kind else [str(mutant)]
                if counts.total() % 100 == 0:
                    print(
                        f"{counts.total()} of {len(self.mutants)} changes tried", file=sys.stderr, flush=True
                    )
        self.summary = ", ".join(f"{count} caught by {kind}" for kind, count in counts.items() if kind)
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="*", default=[""], help="try only changes whose description has this text"
    )
    campaign = Campaign(parser.parse_args().only)
    options = ["-m", "not structure", "-p", "no:terminal", "-p", "no:cacheprovider", "--capture=sys"]
    pytest.main([str(TESTS), *options], plugins=[campaign])
    if campaign.survivors is None:
        return "the tests could not be run; try `make test`"
    known = tomllib.loads(Path(__file__).with_name("equivalent.toml").read_text(encoding="utf-8"))
    equivalent = {change for group in known["equivalent"] for change in group["changes"]}
    unexplained = [change for change in campaign.survivors if change not in equivalent]
    stale = equivalent & {str(mutant) for mutant in campaign.mutants} - set(campaign.survivors)
    print(*(f"survives: {change}" for change in unexplained), sep="\n")
    print(*(f"listed as equivalent, but caught: {change}" for change in sorted(stale)), sep="\n")
    explained = len(campaign.survivors) - len(unexplained)
    print(
        f"{len(campaign.mutants)} changes: {campaign.summary}, {explained} equivalent, {len(unexplained)} surviving"
    )
    return bool(unexplained or stale)


if __name__ == "__main__":
    sys.exit(main())
