"""Changed copies of the charts, loaded into the tables that run."""

import inspect
import runpy
from contextlib import contextmanager
from typing import NamedTuple

from turnkeeper.machines import CHARTS
from turnkeeper.machines.chart import name_of, regions, rule_of, rules, transitions
from turnkeeper.machines.table import table_of

BY_NAME = {name_of(chart): chart for chart in CHARTS}


class Mutant(NamedTuple):
    chart: str
    rule: str
    target: str = ""
    dropped: str = ""

    def __str__(self):
        return f"{self.chart}: {self.rule}: " + (
            f"to {self.target}" if self.target else f"without {self.dropped}"
        )


def all_mutants():
    """Each transition with each other state of its region as the target, and without each action."""
    for name, chart in BY_NAME.items():
        for rule in rules(chart):
            if rule.possible:
                (region,) = [
                    states for states in regions(chart).values() if rule.source in [s.id for s in states]
                ]
                yield from (
                    Mutant(name, str(rule), target=state.id) for state in region if state.id != rule.target
                )
                yield from (Mutant(name, str(rule), dropped=action) for action in rule.actions)


@contextmanager
def running(mutant):
    original = BY_NAME[mutant.chart]
    chart = runpy.run_path(inspect.getfile(original), run_name=f"{original.__module__}_copy")[
        original.__name__
    ]
    (transition,) = [each for each in transitions(chart) if str(rule_of(each)) == mutant.rule]
    # python-statemachine has no public way to edit a transition.
    if mutant.target:
        transition._targets = [chart.states_map[mutant.target]]
    else:
        transition._specs.items = [spec for spec in transition._specs if spec.func != mutant.dropped]
    table_of(original).load(chart)
    try:
        yield
    finally:
        table_of(original).load(original)
