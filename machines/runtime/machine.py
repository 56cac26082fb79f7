"""The one way to step a chart."""

from collections.abc import Iterable, Mapping
from functools import partial
from types import FunctionType, MappingProxyType
from typing import Any, ClassVar

from .declaring import Chart, Event, actions_of, is_built_in, name_of
from .table import Configuration, Row, table_of


def states_of(machines: Iterable["Machine"]) -> Mapping[str, Configuration]:
    return MappingProxyType({name_of(each.chart): each.configuration for each in machines})


class Machine:
    """Base of an object that a chart drives. It has one method, taking one value, for each action."""

    chart: ClassVar[type[Chart]]
    _start: ClassVar[Row]

    @property
    def facts(self) -> object:
        """The object that has an attribute for each fact that the chart's guards read."""
        return None

    def __init_subclass__(cls, chart: type[Chart] | None = None) -> None:
        super().__init_subclass__()
        if (chart := chart or getattr(cls, "chart", None)) is None:
            # This class is a base for the drivers of several charts.
            return
        needed = {action for action in actions_of(chart) if not is_built_in(action)}
        if missing := sorted(action for action in needed if not callable(getattr(cls, action, None))):
            raise TypeError(f"{cls.__name__} lacks methods for {chart.__name__}: {', '.join(missing)}")
        table = table_of(chart)
        cls.chart, cls._start = chart, table.row(cls, table.initial)
        # The same code, but CPython tunes a function to one type of `self`: copies save a tenth of a delta.
        for method in (Machine.fire, Machine.is_in):
            copy = FunctionType(method.__code__.replace(), globals(), argdefs=method.__defaults__)
            setattr(cls, method.__name__, copy)

    def __init__(self) -> None:
        self._row = self._start
        # This is None between transitions.
        self._raised: tuple[tuple[Event, Any], ...] | None = None

    def fire(self, event: Event, data: Any = None) -> Any:
        """Change state, then pass `data` to each action. Returns the last true value that one returned.

        An event fired meanwhile waits until the transition is over. If an action raises an exception,
        the state is as it was.
        """
        if self._raised is not None:
            self._raised += ((event, data),)
            return None
        before = self._row
        try:
            self._row, act = before.known[event]
        except KeyError:
            self._row, act = before.learn(event)
        if act is None:
            return None
        self._raised = ()
        try:
            result = act(self, data)
        except BaseException:
            self._row, self._raised = before, None
            raise
        raised = self._raised
        self._raised = None
        if raised:
            for event, data in raised:
                self.fire(event, data)
        return result

    def would(self, event: Event, *actions: str) -> bool:
        """Whether firing the event now would carry out any of these actions."""
        step = self._row.table.step(self._row.configuration, event, partial(getattr, self.facts))
        return not set(actions).isdisjoint(step.actions)

    def is_in(self, state: str) -> bool:
        """Raises `KeyError` for a state that the chart does not have."""
        return self._row.active[state]

    @property
    def configuration(self) -> Configuration:
        return self._row.configuration
