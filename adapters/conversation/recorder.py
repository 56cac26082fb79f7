"""Writes a conversation's inputs as a call log. docs/log-format.md describes it."""

import json
import logging
from collections.abc import Iterable
from typing import Any, Protocol

from ..chunks import size_of
from ..errors import ArgumentTypeError, ArgumentValueError
from ..provider import Command, Signal, to_json
from ..providers.base import Service
from ..providers.fields import as_wire
from ..stored import message_as_json
from .delivery.notification import NotificationMachine
from .history.slots import Slot
from .router import Router

FORMAT_KEY = "turnkeeper_log"
VERSION = 5

logger = logging.getLogger("turnkeeper")


class TextFile(Protocol):
    def write(self, text: str, /) -> object: ...
    def flush(self) -> object: ...


class Recorder:
    __slots__ = ("_file", "_provider", "_results")

    def __init__(self, file: TextFile, router: Router) -> None:
        context, self._provider = router.context, router.translator.provider
        self._file: TextFile | None = file
        # These results belong to the input under way.
        self._results: dict[str, list[Any]] = {}
        header: dict[str, object] = {
            FORMAT_KEY: VERSION,
            "t": context.began,
            "provider": self._provider.name,
            "id_prefix": context.id_prefix,
        }
        router.history.on_commit.append(self._committed)
        router.delivery.on_queued.append(self._queued)
        router.delivery.on_ended.append(self._ended)
        context.on_wait_chosen = self._wait_chosen
        if not isinstance(self._provider, Service):
            header["traits"], router.translator.on_written = context.traits._asdict(), self._written
        try:
            self._write(file, {**header, "options": context.options.as_json()})
        except (TypeError, ValueError) as error:
            # The file is binary, closed or read-only.
            kind = ArgumentTypeError if isinstance(error, TypeError) else ArgumentValueError
            raise kind(f"record must be a text file open for writing: {error}") from error
        except Exception:
            self._stop()

    def _stop(self) -> None:
        logger.exception("the call log cannot be written; recording has stopped")
        self._file = None

    @staticmethod
    def _write(file: TextFile, entry: dict[str, object]) -> None:
        file.write(json.dumps(entry, separators=(",", ":")) + "\n")
        file.flush()

    def kept(self, event: object, signals: Iterable[Signal]) -> Any:
        """A service's own event, or else its signals. Either way, with sizes for audio and no handle."""
        if isinstance(self._provider, Service):
            kept = self._provider.for_log(as_wire(event))
            for holder, name in self._provider.audio_in(kept):
                holder[name] = size_of(holder.get(name))
            return kept
        kept_signals = list(map(to_json, signals))
        for each in kept_signals:
            each |= {"data": size_of(each["data"])} if isinstance(each.get("data"), str) else {}
            each |= {"handle": "withheld"} if "handle" in each else {}
        return kept_signals

    def _written(self, command: Command, frames: int) -> None:
        """Without a prompt or a seed, which would repeat the whole call each time."""
        brief = {
            name: value for name, value in to_json(command).items() if name not in ("messages", "entries")
        }
        self._results.setdefault("commands", []).append(brief | {"frames": frames})

    def _wait_chosen(self, seconds: float) -> None:
        self._results.setdefault("waits", []).append(seconds)

    def _committed(self, slot: Slot) -> None:
        if slot.text:
            self._results.setdefault("committed", []).append(message_as_json(slot.message()))

    def _queued(self, result: NotificationMachine) -> None:
        self._results.setdefault("queued", []).append({"notification": result.number, "text": result.text})

    def _ended(self, result: NotificationMachine) -> None:
        outcome = {"notification": result.number, "state": result.state, "attempts": result.attempts}
        self._results.setdefault("outcomes", []).append(outcome)

    def note(self, now: float, call: str, arguments: dict[str, object]) -> None:
        results, self._results = self._results, {}
        if self._file is None:
            return
        for each in results.get("queued", ()) if call == "notify" else ():
            # The line has the text already.
            del each["text"]
        try:
            self._write(self._file, {"t": now, "call": call, **arguments, **results})
        except Exception:
            # No fault of the file, such as a full disk, may end the call.
            self._stop()
