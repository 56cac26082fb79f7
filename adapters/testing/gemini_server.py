"""A Gemini Live server that reacts to the caller and to our frames.

Its transcripts come in every order that a client can tell apart. Without ids, text that comes after
the next utterance has begun cannot be told from that utterance's, so it never sends that.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from ..conversation.delivery.notification import Notification
from ..providers.base import Wire
from ..wire import GeminiWire, whole
from .said import Said
from .world import Plan, Process, World


def _repeatable(spoken: str) -> list[str]:
    """The last words, if they have a letter: numerals alone cannot be told from new ones."""
    words = whole(spoken).split()[-2:]
    return words if any(map(str.isalpha, "".join(words))) else []


@dataclass(eq=False)
class _Reply:
    tells: list[Notification]
    only_for_them: bool
    said: Said = field(default_factory=lambda: Said("assistant", interrupted=True))
    began: bool = False
    spoken: str = ""
    call: str | None = None
    audio_ends: float = 0


class GeminiServer:
    def __init__(self, world: World) -> None:
        self._world, self._wire = world, GeminiWire()
        self.signals_speech = not world.has("older protocol")
        self._reply: _Reply | None = None
        self._listening = self._unanswered = self._due = False
        self._untold: list[Notification] = []
        # These are pieces of the latest transcript.
        self._held_back: list[partial[None]] = []
        self._after_turn = self._ignored_one = self._turn_left_open = False
        # The latest reply last sent words at this time.
        self._last_words: tuple[float, Said] | None = None

    def _start(self, process: Process, reply: _Reply) -> None:
        self._world.run(process, lambda: reply is self._reply)

    def hear(self, said: Said, seconds: float) -> None:
        self._world.run(self._utterance(said, seconds))

    def _utterance(self, said: Said, seconds: float) -> Process:
        world, wire, signals = self._world, self._wire, self.signals_speech
        self._release_transcript()
        self._listening = True
        world.emit(wire.speech_starts() * signals, partial(world.begins, said, signalled=signals))
        talks_on = signals and self._reply and self._reply.spoken and world.has("talks on", 0.5)
        if world.interrupts and not talks_on:
            self._interrupt(always=self._unanswered and not signals)
        # Without any signal, only its text tells of the speech.
        traceless = not (signals or world.external_stt)
        pieces = [] if not traceless and world.has("missing transcripts", 0.3) else world.transcript(said)
        # A reply that comes before any trace of its question would pass for the ignored announcement's.
        late = not (talks_on or (traceless and self._ignored_one)) and world.has("late transcripts", 0.6)
        self._after_turn = late and signals and world.chance.random() < 0.5
        prompt = 0 if self._after_turn else world.chance.randint(0, len(pieces)) if late else len(pieces)
        sends = [partial(world.emit, wire.hears(piece), partial(world.adds, said, piece)) for piece in pieces]
        for send in sends[:prompt]:
            yield seconds / (prompt + 1)
            send()
        yield seconds / (prompt + 1)
        world.emit(wire.speech_stops() * signals, partial(world.speech_ends, said) if signals else None)
        self._listening, self._unanswered, self._due = False, True, True
        self._held_back = held_back = [*sends[prompt:]]
        self._answer_if_due()
        yield 6
        if self._held_back is held_back:
            self._release_transcript()

    def _release_transcript(self) -> None:
        while self._held_back:
            self._held_back.pop(0)()

    def _interrupt(self, *, always: bool = False) -> None:
        reply, self._reply = self._reply, None
        if always or (reply and (reply.began or self._world.chance.random() < 0.5)):
            self._release_transcript()
            cancels = self._wire.cancels_call(reply.call) if reply and reply.call else []
            ends = partial(self._world.reply_ends, reply.said if reply else None, ended_whole=False)
            self._world.emit(cancels + self._wire.reply_is_cut(), ends)
            self._unanswered = False
        if reply and not reply.began:
            self._untold[:0] = reply.tells

    def volunteer(self) -> None:
        if self._reply is None and not (self._listening or self._ignored_one or self._turn_left_open):
            self._due = True
            self._answer_if_due()

    def take(self, frame: Wire, notifications: list[Notification]) -> None:
        world, last = self._world, self._last_words
        # The client had not seen what came after this time.
        unaware_since = world.clock.now - 2 * world.latency - 0.7
        crossed = last[1] if last and last[0] >= unaware_since else None
        playing = world.ear.free_at >= unaware_since
        # The client cannot know yet that the turn is over.
        if (crossed or playing) and self._turn_left_open:
            self._turn_left_open = False
            world.emit(self._wire.turn_completes())
        if frame.get("clientContent", {}).get("turnComplete") is False:
            turns = frame["clientContent"]["turns"]
            self._world.retold += [turn["parts"][0]["text"] for turn in turns if turn["role"] == "model"]
            # History draws no reply.
            return
        if "toolResponse" in frame:
            answer = frame["toolResponse"]["functionResponses"][0]
            if not self._world.answered(call_id := answer["id"]) or answer.get("scheduling") == "SILENT":
                return
            if self._reply is not None and self._reply.call == call_id:
                self._reply.call = None
                if self._reply.said in self._world.ended_by_answer:
                    self._reply.said, self._reply.spoken = Said("assistant", interrupted=True), ""
                self._start(self._after_tool(self._reply), self._reply)
                return
        else:
            self._due |= self._reply is not None
            if other := crossed or (self._reply and world.playback and self._reply.said):
                # Without ids, another reply may pass for the notifications' own.
                world.may_tell(other, notifications)
            self._interrupt()
        self._due |= not notifications
        self._untold += notifications
        crosses = self._listening and self.signals_speech and self._world.playback and notifications
        if crosses and not crossed and self._reply is None and self._world.has("crossed speech"):
            self._blurt_out()
        self._answer_if_due()

    def _blurt_out(self) -> None:
        """The text came just after the speech began, and its reply does not wait."""
        world, wire, said = self._world, self._wire, Said("assistant", interrupted=True)
        audio = [event for chunk in world.voice(said, "Over you.") for event in wire.audio(chunk)]

        def arrives() -> None:
            world.begins(said)
            said.text, said.stopped, said.over = "Over you.", True, True

        world.emit(wire.says("Over you.") + audio + wire.reply_ends(), arrives)
        world.crossings.append(said)
        self._untold.clear()

    def _answer_if_due(self) -> None:
        if self._reply is None and not self._listening and (self._due or self._untold):
            self._reply = _Reply(self._untold, only_for_them=not self._due)
            self._untold, self._due = [], False
            self._start(self._answer(self._reply), self._reply)

    def _answer(self, reply: _Reply) -> Process:
        world, wire = self._world, self._wire
        yield world.chance.uniform(0.1, 0.9)
        if world.has("empty turns", 0.2):
            self._reply, self._ignored_one = None, self._ignored_one or bool(reply.tells)
            world.emit(wire.says("<ctrl46><ctrl46>") * world.has("control tokens"))
            if world.chance.random() < 0.5:
                self._end_turn(wire.turn_completes(), None)
            self._answer_if_due()
            return
        reply.began = True
        if world.chance.random() < 0.2:
            world.emit(wire.thinks(), partial(world.replying.append, reply.said))
            yield 0.2
        yield from self._carry_out(reply, world.plan(most_calls=1))

    def _carry_out(self, reply: _Reply, plan: Plan) -> Process:
        world, wire = self._world, self._wire
        if plan.pieces:
            yield from self._speak(reply, plan.pieces)
        if plan.calls:
            reply.call, name, arguments = plan.calls[0]
            world.emit(
                wire.calls(reply.call, name, arguments), partial(world.reply_ends, None, ended_whole=False)
            )
            if not self._after_turn:
                self._release_transcript()
            if reply.spoken and world.has("stray output", 0.5):
                yield 0.05
                world.emit(wire.audio())
            # Vertex does this.
            if not reply.spoken and world.chance.random() < 0.3:
                yield 0.05
                self._end_turn(wire.turn_completes(), None)
        else:
            yield from self._finish(reply)

    def _after_tool(self, reply: _Reply) -> Process:
        world = self._world
        yield world.latency + world.chance.uniform(0.1, 0.6)
        if reply.spoken:
            reply.spoken = reply.spoken.rstrip()
            words = _repeatable(reply.spoken)
            repeat = self._wire.says(" ".join(words) + " ") if words and world.chance.random() < 0.5 else []
            # The repeat is no part of the truth; one space after the call is.
            world.emit(repeat, lambda: setattr(reply.said, "text", reply.said.text.rstrip() + " "))
            reply.spoken += " "
        yield from self._carry_out(reply, world.plan_after_tool())

    def _speak(self, reply: _Reply, pieces: list[str]) -> Process:
        world, wire = self._world, self._wire

        def first_words_arrive() -> None:
            # If the caller got in first, the client cannot know whom this reply answers.
            reply.only_for_them &= all(notification.state == "sent" for notification in reply.tells)

        reply.audio_ends, self._turn_left_open = max(reply.audio_ends, world.clock.now), False
        if not reply.spoken:
            world.emit([], first_words_arrive)
            world.emit([], partial(world.replying.append, reply.said))
        for piece in pieces:
            reply.spoken += piece
            chunks = world.voice(reply.said, reply.spoken)
            reply.audio_ends += sum(map(len, chunks)) / world.bytes_per_second
            audio = [event for chunk in chunks for event in wire.audio(chunk)]
            words = wire.says("<ctrl95>" * world.has("control tokens", 0.2) + piece)
            events = words + audio if world.playback else audio + words
            world.emit(events, partial(world.adds, reply.said, piece))
            world.emit(wire.writes("call:lookup{}") * world.has("stray output", 0.2))
            self._last_words = world.clock.now, reply.said
            yield world.pace()
            if not self._after_turn and world.chance.random() < 0.5:
                self._release_transcript()

    def _finish(self, reply: _Reply) -> Process:
        world = self._world
        if world.has("stalls", 0.15):
            return
        if world.has("server stops", 0.2):
            self._reply = None
            self._end_turn(self._wire.is_stopped(), partial(world.reply_ends, reply.said, ended_whole=False))
            self._answer_if_due()
            return
        world.emit(
            self._wire.content(generationComplete=True), partial(world.generated, reply.said, reply.tells)
        )
        # The turn's end waits for playback, as the server reckons it.
        lost = world.has("lost turn ends", 0.5)
        left = reply.audio_ends - world.clock.now
        if (wait := left if lost else min(left, 2 * world.latency + world.chance.uniform(0, 1))) > 0:
            yield wait

        def arrives() -> None:
            world.reply_ends(reply.said, ended_whole=True)
            world.tellings += [(each, reply.said, reply.only_for_them) for each in reply.tells]

        self._reply = None
        # No client could tell what came next from more of this turn, unless speech signals are between.
        if lost and self.signals_speech and not (self._due or self._untold):
            self._end_turn([], arrives)
            self._turn_left_open = True
            return
        self._end_turn(
            self._wire.turn_completes(world.chance.choice([None, "IDLE", "REQUIRES_ACTION"])), arrives
        )
        self._answer_if_due()

    def _end_turn(self, events: list[Wire], arrival: Callable[[], None] | None) -> None:
        if not self._after_turn:
            self._release_transcript()
        self._unanswered = False
        self._world.emit(events, arrival)
