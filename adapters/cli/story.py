"""Plays a short call on a real `Conversation`, and notes who made each chart move."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from ..clock import FakeClock
from ..conversation.conversation import Conversation, core_of
from ..conversation.delivery.notification import NotificationChanged
from ..conversation.router import Route, Router
from ..machines.runtime.declaring import RAISE, name_of
from ..machines.runtime.machine import Machine
from ..machines.runtime.table import Step, observing
from ..providers.base import Wire
from ..wire import wire_for

PROVIDER, APPLICATION, TIMER = "provider", "application", "timer"


class Arrow(NamedTuple):
    """An event for a chart, with the `states` that it enters; or a command or event that is given out."""

    source: str
    target: str
    label: str
    states: tuple[str, ...] = ()


class _Cause(NamedTuple):
    name: str
    undrawn: tuple[Arrow, ...] = ()
    """The steps that led here and changed no state. They are drawn only if something comes of them."""


class Story:
    def __init__(self, name: str, provider: str, **options: Any) -> None:
        self.name, self.wire, self._clock = name, wire_for(provider), FakeClock()
        self._conversation = Conversation(provider, clock=self._clock, **options)
        self._router = router = core_of(self._conversation).router
        router.routes = {name: partial(self._follow, name, route) for name, route in router.routes.items()}
        self.lines: list[Arrow | str] = []
        """The arrows in order, with a caption before those of each input."""
        self.frames: list[Wire] = []
        # The innermost cause is last.
        self._causes: list[_Cause] = []
        # This maps each report to the chart that gave it.
        self._reporters: dict[str, _Cause] = {}
        # The keys are a chart and an event that the chart has raised.
        self._raisers: dict[tuple[str, str], _Cause] = {}
        self._noted: list[object] = []

    @property
    def arrows(self) -> list[Arrow]:
        return [each for each in self.lines if isinstance(each, Arrow)]

    def begins(self) -> None:
        """What came before only set the scene."""
        self.lines.clear()

    def receives(self, caption: str, events: list[Wire]) -> None:
        with self._input(caption, PROVIDER):
            for event in events:
                self._conversation.receive(event)

    def does(self, caption: str, action: Callable[[Conversation], object]) -> None:
        with self._input(caption, APPLICATION):
            action(self._conversation)

    def waits(self, caption: str, seconds: float) -> None:
        with self._input(caption, TIMER):
            self._clock.advance(seconds, self._conversation)

    @contextmanager
    def _input(self, caption: str, source: str) -> Iterator[None]:
        self.lines += [caption] if caption else []
        with observing(self._step), self._caused_by(_Cause(source)):
            yield
        with observing(self._step), self._caused_by(_Cause(APPLICATION)):
            self.frames += self._conversation.data_to_send()
        self._conversation.events()

    @contextmanager
    def _caused_by(self, cause: _Cause) -> Iterator[None]:
        self._note_output()
        self._causes.append(cause)
        yield
        self._note_output()
        self._causes.pop()

    def _note_output(self) -> None:
        """Commands and events that are new were made by the innermost cause. Captions are left out."""
        commands = [(PROVIDER, each.command) for each in self._router.outbox.waiting]
        events = [(APPLICATION, each) for each in self._router.context.events.items if type(each) is not dict]
        for target, each in commands + events:
            if not any(each is noted for noted in self._noted):
                self._noted.append(each)
                cause = _Cause("notification") if type(each) is NotificationChanged else self._causes[-1]
                self._draw(cause, Arrow(cause.name, target, type(each).__name__))

    def _draw(self, cause: _Cause, arrow: Arrow) -> None:
        self.lines += [each for each in cause.undrawn if not any(each is line for line in self.lines)]
        # A repeated arrow, such as that for each chunk of audio, is drawn once.
        if self.lines[-1:] != [arrow]:
            self.lines.append(arrow)

    def _follow(self, name: str, route: Route, router: Router, *fields: object) -> None:
        with self._caused_by(self._reporters.pop(name, self._causes[-1])):
            route(router, *fields)

    def _step(self, machine: Machine, step: Step, act: Callable[[], Any]) -> Any:
        chart, cause, reports = name_of(machine.chart), self._causes[-1], self._router.reports
        self._note_output()
        event, states = (
            step.rules[0].event,
            tuple(rule.target for rule in step.rules if rule.target != rule.source),
        )
        cause = self._raisers.pop((chart, event), cause)
        arrow = Arrow(chart if cause.name == TIMER else cause.name, chart, event, states)
        if states:
            self._draw(cause, arrow)
        earlier, inner = len(reports), _Cause(chart, () if states else (*cause.undrawn, arrow))
        self._raisers |= {
            (chart, each.removeprefix(RAISE)): inner for each in step.actions if each.startswith(RAISE)
        }
        with self._caused_by(inner):
            result = act()
        for name, _ in reports[earlier:]:
            # A chart that this chart fired may have given the report first.
            self._reporters.setdefault(name, inner)
        return result
