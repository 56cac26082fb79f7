"""A GPT-Live server. Speech overlaps, but only in ways that the words' times can tell apart."""

from collections import deque
from collections.abc import Callable
from functools import partial

from ..conversation.delivery.notification import Notification
from ..providers.base import Wire
from ..wire import LiveWire, whole
from .said import Said
from .world import Plan, Process, World

# This many seconds lie between two messages of one side, with nothing of the other's between.
_GAP = 2.9
# A word of the caller's takes this many seconds.
_WORD = 0.3
# This many words take over from the other side.
_LONG = 5
_GLANCE = 0.1


class LiveServer:
    # Every word is a signal.
    signals_speech = True

    def __init__(self, world: World) -> None:
        self._world, began = world, world.clock.now
        self._wire = LiveWire(lambda: world.clock.now - began)
        self._speeches: deque[Said] = deque()
        self._replies: deque[tuple[Callable[[], Plan], list[Notification]]] = deque()
        # The reply under way has yet to say these words.
        self._to_say: deque[str] = deque()
        self._is_hearing = self._is_saying = self._is_running = self._yields = False
        self._heard_at = self._said_at = self._word_at = -_GAP
        self._open_calls: set[str] = set()
        self._awaits_results = False
        # The reply to these had no words, so the next reply may tell them.
        self._untold: list[Notification] = []

    def _soon(self) -> None:
        if not self._is_running:
            self._is_running = True
            self._world.run(self._direct())

    def _has_reply(self) -> bool:
        """An open call would join a reply to the next."""
        return bool(self._replies) and not self._open_calls

    def _direct(self) -> Process:
        world = self._world
        while self._speeches or self._has_reply() or self._is_hearing or self._is_saying:
            now, is_quiet = world.clock.now, not (self._is_hearing or self._is_saying)
            if self._speeches and not self._is_hearing and now >= self._heard_at + _GAP:
                # Not over a reply's last words, nor as one begins: two over the caller could take the turn.
                is_tied = now - self._word_at < 0.002 and not world.is_scripted
                if not self._is_saying or (len(self._to_say) >= _LONG and not is_tied):
                    world.run(self._utterance(self._speeches.popleft()))
            elif self._has_reply() and now >= self._said_at + _GAP and is_quiet:
                world.run(self._answer(*self._replies.popleft()))
            if not self._is_saying and self._said_at + 1.4 < now:
                world.emit(self._wire.audio(*self._silence(_GLANCE)))
            yield _GLANCE
        self._is_running = False

    def _words(self, pieces: list[str]) -> list[str]:
        words = whole("".join(pieces)).split()
        return words if self._world.is_scripted else [word.rstrip("?") for word in words]

    def hear(self, said: Said, seconds: float) -> None:
        self._speeches.append(said)
        self._soon()

    def _utterance(self, said: Said) -> Process:
        world, words = self._world, self._words(self._world.transcript(said))
        over_reply, self._is_hearing = self._is_saying, True
        if over_reply and not world.is_scripted:
            words = words[:1] if world.has("talks on", 0.5) else words + ["please"] * _LONG
        self._yields = over_reply and len(words) > 2
        for count, word in enumerate(words, 1):
            world.emit(self._wire.hears(f" {word}"), partial(world.adds, said, f" {word}"))
            self._heard_at = world.clock.now
            # The reply may overlap the last word.
            yield _WORD * (count < len(words) or world.chance.random() < 0.5)
        self._is_hearing = False
        if (not over_reply or self._yields) and not world.has("empty turns", 0.1):
            self._ask(self._plan, [])

    def _plan(self) -> Plan:
        return self._world.plan(most_calls=2)

    def _ask(self, plan: Callable[[], Plan], tells: list[Notification]) -> None:
        self._replies.append((plan, tells))
        self._soon()

    def volunteer(self) -> None:
        self._ask(self._plan, [])

    def take(self, frame: Wire, notifications: list[Notification]) -> None:
        world, kind, item = self._world, frame["type"], frame.get("item", {})
        if kind == "session.commentary.append":
            if not (self._replies and self._replies[-1][1] is notifications):
                self._ask(self._plan, notifications)
            # No client can tell whether a reply that crosses the notification is to it.
            for said in world.replying:
                world.may_tell(said, notifications * (not said.over))
        elif item.get("type") == "function_call_output":
            world.answered(item["call_id"])
            self._open_calls.discard(item["call_id"])
            self._soon()
        elif kind == "response.create" and "event_id" not in frame:
            # A request without an id is for typed text.
            self._ask(self._plan, [])
        elif kind == "response.create":
            if not self._awaits_results or self._open_calls:
                raise AssertionError(
                    f"response.create came before {self._open_calls or 'any call'} was answered"
                )
            world.emit(self._wire.backend("created") + self._wire.backend("completed"))
            self._ask(world.plan_after_tool, [])
            self._awaits_results = False

    def _answer(self, make_plan: Callable[[], Plan], tells: list[Notification]) -> Process:
        world, wire, plan = self._world, self._wire, make_plan()
        self._is_saying, self._yields, self._untold = True, False, self._untold + tells
        if words := self._words(plan.pieces):
            yield from self._speak(words if world.is_scripted else [*words, *["then"] * _LONG, "done."])
        if plan.calls and not self._awaits_results:
            # Without a gap, the call would hold that reply open.
            yield _GAP * (bool(words) and not world.is_scripted)
            self._open_calls, self._awaits_results = {call[0] for call in plan.calls}, True
            world.emit(wire.delegates() + wire.backend("created"))
            world.emit([event for call in plan.calls for event in wire.calls(*call)])
            yield 0.1
            world.emit(wire.backend("completed", response={"usage": {"input_tokens": 9, "output_tokens": 3}}))
        self._is_saying = False

    def _silence(self, seconds: float) -> list[bytes]:
        samples = round(seconds * self._world.bytes_per_second / 2)
        return [bytes(2 * samples)] * bool(samples)

    def _speak(self, words: list[str]) -> Process:
        world, wire, said, spoken = self._world, self._wire, Said("assistant", interrupted=True), ""
        self._to_say, tells, self._untold = deque(words), self._untold, []
        world.replying.append(said)
        world.may_tell(said, [*tells, *(each for _, waiting in self._replies for each in waiting)])
        while self._to_say:
            lead = self._silence(0.3 * (not spoken))
            spoken += (word := f" {self._to_say.popleft()}")
            voice = world.voice(said, spoken)
            seconds = max(voiced := sum(map(len, voice)) / world.bytes_per_second, 0.2)
            # An emoji has no audio.
            chunks = lead + voice + self._silence(seconds - voiced if world.playback else 0)
            world.emit(wire.says(word, seconds), partial(world.adds, said, word))
            # The model may get one word in over the caller.
            if not self._to_say or self._yields:
                world.emit([], partial(world.reply_ends, said, ended_whole=not self._to_say))
                world.emit([], partial(setattr, said, "generated", not self._to_say))
                self._to_say.clear()
            world.emit([event for chunk in chunks for event in wire.audio(chunk)])
            self._word_at, self._said_at = world.clock.now, world.clock.now + seconds
            yield seconds
