"""Runs charts through a table of the interpreter's answers.

python-statemachine's interpreter is too slow and too large to keep one per call. So it decides each
(configuration, event) pair once, on first use, and every instance shares the answer. An instance is
then only a reference to its current configuration.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

from statemachine.orderedset import OrderedSet
from statemachine.transition import Transition

from .declaring import (
    ALLOW,
    RAISE,
    TELL,
    UNEXPECTED,
    Chart,
    Event,
    Rule,
    actions_of,
    name_of,
    regions,
    regions_concerned,
    rule_of,
)

Configuration = tuple[str, ...]
"""The active state of each region, in declared order."""

Action = Callable[[Any, Any], Any]


class Step(NamedTuple):
    target: Configuration
    actions: tuple[str, ...]
    rules: tuple[Rule, ...]


Observer = Callable[[Any, Step, Callable[[], Any]], Any]
"""Takes a machine, the step that it is taking, and the step's actions, which it must call and return."""


class Interpreter:
    """The library's interpreter, with actions noted instead of carried out."""

    def __init__(self, chart: type[Chart]) -> None:
        self._states = [state.id for states in regions(chart).values() for state in states]
        self._taken: list[Transition] = []
        self._called: list[tuple[str, str]] = []
        noters = {action: self._noter(action) for action in actions_of(chart)}
        listener = SimpleNamespace(before_transition=self._note_transition, **noters)
        self.machine = chart(listeners=[listener])
        self._containers = [value for value in self.machine.configuration_values if value not in self._states]

    def _note_transition(self, transition: Transition) -> None:
        self._taken.append(transition)

    def _noter(self, action: str) -> Callable[[Transition], None]:
        return lambda transition: self._called.append((transition.source.id, action))

    @property
    def configuration(self) -> Configuration:
        active = self.machine.configuration_values
        return tuple(state for state in self._states if state in active)

    @configuration.setter
    def configuration(self, configuration: Configuration) -> None:
        self.machine.current_state_value = OrderedSet([*self._containers, *configuration])

    def send(self, event: str) -> Step:
        self._taken.clear()
        self._called.clear()
        self.machine.send(event)
        # The library orders regions by when each last moved; SCXML, and we, by declaration.
        self._called.sort(key=lambda called: self._states.index(called[0]))
        actions = tuple(action for _, action in self._called)
        return Step(self.configuration, actions, tuple(rule_of(taken) for taken in self._taken))


class Table:
    """All that the interpreter has decided about one chart so far."""

    def __init__(self, chart: type[Chart]) -> None:
        self.chart = chart
        self.observer: Observer | None = None
        self.states = [state.id for states in regions(chart).values() for state in states]
        self.steps: dict[tuple[Configuration, str], Step] = {}
        self.initial = tuple(
            next(state.id for state in states if state.initial) for states in regions(chart).values()
        )
        self._concerned: dict[str, list[int]] = {}
        self._interpreter: Interpreter | None = None
        self._rows: dict[tuple[type, Configuration], Row] = {}
        self._lock = threading.Lock()

    def step(self, configuration: Configuration, event: str) -> Step:
        """The interpreter is asked once for all configurations that agree in the regions concerned."""
        with self._lock:
            if event not in self._concerned:
                self._concerned[event] = regions_concerned(self.chart, event)
            concerned = self._concerned[event]
            key = tuple(configuration[index] for index in concerned), event
            if key not in self.steps:
                if self._interpreter is None or self._interpreter.machine.is_terminated:
                    self._interpreter = Interpreter(self.chart)
                self._interpreter.configuration = configuration
                self.steps[key] = self._interpreter.send(event)
            step = self.steps[key]
        target = (
            step.target[index] if index in concerned else state for index, state in enumerate(configuration)
        )
        return Step(tuple(target), step.actions, step.rules)

    def row(self, driver: type, configuration: Configuration) -> "Row":
        key = driver, configuration
        return self._rows[key] if key in self._rows else self._rows.setdefault(key, Row(self, *key))

    def taken(self) -> set[Rule]:
        """The transitions that have run since the last `load`."""
        return {rule for step in self.steps.values() for rule in step.rules}

    def load(self, chart: type[Chart]) -> None:
        """Forget every answer, and take the next ones from this declaration."""
        with self._lock:
            self.chart, self._interpreter = chart, None
            self.steps.clear()
            self._concerned.clear()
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
    tables = list(_TABLES.values())
    for table in tables:
        table.observe(observer)
    try:
        yield
    finally:
        for table in tables:
            table.observe(None)


class Row:
    """One configuration: for each event, the next row and the driver's methods to call."""

    __slots__ = ("active", "configuration", "driver", "known", "table")

    def __init__(self, table: Table, driver: type, configuration: Configuration) -> None:
        self.table, self.driver, self.configuration = table, driver, configuration
        self.active = {state: state in configuration for state in table.states}
        self.known: dict[Event, tuple[Row, Action | None]] = {}

    def __deepcopy__(self, memo: object) -> Self:
        return self  # shared by every instance

    def learn(self, event: Event) -> tuple["Row", Action | None]:
        table = self.table
        step = table.step(self.configuration, event)
        if UNEXPECTED in step.actions:
            states = ", ".join(self.configuration)
            raise AssertionError(f"the {name_of(table.chart)} chart never takes {event} in {states}")
        act = _in_sequence([self._method(action) for action in step.actions])
        if table.observer is not None:
            act = partial(_observed, table.observer, step, act)
        entry = self.known[event] = (table.row(self.driver, step.target), act)
        return entry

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


def _observed(observer: Observer, step: Step, act: Action | None, driver: Any, data: Any) -> Any:
    return observer(driver, step, lambda: act and act(driver, data))


def _in_sequence(methods: list[Action]) -> Action | None:
    if len(methods) <= 1:
        return methods[0] if methods else None

    if len(methods) == 2:  # the usual case, at half the cost of the loop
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
