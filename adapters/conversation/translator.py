"""Stands between a provider and the routes: checks the signals that come in, and completes commands."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from .. import chunks
from ..audio import AudioFormat
from ..errors import EventError, TurnkeeperError
from ..provider import (
    Command,
    Frame,
    HungUp,
    Provider,
    ReplyAudio,
    RequestReply,
    Say,
    Signal,
    Traits,
    Usage,
    json_form,
)
from ..providers import why_no_hold
from ..providers.base import DeltaRoutes, Service
from .context import ID_START, Context


def _no_signals(event: object) -> list[Signal]:
    return []


def _no_delta(event: object, to: DeltaRoutes) -> bool:
    return False


class Translator:
    prompt: Callable[[], list[dict[str, Any]]] | None = None
    """Only for a provider that remembers nothing."""
    preface: Callable[[], str] | None = None
    """Only with `realtime_text`: the context that has been waiting for text to go with."""
    awaits_last_usage = False
    input_format: AudioFormat | None = None
    usage = Usage()
    on_written: Callable[[Command, int], object] | None = None

    def __init__(
        self, context: Context, provider: Provider, missing_trait: Callable[[Signal, Traits], str | None]
    ) -> None:
        self._context, self.provider, self._missing_trait = context, provider, missing_trait
        self.read: Callable[[Any], Iterable[Signal]] = self._read_checked
        self.pass_delta: Callable[[Any, DeltaRoutes], bool] = _no_delta
        # A shipped provider's own tests vouch for its signals, so they need no check.
        if isinstance(provider, Service):
            self.read, self.pass_delta = provider.read, provider.pass_delta

    def takes_audio_as(self, format: AudioFormat) -> None:
        self.input_format = format

    def add_usage(self, usage: Usage) -> None:
        self.usage += usage

    def read_deltas(self) -> None:
        """From now on make a signal of each delta too."""
        self.pass_delta = _no_delta

    def stop_reading(self) -> None:
        self.read, self.pass_delta, self.awaits_last_usage = _no_signals, _no_delta, False

    def close_session(self) -> list[Frame]:
        """The frames that end the session, if it needs any. After them, only usage is read."""
        read, frames = self.read, list(self.provider.closing() or ())
        self.stop_reading()
        if read is _no_signals or not frames:
            return []
        self.awaits_last_usage = True
        self.read = lambda event: [each for each in read(event) if isinstance(each, Usage | HungUp)]
        return frames

    def _read_checked(self, event: object) -> list[Signal]:
        try:
            signals: list[Any] = list(self.provider.read(event) or ())
        except TurnkeeperError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            # A missing or odd field raises one of these.
            raise EventError(f"{self.provider.name}.read raised {error!r:.200}") from error
        for signal in signals:
            json_form.check(signal)
            self._check_traits(signal)
        return signals

    def _check_traits(self, signal: Signal) -> None:
        traits = self._context.traits
        if needed := self._missing_trait(signal, traits):
            raise EventError(
                f"the traits of {self.provider.name} rule out {signal!r:.100}: it needs {needed}"
            )
        if getattr(signal, "wait", None) is not None and (lack := why_no_hold(traits, self._context.options)):
            raise EventError(f"wait needs {lack}")
        reply = getattr(signal, "reply", ID_START)
        if not traits.remembers and not (reply and reply.startswith(ID_START)):
            raise EventError(f"malformed event: reply must be the id of a request, not {reply!r:.50}")

    def decoded(self, signals: Iterable[Signal]) -> Iterable[Signal]:
        """All audio is decoded before any signal is applied, since a malformed event must change nothing."""
        return [
            replace(each, data=chunks.decoded(each.data)) if type(each) is ReplyAudio else each
            for each in signals
        ]

    def write(self, command: Command) -> list[Frame]:
        if self.prompt and isinstance(command, RequestReply):
            command = replace(command, messages=self.prompt())
            self._context.tell("RequestLeft", command.id)
        elif self.preface and isinstance(command, Say | RequestReply) and (context := self.preface()):
            role, text = (command.role, command.text) if isinstance(command, Say) else ("system", "")
            command = Say(role, f"{context}\n\n{text}".rstrip(), command.id)
        frames = list(self.provider.write(command) or ())
        if self.on_written:
            self.on_written(command, len(frames))
        return frames
