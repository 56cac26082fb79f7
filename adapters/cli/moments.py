"""For the timeline page: the charts after each input that moved one, and the transitions that it took."""

import html
import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..conversation.conversation import Conversation, core_of
from ..errors import MissingExtraError
from ..machines.runtime.declaring import Rule, name_of, regions
from ..machines.runtime.machine import Machine
from ..machines.runtime.table import Step, observing
from ..verify.catalog import DRIVERS
from .trace import Trace, written

_BY_NAME = {name_of(driver.chart): driver for driver in DRIVERS}


class Moments(Trace):
    """A moment holds only what changed, and each distinct transition is written once."""

    def __init__(self, also: Trace) -> None:
        self._also = also
        self.moments: list[list[Any]] = []
        self.transitions: dict[str, int] = {}
        self.states: dict[str, tuple[str, ...]] = {}
        self._taken: list[tuple[Machine, Rule]] = []

    def watch(self, conversation: Conversation) -> None:
        self._also.watch(conversation)
        self._conversation, self._core = conversation, core_of(conversation)
        self._began = self._core.context.began
        self._note("The call begins")

    @contextmanager
    def following(self) -> Iterator[None]:
        with observing(self._step):
            yield

    def _step(self, machine: Machine, step: Step, act: Callable[[], Any]) -> Any:
        self._taken += [(machine, rule) for rule in step.rules if rule.does_something]
        return act()

    @contextmanager
    def input(self, place: object, call: str, arguments: dict[str, Any]) -> Iterator[None]:
        self._taken = []
        with self._also.input(place, call, arguments):
            yield
        if any(rule.source != rule.target for _, rule in self._taken):
            self._note(f"{place}: {call}")

    def _note(self, label: str) -> None:
        states = self._conversation.states
        changed = {name: now for name, now in states.items() if now != self.states.get(name)}
        self.states |= changed
        texts = dict.fromkeys(written(machine, rule) for machine, rule in self._taken)
        taken = [self.transitions.setdefault(text, len(self.transitions)) for text in texts]
        self.moments.append([round(self._core.timers.now - self._began, 2), label, changed, taken])

    def as_json(self) -> str:
        """No `<` is left, so the text cannot end its script element."""
        return json.dumps([self.moments, list(self.transitions)], separators=(",", ":")).replace(
            "<", "\\u003c"
        )

    def charts(self) -> Iterator[str]:
        for name in self.states:
            summary = f'<summary>{html.escape(name)} <span data-chart="{name}"></span></summary>'
            yield f"<details>{summary}{_picture(name)}</details>"


def _picture(name: str) -> str:
    try:
        from ..diagrams import charts, style
    except MissingExtraError as error:
        return f"<p>{html.escape(str(error))}</p>"
    if not shutil.which("dot"):
        return "<p>Install Graphviz to see this chart's picture.</p>"
    graph = style.new_graph(name, pack="8", packmode="array_ult1")
    charts.add_regions(graph, _BY_NAME[name], regions(_BY_NAME[name].chart))
    svg = style.svg(graph.source).decode()
    return f'<div class="chart">{re.sub("<!--.*?-->", "", svg[svg.index("<svg") :])}</div>'
