"""Stands between a provider and the routes: checks the signals that come in, and completes commands."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from operator import attrgetter
from types import MethodType
from typing import Any

from .. import chunks
from ..audio import AudioFormat
from ..errors import EventError, TurnkeeperError
from ..provider import Command, Frame, Provider, ReplyAudio, RequestReply, Signal, Usage, json_form
from ..providers.base import Service
from .context import ID_START, Context
from .routes import ROUTES, steps

_SHORTCUTS = {
    "just_user_text": "UserText.delta",
    "just_reply_text": "ReplyText.delta",
    "just_reply_audio": "ReplyAudio",
}
_CHOICES = ("mode", "how", "stage", "why")


@cache
def _way(kind: type, choice: str | None) -> tuple[str, Callable[[Signal], tuple[Any, ...]]]:
    name = kind.__name__ + f".{choice}" * bool(choice)
    fields = steps.fields_of(ROUTES[name][0])
    if fields == ["signal"]:
        return name, lambda signal: (signal,)
    getter = attrgetter(*fields, "__class__", "__class__")  # with fewer than two names it gives no tuple
    return name, lambda signal: getter(signal)[:-2]


@cache
def _choice_of(kind: Any) -> str:
    return next((name for name in _CHOICES if name in kind.__dataclass_fields__), "")


def route_of(signal: Signal) -> tuple[str, tuple[Any, ...]]:
    kind: Any = type(signal)
    name, fields = _way(kind, getattr(signal, _choice_of(kind), None))
    return name, fields(signal)


class Translator:
    prompt: Callable[[], list[dict[str, Any]]] | None = None
    """Only for a provider that remembers nothing."""
    input_format: AudioFormat | None = None
    usage = Usage()
    on_written: Callable[[Command, int], object] | None = None

    def __init__(self, context: Context, provider: Provider) -> None:
        self._context, self.provider = context, provider
        self.is_service = isinstance(provider, Service)
        """If so its own tests vouch for its signals, and a log holds its events in place of those."""
        self.read: Callable[[Any], Iterable[Signal]] = (
            provider.read if self.is_service else self._read_checked
        )

    def use(self, routes: Any, router: object) -> None:
        self._facts: Mapping[str, bool] = routes.facts
        if self.is_service or not self._context.logs_signals:
            for shortcut, name in _SHORTCUTS.items():
                setattr(self.provider, shortcut, MethodType(routes[name], router))

    def input_known(self, format: AudioFormat) -> None:
        self.input_format = format

    def count(self, usage: Usage) -> None:
        self.usage += usage

    def stop_reading(self) -> None:
        self.read = lambda event: ()

    def _read_checked(self, event: object) -> list[Signal]:
        try:
            signals = list(self.provider.read(event) or ())
        except TurnkeeperError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:  # as a missing field gives
            raise EventError(f"{self.provider.name}.read raised {error!r:.200}") from error
        for signal in signals:
            json_form.check(signal)
            self._check_traits(signal)
        return signals

    def _check_traits(self, signal: Signal) -> None:
        name, traits = route_of(signal)[0], self._context.traits
        needed = steps.ruled_out_by(ROUTES[name][1], self._facts)
        if needed := "ids=True" if getattr(signal, "item", None) and not traits.ids else needed:
            raise EventError(
                f"the traits of {self.provider.name} rule out {signal!r:.100}: it needs {needed}"
            )
        reply = getattr(signal, "reply", ID_START)
        if not traits.remembers and not (reply and reply.startswith(ID_START)):
            raise EventError(f"malformed event: reply must be the id of a request, not {reply!r:.50}")

    def decoded(self, signals: Iterable[Signal]) -> Iterable[Signal]:
        """Before any of them is applied, since a malformed event changes nothing."""
        if not self._context.options.gives_audio:
            return signals
        return [
            replace(each, data=chunks.decoded(each.data)) if type(each) is ReplyAudio else each
            for each in signals
        ]

    def write(self, command: Command) -> list[Frame]:
        if self.prompt and isinstance(command, RequestReply):
            command = replace(command, messages=self.prompt())
            self._context.tell("RequestLeft", command.id)
        frames = list(self.provider.write(command) or ())
        if self.on_written:
            self.on_written(command, len(frames))
        return frames
