"""`replay --trace`: for each input, the routes followed and the transitions taken."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..conversation.conversation import Conversation, core_of
from ..machines.runtime.declaring import Rule, name_of
from ..machines.runtime.machine import Machine
from ..machines.runtime.table import Step, observing
from ..provider import Signal
from .terminal import printable

_WIDTH = 110


class Trace:
    """Shows nothing."""

    def watch(self, conversation: Conversation) -> None: ...

    @contextmanager
    def input(self, place: object, call: str, arguments: dict[str, Any]) -> Iterator[None]:
        yield


NO_TRACE = Trace()


def _brief(text: str) -> str:
    return printable(text if len(text) <= _WIDTH else text[: _WIDTH - 3] + "...")


def written(machine: Machine, rule: Rule) -> str:
    names = {guard: name for name, guard in machine.chart.named_guards.items()}
    named = Rule(rule.source, rule.event, names.get(rule.guard, rule.guard), rule.target, rule.actions)
    return f"{name_of(machine.chart)}: {named}"


class PrintedTrace(Trace):
    def __init__(self, write: Callable[[str], object]) -> None:
        self._write, self._depth = write, 1

    def watch(self, conversation: Conversation) -> None:
        core_of(conversation).watch(self._route)

    def _route(self, name: str, fields: tuple[Any, ...]) -> None:
        values = vars(fields[0]).values() if fields and isinstance(fields[0], Signal) else fields
        plain = (repr(each) for each in values if isinstance(each, str | int | float) and each != "delta")
        self._write(f"  {_brief(' '.join([name, *plain]))}")

    @contextmanager
    def input(self, place: object, call: str, arguments: dict[str, Any]) -> Iterator[None]:
        given = json.dumps(arguments.get("event", arguments), ensure_ascii=False) if arguments else ""
        self._write(_brief(f"{place}: {call} {given}".rstrip()))
        with observing(self._step):
            yield

    def _step(self, machine: Machine, step: Step, act: Callable[[], Any]) -> Any:
        self._depth += 1
        for rule in step.rules:
            if rule.does_something:
                self._write("  " * self._depth + written(machine, rule))
        try:
            return act()
        finally:
            self._depth -= 1
