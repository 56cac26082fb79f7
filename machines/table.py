"""Runs charts through a table of the interpreter's answers.

python-statemachine's interpreter is too slow and too large to keep one per call. So it decides each
(configuration, event) pair once, on first use, and every instance shares the answer. An instance is
then only a reference to its current configuration.
"""

import threading
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple, NoReturn

from statemachine.orderedset import OrderedSet
from statemachine.transition import Transition

from .chart import UNEXPECTED, Chart, Rule, name_of, regions, rule_of, rules

Configuration = tuple[str, ...]
"""The active state of each region, in declared order."""

Action = Callable[[Any, Any], Any]


class Step(NamedTuple):
    target: Configuration
    actions: tuple[str, ...]
    rules: tuple[Rule, ...]


class Interpreter:
    """The library's interpreter, with actions noted instead of carried out."""

    def __init__(self, chart: type[Chart]) -> None:
        self._states = [state.id for states in regions(chart).values() for state in states]
        self._taken: list[Transition] = []
        self._called: list[tuple[str, str]] = []
        noters = {action: self._noter(action) for rule in rules(chart) for action in rule.actions}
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
        self.steps: dict[tuple[Configuration, str], Step] = {}
        self.initial = tuple(
            next(state.id for state in states if state.initial) for states in regions(chart).values()
        )
        self._interpreter: Interpreter | None = None
        self._rows: dict[tuple[type, Configuration], Row] = {}
        self._lock = threading.Lock()

    def step(self, configuration: Configuration, event: str) -> Step:
        with self._lock:
            if (configuration, event) not in self.steps:
                if self._interpreter is None or self._interpreter.machine.is_terminated:
                    self._interpreter = Interpreter(self.chart)
                self._interpreter.configuration = configuration
                self.steps[configuration, event] = self._interpreter.send(event)
            return self.steps[configuration, event]

    def row(self, driver: type, configuration: Configuration) -> "Row":
        return self._rows.setdefault((driver, configuration), Row(self, driver, configuration))

    def taken(self) -> set[Rule]:
        """The transitions that have run since the last `load`."""
        return {rule for step in self.steps.values() for rule in step.rules}

    def load(self, chart: type[Chart]) -> None:
        """Forget every answer, and take the next ones from this declaration."""
        with self._lock:
            self.chart, self._interpreter = chart, None
            self.steps.clear()
            for row in self._rows.values():
                row.clear()


@cache
def table_of(chart: type[Chart]) -> Table:
    return Table(chart)


class Row(dict[str, tuple["Row", Action]]):
    """One configuration: for each event, the next row and the driver's methods to call."""

    __slots__ = ("configuration", "driver", "table")

    def __init__(self, table: Table, driver: type, configuration: Configuration) -> None:
        self.table, self.driver, self.configuration = table, driver, configuration

    def __missing__(self, event: str) -> tuple["Row", Action]:
        step = self.table.step(self.configuration, event)
        if UNEXPECTED in step.actions:
            self._refuse(event)
        methods = [getattr(self.driver, action) for action in step.actions]
        entry = self[event] = (self.table.row(self.driver, step.target), _in_sequence(methods))
        return entry

    def _refuse(self, event: str) -> NoReturn:
        states = ", ".join(self.configuration)
        raise AssertionError(f"the {name_of(self.table.chart)} chart never takes {event} in {states}")


def _in_sequence(methods: list[Action]) -> Action:
    if not methods:
        return lambda driver, data: None
    if len(methods) == 1:
        return methods[0]
    *leading, last = methods

    def run(driver: Any, data: Any) -> Any:
        for method in leading:
            method(driver, data)
        return last(driver, data)

    return run


class Machine:
    """Base of an object that a chart drives: it has one method, taking one value, per action."""

    __slots__ = ("row",)
    start: ClassVar[Row]

    def __init_subclass__(cls, chart: type[Chart] | None = None) -> None:
        super().__init_subclass__()
        table = table_of(chart) if chart else cls.start.table
        cls.start = table.row(cls, table.initial)

    def __init__(self) -> None:
        self.row = self.start

    def fire(self, event: str, data: Any = None) -> Any:
        """Change state, then pass `data` to each action. Returns what the last one returned."""
        self.row, act = self.row[event]
        return act(self, data)

    def would(self, event: str, action: str) -> bool:
        """Whether firing the event now would carry out the action."""
        return action in self.row.table.step(self.row.configuration, event).actions

    def is_in(self, state: str) -> bool:
        return state in self.row.configuration
