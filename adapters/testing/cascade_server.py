"""An application's own speech-to-text, language model and voice, which judge each prompt that they get."""

from collections.abc import Callable
from functools import partial

from ..conversation.delivery.notification import Notification
from ..providers.base import Wire
from ..wire import CascadeWire, whole
from . import oracle
from .said import Said
from .world import Plan, Process, World


class CascadeServer:
    signals_speech = True

    def __init__(self, world: World) -> None:
        self._world, self._wire = world, CascadeWire()
        self._under_way: str | None = None

    def volunteer(self) -> None:
        """Nothing speaks unless it is asked to."""

    def hear(self, said: Said, seconds: float) -> None:
        self._world.run(self._utterance(said, seconds))

    def _utterance(self, said: Said, seconds: float) -> Process:
        world, wire = self._world, self._wire
        # Without ids, text that is late would be taken for a transcript that is missing.
        named = world.external_stt or world.has("late transcripts") or world.has("missing transcripts")
        item = f"speech_at_{world.clock.now}" if named else None
        world.emit([wire.speech_starts()[0] | {"item": item}], partial(world.begins, said, signalled=True))
        pieces = [] if world.has("empty turns", 0.3) else world.transcript(said)
        if pieces and world.holds and world.has("held replies", 0.4):
            pieces = ["Mm", "-hm"]
        for count, piece in enumerate(pieces, 1):
            yield seconds / (len(pieces) + 1)
            draft = wire.transcribes(whole("".join(pieces[:count])), "draft", item)
            events = draft if world.has("odd speech ends") else wire.transcribes(piece, "delta", item)
            world.emit(events, partial(world.adds, said, piece))
        yield seconds / (len(pieces) + 1)
        wait = world.chance.choice([None, None, 0, 2]) if world.waits else None
        world.emit([wire.speech_stops()[0] | {"wait": wait}], partial(world.speech_ends, said))
        yield world.chance.uniform(0, 1.4 if item else 0.01)
        if not world.has("missing transcripts", 0.3):
            final = world.final_transcript(pieces) if pieces else ""
            world.emit(wire.transcribes(final, "final", item), partial(setattr, said, "text", final))

    def take(self, frame: Wire, notifications: list[Notification]) -> None:
        world = self._world
        if frame["type"] == "cancel":
            self._under_way = None
            return
        for fault in oracle.prompt_faults(frame.get("messages", [{"role": "user"}]), self._under_way):
            raise AssertionError(f"{fault}\n{frame}\n{world.scenario}")
        self._under_way = request = frame["id"]
        world.run(self._answer(request, notifications), lambda: request == self._under_way)

    def _answer(self, request: str, tells: list[Notification]) -> Process:
        world, wire, said, spoken = self._world, CascadeWire(), self._world.requested[request], ""
        wire.reply = request

        def emit(events: list[Wire], arrival: Callable[[], object]) -> None:
            """What crosses a cancel is no part of the truth."""
            world.emit(events, lambda: None if said.over else arrival())

        yield world.chance.uniform(0.1, 0.6)
        if world.has("empty turns", 0.15):
            return
        if said.text:
            emit(
                [event for chunk in world.voice(said, said.text) for event in wire.audio(chunk)], lambda: None
            )
        plan = Plan([], []) if said.text else world.plan(most_calls=2)
        for piece in plan.pieces:
            spoken += piece
            audio = [event for chunk in world.voice(said, spoken) for event in wire.audio(chunk)]
            emit(wire.says(piece) + audio, partial(world.adds, said, piece))
            yield world.pace()
        for call in plan.calls:
            # A cascade has no answers to count, and its model must not call for ever.
            world.answers[call[0]] = 1
            emit(wire.calls(*call), partial(world.reply_ends, None, ended_whole=False))
        if not world.has("stalls", 0.15):
            self._under_way, completed = None, not world.has("server stops", 0.2)
            told = [(each, said, True) for each in tells if completed]
            emit([], partial(world.tellings.extend, told))
            emit(
                wire.reply_ends("completed" if completed else "failed"),
                partial(world.reply_ends, said, ended_whole=completed),
            )
