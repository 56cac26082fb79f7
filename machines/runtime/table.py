"""Runs charts through a table that is filled from their declarations.

python-statemachine's interpreter is too slow and too large to keep one per call. So each (configuration,
event) pair is worked out once, on first use, and every instance shares the answer. An instance is then
only a reference to its current configuration. Where a guard reads facts, the answer is a tree of the
facts that were read, which grows in the same way. A test compares every cell with the interpreter.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Self

from .declaring import ALLOW, RAISE, TELL, UNEXPECTED, Chart, Event, Rule, name_of, regions, rule_of

Configuration = tuple[str, ...]
"""The active state of each region, in declared order."""

Action = Callable[[Any, Any], Any]


class Step(NamedTuple):
    target: Configuration
    actions: tuple[str, ...]
    rules: tuple[Rule, ...]


Observer = Callable[[Any, Step, Callable[[], Any]], Any]
"""Takes a machine, the step that it is taking, and the step's actions, which it must call and return."""


class Table:
    """All that has been worked out about one chart so far."""

    def __init__(self, chart: type[Chart]) -> None:
        self.observer: Observer | None = None
        self._rows: dict[tuple[type, Configuration], Row] = {}
        self.load(chart)
        self.initial = tuple(name for name, state in self.states.items() if state.initial)

    def step(self, configuration: Configuration, event: str, is_true: Callable[[str], bool] = bool) -> Step:
        if (known := self.steps.get((configuration, event))) is not None:
            return known
        chosen = [self._choose(state, event, configuration, is_true) for state in configuration]
        if not (rules := tuple(filter(None, chosen))):
            raise AssertionError(
                f"the {name_of(self.chart)} chart has no {event} in {', '.join(configuration)}"
            )
        target = tuple(
            rule.target if rule else state for rule, state in zip(chosen, configuration, strict=True)
        )
        step = Step(target, tuple(action for rule in rules for action in rule.actions), rules)
        self._taken.update(rules)
        if not self.reads_facts(configuration, event):
            self.steps[configuration, event] = step
        return step

    def reads_facts(self, configuration: Configuration, event: str) -> bool:
        return any(rule.facts for state in configuration for rule in self._rules(state, event))

    def _rules(self, state: str, event: str) -> list[Rule]:
        if (state, event) not in self._declared:
            transitions = self.states[state].transitions
            self._declared[state, event] = [rule_of(each) for each in transitions if event in each.events]
        return self._declared[state, event]

    def _choose(
        self, state: str, event: str, configuration: Configuration, is_true: Callable[[str], bool]
    ) -> Rule | None:
        """As in SCXML, a region takes the first of its transitions whose guard holds before any has moved."""
        return next((rule for rule in self._rules(state, event) if rule.holds(configuration, is_true)), None)

    def row(self, driver: type, configuration: Configuration) -> "Row":
        key = driver, configuration
        return self._rows[key] if key in self._rows else self._rows.setdefault(key, Row(self, *key))

    def taken(self) -> set[Rule]:
        """The transitions that have run since the last `load`."""
        return set(self._taken)

    def load(self, chart: type[Chart]) -> None:
        """Forget every answer, and take the next ones from this declaration."""
        self.chart = chart
        self.states = {state.id: state for states in regions(chart).values() for state in states}
        self.steps: dict[tuple[Configuration, str], Step] = {}
        self._taken: set[Rule] = set()
        self._declared: dict[tuple[str, str], list[Rule]] = {}
        self.observe(self.observer)

    def observe(self, observer: Observer | None) -> None:
        self.observer = observer
        for row in self._rows.values():
            row.known.clear()


_TABLES: dict[type[Chart], Table] = {}


def table_of(chart: type[Chart]) -> Table:
    return _TABLES[chart] if chart in _TABLES else _TABLES.setdefault(chart, Table(chart))


@contextmanager
def observing(observer: Observer) -> Iterator[None]:
    """Pass every step of every machine in this process through the observer. Otherwise it costs nothing."""
    before = {table: table.observer for table in _TABLES.values()}
    for table, outer in before.items():
        table.observe(observer if outer is None else partial(_nested, outer, observer))
    try:
        yield
    finally:
        for table, outer in before.items():
            table.observe(outer)


def _nested(outer: Observer, inner: Observer, machine: Any, step: Step, act: Callable[[], Any]) -> Any:
    return outer(machine, step, lambda: inner(machine, step, act))


class Row:
    """One configuration: for each event, the next row and the driver's methods to call."""

    __slots__ = ("active", "configuration", "driver", "known", "table")

    def __init__(self, table: Table, driver: type, configuration: Configuration) -> None:
        self.table, self.driver, self.configuration = table, driver, configuration
        self.active = {state: state in configuration for state in table.states}
        self.known: dict[Event, tuple[Row, Action | None]] = {}

    def __deepcopy__(self, memo: object) -> Self:
        # Every instance shares the row.
        return self

    def learn(self, event: Event) -> tuple["Row", Action | None]:
        if self.table.reads_facts(self.configuration, event):
            self.known[event] = (self, _Decision(self, event).take)
        else:
            self.known[event] = self.outcome(event, self.table.step(self.configuration, event))
        return self.known[event]

    def outcome(self, event: Event, step: Step) -> tuple["Row", Action | None]:
        table = self.table
        if UNEXPECTED in step.actions:
            states = ", ".join(self.configuration)
            raise AssertionError(f"the {name_of(table.chart)} chart never takes {event} in {states}")
        act = _in_sequence([self._method(action) for action in step.actions])
        if table.observer is not None:
            act = partial(_observed, table.observer, step, act)
        return table.row(self.driver, step.target), act

    def _method(self, action: str) -> Action:
        if action.startswith(RAISE):
            event = action.removeprefix(RAISE)
            return lambda driver, data: driver.fire(event, data)
        if action.startswith(TELL):
            report = action.removeprefix(TELL)
            return lambda driver, data: driver.tell(report)
        if action == ALLOW:
            return lambda driver, data: True
        method: Action = getattr(self.driver, action)
        return method


class _Node:
    """A fact to read, with a node for each answer that it has given. A leaf has an `outcome` instead."""

    __slots__ = ("after", "fact", "outcome")

    def __init__(self) -> None:
        self.fact = ""
        self.after: dict[bool, _Node] = {}
        self.outcome: tuple[Row, Action | None] | None = None


class _Decision:
    """What one event does in one configuration, where that depends on facts."""

    def __init__(self, row: Row, event: Event) -> None:
        self._row, self._event, self._root = row, event, _Node()

    def take(self, driver: Any, data: Any) -> Any:
        facts, node = driver.facts, self._root
        while node.fact and (following := node.after.get(getattr(facts, node.fact))):
            node = following
        driver._row, act = node.outcome or self._learn(facts)
        return act and act(driver, data)

    def _learn(self, facts: object) -> tuple[Row, Action | None]:
        read: dict[str, bool] = {}
        row, node = self._row, self._root
        step = row.table.step(
            row.configuration, self._event, lambda name: read.setdefault(name, getattr(facts, name))
        )
        outcome = row.outcome(self._event, step)
        for name, value in read.items():
            node.fact = name
            node = node.after.setdefault(value, _Node())
        node.outcome = outcome
        return outcome


def _observed(observer: Observer, step: Step, act: Action | None, driver: Any, data: Any) -> Any:
    return observer(driver, step, lambda: act and act(driver, data))


def _in_sequence(methods: list[Action]) -> Action | None:
    if len(methods) <= 1:
        return methods[0] if methods else None

    # Two actions are the usual case, which this runs at half the cost of the loop.
    if len(methods) == 2:
        first, second = methods

        def run_both(driver: Any, data: Any) -> Any:
            result = first(driver, data)
            return second(driver, data) or result

        return run_both

    def run(driver: Any, data: Any) -> Any:
        result = None
        for method in methods:
            result = method(driver, data) or result
        return result

    return run
