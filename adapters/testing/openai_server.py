"""An OpenAI Realtime server with voice detection, which reacts to the caller and to our frames."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from ..conversation.delivery.notification import Notification
from ..providers.base import Wire
from ..wire import OpenAIWire, whole
from .said import Said
from .speaker import Speaker
from .world import Process, World


@dataclass(eq=False)
class _Response:
    tells: list[Notification]
    said: Said = field(default_factory=lambda: Said("assistant", interrupted=True))
    last_delta: list[Wire] = field(default_factory=list)


class OpenAIServer:
    signals_speech = True
    refusal_delays: tuple[float, ...] = (0, 0.5, 3)

    def __init__(self, world: World, wire: OpenAIWire) -> None:
        self._world, self._wire = world, wire
        wire.last_item = None
        self._response: _Response | None = None
        self._listening = self._due = False
        self._added: set[Notification] = set()
        self._restored_calls: set[str] = set()
        self._speaker = Speaker(world, wire)
        # The keys are items.
        self._audio_bytes: Counter[str] = Counter()

    def hear(self, said: Said, seconds: float) -> None:
        self._world.run(self._utterance(said, seconds))

    def _utterance(self, said: Said, seconds: float) -> Process:
        world, wire = self._world, self._wire
        self._listening = True
        self._speech_starts(said)
        world.run(self._transcription(said, wire.utterance, seconds))
        yield seconds
        yield from self._speech_stops(said)

    def _speech_starts(self, said: Said) -> None:
        world = self._world
        world.emit(self._wire.speech_starts(), partial(world.begins, said, signalled=True))
        if not world.interrupts:
            return
        self._speaker.clear()
        if self._response and not (
            self._response.last_delta and world.playback != "provider" and world.has("talks on", 0.5)
        ):
            self._end("cancelled")

    def _speech_stops(self, said: Said) -> Process:
        world, wire = self._world, self._wire
        # A commit by hand brings no `speech_stopped`.
        by_hand = world.has("odd speech ends", 0.3)
        world.emit(wire.speech_stops()[by_hand:], partial(world.speech_ends, said))
        self._listening = False
        yield world.chance.uniform(0, 0.3)
        self._due = True
        self._answer_if_due()

    def _transcription(self, said: Said, item: str, speech: float) -> Process:
        world, wire = self._world, self._wire
        yield speech * 0.8
        if world.has("missing transcripts", 0.15):
            return
        pieces, pace = world.transcript(said), 1.5 if world.has("late transcripts") else 0.1
        drafts = self._drafts()
        for count, piece in enumerate(pieces, 1):
            yield world.chance.uniform(0, pace)
            events = wire.drafts(whole("".join(pieces[:count])), item) if drafts else wire.hears(piece, item)
            world.emit(events, partial(world.adds, said, piece))
        yield world.chance.uniform(0, pace)
        if world.has("missing transcripts", 0.3):
            world.emit(wire.fails_to_transcribe(item))
        else:
            final = world.final_transcript(pieces)
            world.emit(wire.transcribes(final, item), partial(setattr, said, "text", final))

    def _drafts(self) -> bool:
        return self._world.has("odd speech ends", 0.3)

    def volunteer(self) -> None:
        if self._world.chance.random() < 0.5:
            self._due = True
            self._answer_if_due()
        else:
            # Another part of the application has asked for an out-of-band response.
            aside = OpenAIWire(numbers=self._wire.numbers)
            self._world.emit(aside.reply_starts(in_band=False) + aside.says("billing") + aside.reply_ends())

    def take(self, frame: Wire, notifications: list[Notification]) -> None:
        world, wire = self._world, self._wire
        if notifications and "item" in frame and self._refuses_text():
            world.emit(wire.refuses(frame, "invalid_value"))
            self._added -= set(notifications)
        elif frame.get("item", {}).get("role") == "assistant" and not self._takes_part(frame["item"]):
            raise AssertionError(
                f"this protocol has no content of type {frame['item']['content'][0]['type']}"
            )
        elif "item" in frame and not self._fits(frame["item"]):
            world.emit(wire.refuses(frame, "invalid_tool_call_id"))
        elif frame["type"] == "conversation.item.create":
            world.emit(wire.adds(frame["item"]))
            self._added |= set(notifications)
            if frame["item"].get("role") == "assistant":
                world.retold.append(frame["item"]["content"][0]["text"])
        elif frame["type"] == "conversation.item.delete":
            world.emit(wire.event("conversation.item.deleted", item_id=frame["item_id"]))
        elif frame["type"] == "output_audio_buffer.clear":
            self._speaker.clear()
        elif frame["type"] == "conversation.item.truncate":
            item, milliseconds = frame["item_id"], frame["audio_end_ms"]
            if (
                not self._audio_bytes[item]
                or milliseconds * world.bytes_per_second > self._audio_bytes[item] * 1000
            ):
                raise AssertionError(f"{item} was truncated past its audio")
            world.emit(wire.truncates(item, milliseconds))
        elif frame["type"] == "response.cancel":
            if self._response and frame.get("response_id") in (None, wire.response["id"]):
                trailing = self._response.last_delta[-1:]
                self._end("cancelled")
                world.emit(trailing)
            else:
                world.emit(wire.refuses(frame, "response_cancel_not_active"))
        elif frame["type"] == "response.create" and self._response is not None:
            world.run(self._refusal(frame))
        elif frame["type"] == "response.create":
            self._respond(frame, tells := [each for each in notifications if each in self._added])
            world.crossings += [self._response.said] if self._listening and tells and self._response else []

    def _refuses_text(self) -> bool:
        return self._world.has("refused text", 0.2)

    def _takes_part(self, item: Wire) -> bool:
        return bool(item["content"][0]["type"] == ("text" if self._wire.beta else "output_text"))

    def _fits(self, item: Wire) -> bool:
        if item["type"] == "function_call":
            self._restored_calls.add(item["call_id"])
        is_answer = item["type"] == "function_call_output" and item["call_id"] not in self._restored_calls
        return not is_answer or self._world.answered(item["call_id"])

    def _refusal(self, request: Wire) -> Process:
        yield self._world.chance.choice(self.refusal_delays)
        self._world.emit(self._wire.refuses(request))

    def _answer_if_due(self) -> None:
        if self._due and self._response is None and not self._listening:
            self._due = False
            if not self._world.has("empty turns", 0.1):
                self._respond(None, [])

    def _respond(self, request: Wire | None, tells: list[Notification]) -> None:
        self._response = response = _Response(tells)
        self._world.emit(
            self._wire.reply_starts(request), partial(self._world.replying.append, response.said)
        )
        self._world.run(self._answer(response), lambda: response is self._response)

    def _answer(self, response: _Response) -> Process:
        world, wire = self._world, self._wire
        yield world.chance.uniform(0.1, 0.6)
        if world.has("empty turns", 0.15):
            response.tells = []
            self._end(world.chance.choice(["completed", "failed"]))
            return
        plan, spoken = world.plan(most_calls=2), ""
        for piece in plan.pieces:
            spoken += piece
            response.last_delta = wire.says(piece)
            world.emit(response.last_delta, partial(world.adds, response.said, piece))
            self._voice(response.said, response.last_delta[-1]["item_id"], spoken)
            yield world.pace()
        for call in plan.calls:
            world.emit(wire.calls(*call), partial(world.reply_ends, None, ended_whole=False))
            yield 0.1
        if world.has("server tools", 0.15):
            item: Wire = {}
            world.emit(wire.runs_tool(item), partial(world.server_calls.add, item["id"]))
            world.run(self._server_call(item["id"]))
        if not world.has("stalls", 0.15):
            self._end("incomplete" if world.has("server stops", 0.2) else "completed")

    def _voice(self, said: Said, item: str, text: str) -> None:
        for chunk in self._world.voice(said, text):
            self._audio_bytes[item] += len(chunk)
            if self._world.playback == "provider":
                self._speaker.play(said, item, len(chunk) / self._world.bytes_per_second)
            else:
                self._world.emit(self._wire.audio(chunk))

    def _server_call(self, item: str) -> Process:
        world = self._world
        yield world.chance.uniform(0.5, 4)
        ended = self._wire.event("response.mcp_call.completed", item_id=item, output_index=0)
        world.emit(ended, partial(world.server_calls.discard, item))

    def _end(self, status: str) -> None:
        world, response, self._response = self._world, self._response, None
        assert response is not None
        told = response.tells if status == "completed" else []

        def arrives() -> None:
            world.reply_ends(response.said, ended_whole=status == "completed")
            world.tellings += [(each, response.said, True) for each in told]

        world.emit(self._wire.reply_ends(status), arrives)
        self._speaker.generating = False
        self._answer_if_due()
