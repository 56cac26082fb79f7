"""Changed copies of the charts, loaded into the tables that run."""

import inspect
import runpy
from contextlib import contextmanager
from typing import NamedTuple

from turnkeeper.machines.runtime import declaring
from turnkeeper.machines.runtime.declaring import name_of, regions, rule_of, rules, transitions
from turnkeeper.machines.runtime.table import table_of
from turnkeeper.verify.catalog import CHARTS

BY_NAME = {name_of(chart): chart for chart in CHARTS}


class Mutant(NamedTuple):
    """`rule` is the start of one transition's text. `dropped` is an action, and `unguarded` a condition."""

    chart: str
    rule: str
    target: str = ""
    dropped: str = ""
    unguarded: str = ""

    def __str__(self):
        change = f"to {self.target}" if self.target else f"without {self.dropped or f'[{self.unguarded}]'}"
        return f"{self.chart}: {self.rule}: {change}"


def all_mutants():
    """Each transition with each other target in its region, and without each action or condition."""
    for name, chart in BY_NAME.items():
        for states in regions(chart).values():
            ids = [state.id for state in states]
            for rule in rules(chart):
                if rule.possible and rule.source in ids:
                    yield from (Mutant(name, str(rule), target=each) for each in ids if each != rule.target)
                    yield from (Mutant(name, str(rule), dropped=action) for action in rule.actions)
                    conditions = rule.condition.split(" and ") if rule.guard else []
                    yield from (Mutant(name, str(rule), unguarded=each) for each in conditions)


def dropped_facts():
    for name, chart in BY_NAME.items():
        for rule in rules(chart):
            yield from (Mutant(name, str(rule), unguarded=str(fact)) for fact in rule.facts)


def _declared_again(original):
    return runpy.run_path(inspect.getfile(original), run_name=f"{original.__module__}_copy")[
        original.__name__
    ]


@contextmanager
def running(mutant):
    original = BY_NAME[mutant.chart]
    chart = _declared_again(original)
    written = {str(rule_of(each)): each for each in transitions(chart)}
    (transition,) = (
        [written[mutant.rule]]
        if mutant.rule in written
        else [each for text, each in written.items() if text.startswith(mutant.rule)]
    )
    # python-statemachine has no public way to edit a transition.
    if mutant.target:
        transition._targets = [chart.states_map[mutant.target]]
    elif mutant.dropped:
        transition._specs.items = [spec for spec in transition._specs if spec.func != mutant.dropped]
    else:
        kept = [each for each in rule_of(transition).conditions if str(each) != mutant.unguarded]
        transition._specs.items = [spec for spec in transition._specs if spec not in list(transition.cond)]
        transition.cond.add(declaring.when(*kept) or None, expected_value=True)
    table_of(original).load(chart)
    try:
        yield
    finally:
        table_of(original).load(original)
