"""What the simulated caller, server and client share: time, the link, and the truth."""

import heapq
import random
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import count, pairwise
from typing import Any, NamedTuple

from ..clock import FakeClock
from ..conversation.delivery.notification import Notification
from ..events import Message
from ..providers.base import Wire
from ..text.pace import times
from ..wire import whole
from .ear import Ear
from .said import Said
from .scenario import Scenario

Process = Iterator[float]
"""Yields the seconds to wait before it goes on."""

_WORDS = ("yes", "no", "table", "for", "two", "Friday", "42", "café", "東京", "hello", "hello", "ok?", "👍")

# Without a limit, an agent that tells of each call could draw calls for ever.
_MOST_CALLS = 20
# This many characters take about a fifth of a second.
_CHUNK_CHARACTERS = 3


class Plan(NamedTuple):
    """What the model does in one reply: it says these pieces, then makes these calls."""

    pieces: list[str]
    calls: list[tuple[str, str, dict[str, Any]]]


class World:
    is_scripted = False
    # This says whether speech stops a reply.
    interrupts = True
    # These say whether speech pauses a reply, and whether a reply waits for quiet.
    holds = waits = False
    only_listens = has_hung_up = False
    due_quirk: str | None = None
    """The quirk that shows at its next chance, whatever the odds."""
    # Only these tools may be called, if that is known.
    declared: set[str] | None = None

    def __init__(
        self, scenario: Scenario, tools: Mapping[str, Wire], receive: Callable[[Wire], None]
    ) -> None:
        self.scenario, self.tools, self._receive = scenario, tools, receive
        self.chance = random.Random(scenario.seed)
        self.clock = FakeClock()
        self.agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()
        self.latency = 0.4 if self.has("slow link") else 0.03
        self.external_stt = self.has("external stt") and scenario.provider != "gpt-live"
        # This counts the drops, since what was on its way over an earlier socket is lost.
        self.socket = 0
        self.said: list[Said] = []
        self.ear = Ear(self.clock, endless=scenario.provider == "gpt-live")
        self.playback: str | None = None
        self.bytes_per_second = 48_000
        self.speech_rate: float | None = None
        self.tellings: list[tuple[Notification, Said, bool]] = []
        """Each reply that the client saw end whole, and whether it answered nothing else."""
        # These were cut before a tool's answer, so the rest of each is a new message.
        self.ended_by_answer: set[Said] = set()
        # These are the latest replies that the server began.
        self.replying: deque[Said] = deque(maxlen=4)
        # The keys are the ids of a cascade's replies.
        self.requested: dict[str, Said] = {}
        # The server plays these, and has yet to report their end.
        self.unreported: set[Said] = set()
        # The client had cause for a cut at each of these times.
        self.cuts: list[float] = []
        # Sessions were given these replies, or parts of replies, as history.
        self.retold: list[str] = []
        # A resumed session holds these calls open, unknown to its model.
        self.lost_calls: set[str] = set()
        # These announcements began over the user.
        self.crossings: list[Said] = []
        self.answers: Counter[str] = Counter()
        self.unknown_answers: list[str] = []
        # The current session knows these calls.
        self.known_calls: set[str] = set()
        # The client has been told that these calls are running.
        self.server_calls: set[str] = set()
        # The client has been told that the user is speaking.
        self.user_audible = False
        self.reply_audible_at: float | None = None
        self.on_speech_end: Callable[[Said], None] = lambda said: None

    def has(self, quirk: str, odds: float = 1) -> bool:
        if quirk == self.due_quirk:
            self.due_quirk = None
            return True
        return quirk in self.scenario.quirks and self.chance.random() < odds

    def take_on(self, quirks: tuple[str, ...]) -> None:
        self.scenario = replace(self.scenario, quirks=tuple(dict.fromkeys(self.scenario.quirks + quirks)))
        self.latency = 0.4 if self.has("slow link") else self.latency

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        heapq.heappush(self.agenda, (self.clock.now + seconds, next(self._order), action))

    def unless_dropped(self, seconds: float, action: Callable[[], object]) -> None:
        socket = self.socket
        self.after(seconds, lambda: action() if socket == self.socket else None)

    def run(self, process: Process, wanted: Callable[[], bool] = lambda: True) -> None:
        """Run a server's process while it is wanted, and no longer than its socket lasts."""
        if wanted() and (pause := next(process, None)) is not None:
            self.unless_dropped(pause, lambda: self.run(process, wanted))

    def over_link(self, action: Callable[[], object]) -> None:
        self.unless_dropped(self.latency, action)

    def emit(self, events: list[Wire], arrival: Callable[[], object] | None = None) -> None:
        """Send events to the client. `arrival` updates the truth once they get there."""

        def deliver() -> None:
            if arrival is not None:
                arrival()
            for event in events:
                self._receive(event)

        self.over_link(deliver)

    def pace(self) -> float:
        """Between two pieces of a reply. Models generate several times faster than speech."""
        return self.chance.uniform(0.1, 0.6) / (4 if self.playback else 1)

    def voice(self, said: Said, text: str) -> list[bytes]:
        """The audio that brings this message's up to the end of `text`."""
        if self.playback is None:
            return [bytes(6)]
        text = whole(text).strip()
        done, said.voiced, said.rate = len(said.voiced), text, self.speech_rate
        due = times(text, said.rate)
        ends = [*range(done, len(text), _CHUNK_CHARACTERS), len(text)]
        # Each mark falls on a whole sample.
        marks = [2 * round(due[end] * self.bytes_per_second / 2) for end in ends]
        return [self.ear.byte_for(said) * (end - start) for start, end in pairwise(marks) if end > start]

    def pieces(self, most_words: int = 4) -> list[str]:
        """A sentence, cut anywhere: inside words, around lone spaces, and inside a character."""
        sentence = " " + " ".join(self.chance.choices(_WORDS, k=self.chance.randint(1, most_words)))
        # The emoji is written as JSON escapes it, so that it can be cut in two.
        sentence = sentence.replace("👍", "\ud83d\udc4d")
        cuts = sorted(
            self.chance.sample(range(2, len(sentence)), min(len(sentence) - 2, self.chance.randint(0, 3)))
        )
        return [sentence[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    def tool_call(self, name: str, arguments: dict[str, Any]) -> tuple[str, str, dict[str, Any]]:
        self.known_calls.add(call_id := f"call_{next(self._order)}")
        return call_id, name, arguments

    def answered(self, call_id: str) -> bool:
        """Returns whether this session made that call."""
        if call_id in self.lost_calls:
            self.lost_calls.remove(call_id)
            return False
        self.answers[call_id] += 1
        self.unknown_answers += [call_id] * (call_id not in self.known_calls)
        return call_id in self.known_calls

    def plan(self, *, most_calls: int) -> Plan:
        tools = sorted(self.tools if self.declared is None else self.declared.intersection(self.tools))
        calls = most_calls and tools and len(self.answers) < _MOST_CALLS and self.has("tool calls", 0.4)
        count = self.chance.randint(1, most_calls) if calls else 0
        names = self.chance.choices(tools, k=count)
        silent = names and self.chance.random() < 0.5
        return Plan(
            [] if silent else self.pieces(12 if self.playback else 4),
            [self.tool_call(name, self.tools[name]) for name in names],
        )

    def plan_after_tool(self) -> Plan:
        """For the rest of a turn. Its first word is one that cannot be a repeat."""
        return Plan(["Found:", *self.plan(most_calls=0).pieces], [])

    def transcript(self, said: Said) -> list[str]:
        return self.pieces()

    def final_transcript(self, pieces: list[str]) -> str:
        """It differs from the pieces, to show which was stored."""
        return whole("".join(pieces)).strip() + "."

    def drop(self) -> None:
        self.socket += 1
        self.user_audible, self.reply_audible_at = False, None
        self.server_calls.clear()
        for said in self.replying:
            if said.generated and not said.over:
                self.reply_ends(said, ended_whole=True)
        self.cuts.append(self.clock.now)
        if self.playback == "provider":
            self.ear.stop()
            for said in self.unreported:
                said.stopped = True

    def stop_reply(self) -> None:
        """A cut reaches the reply under way, even if none of it has come yet."""
        for said in self.replying:
            said.stopped |= not said.over

    def is_backchannel(self, message: Message) -> bool:
        has_words = re.search(r"\w", re.sub(r"Mm|-hm|\b(yes|ok)\b", "", message.text))
        return (self.holds or self.waits) and message.role == "user" and not has_words

    def may_be_withheld(self, missed: Notification) -> None:
        """A held reply that came whole, but gave no audio, may have been cancelled unseen."""
        for notification, said, _ in self.tellings if self.holds or self.waits else ():
            said.stopped |= notification is missed and said.message_id is None

    def frame_is_made(self, frame: Wire) -> None:
        """A cascade's reply is over as soon as it is cancelled."""
        if frame.get("type") in ("request_reply", "request_speech") and (self.holds or self.waits):
            # A reply that came whole, but gave no audio, was cancelled while held.
            for held in self.replying:
                held.stopped |= held.message_id is None and held.seconds_unheard() > 0
        # The client has these words already, so they are part of the truth before any audio comes.
        if frame.get("type") == "request_speech":
            self.requested[frame["id"]] = speech = Said("assistant", frame["text"], interrupted=True)
            self.replying.append(speech)
            self.begins(speech)
        if frame.get("type") == "cancel" and (said := self.requested.get(frame["reply"])):
            self.stop_reply()
            self.reply_ends(said, ended_whole=False)

    def frame_leaves(self, frame: Wire) -> None:
        if frame.get("type") == "output_audio_buffer.clear":
            self.cuts.append(self.clock.now)
        if frame.get("type") == "response.cancel" and self.playback == "provider":
            self.stop_reply()
        if frame.get("type") == "request_reply":
            self.replying.append(self.requested.setdefault(frame["id"], Said("assistant", interrupted=True)))
        if "toolResponse" in frame:
            self.ended_by_answer |= {said for said in self.replying if said.stopped}

    # Arrivals.

    def begins(self, said: Said, *, signalled: bool = False) -> None:
        if said not in self.said:
            self.said.append(said)
        self.user_audible |= signalled
        self.cuts += [self.clock.now] * signalled

    def speech_ends(self, said: Said) -> None:
        self.user_audible = False
        self.on_speech_end(said)

    def adds(self, said: Said, delta: str) -> None:
        self.begins(said)
        said.text += delta
        if said.role == "assistant":
            self.reply_audible_at = self.clock.now

    def may_tell(self, said: Said, tells: list[Notification]) -> None:
        self.tellings += [(each, said, False) for each in tells]

    def generated(self, said: Said, tells: list[Notification]) -> None:
        """The caller may hear all of it, though its turn never ends."""
        said.generated = True
        self.may_tell(said, tells)

    def reply_ends(self, said: Said | None, *, ended_whole: bool) -> None:
        self.reply_audible_at = None
        if said is not None:
            said.interrupted, said.over = not ended_whole, True
