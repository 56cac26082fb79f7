"""Passes what the parts report to the routes."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Concatenate, ParamSpec

from ..machines.runtime.declaring import Event
from ..machines.runtime.machine import Machine
from .context import Context
from .facts import Facts
from .status import Reporter
from .translator import Translator

Fields = ParamSpec("Fields")
Route = Callable[..., None]
Observer = Callable[[str, tuple[Any, ...]], object]
"""Takes the name of a signal, a report or an input as its route begins, and the route's arguments."""


class Router(Facts):
    """What a route is given: every part of the call, every fact about it, and the way to fire an event."""

    __slots__ = ("observers", "reporter", "reports", "routes", "unsettled")

    def __init__(self, context: Context, translator: Translator, routes: Mapping[str, Route]) -> None:
        context.facts = self
        super().__init__(context, translator)
        self.routes, self.reports = routes, context.reports
        self.unsettled = False
        """Whether anything has been reported since the last input was settled."""
        self.observers: tuple[Observer, ...] = ()
        self.reporter = Reporter(self) if context.options.status_events else None

    def fire(self, machine: Machine, event: Event, data: object = None) -> None:
        """Give a chart an event, and route what it reports."""
        machine.fire(event, data)
        if self.reports:
            self.drain()

    def drain(self) -> None:
        """Route each report, with all that follows from it, before the next."""
        if waiting := self.reports:
            self.unsettled, reports = True, waiting[:]
            waiting.clear()
            for name, fields in reports:
                self.routes[name](self, *fields) if fields else self.routes[name](self)
                if waiting:
                    self.drain()

    def follow(
        self,
        route: Callable[Concatenate["Router", Fields], None],
        *fields: Fields.args,
        **named: Fields.kwargs,
    ) -> None:
        """Follow the route of an input from the application."""
        if self.reports:
            self.drain()
        for observer in self.observers:
            observer(route.__name__, fields)
        route(self, *fields, **named)
        if self.reports:
            self.drain()

    def watch(self, observer: Observer) -> None:
        self.observers += (observer,)
        self.routes = {name: partial(observed, observer, name, route) for name, route in self.routes.items()}

    def tick(self) -> None:
        for timer in self.timers.due():
            self.timers.ring(timer)
            self.drain()


def observed(observer: Observer, name: str, route: Route, router: Router, *fields: object) -> None:
    observer(name, fields)
    route(router, *fields)
