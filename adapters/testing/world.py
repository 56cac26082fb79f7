"""What the simulated caller, server and client share: time, the link, and the truth."""

import heapq
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from ..conversation.delivery.notification import Notification
from ..events import Message
from ..providers.base import Wire
from ..shapes import Role
from ..wire import whole
from .clock import FakeClock
from .scenario import Scenario

Process = Iterator[float]
"""Yields the seconds to wait before it goes on."""

_WORDS = ("yes", "no", "table", "for", "two", "Friday", "42", "café", "東京", "hello", "hello", "ok?", "👍")


@dataclass(eq=False)
class Said:
    """One stretch of speech, and as much of its text as has reached the client."""

    role: Role
    text: str = ""
    exact: str | None = None  # an external or final transcript, which replaces the pieces
    interrupted: bool = False

    def message(self) -> Message:
        return Message(self.role, whole(self.exact or self.text).strip(), self.interrupted)


class World:
    def __init__(
        self, scenario: Scenario, tools: Mapping[str, Wire], receive: Callable[[Wire], None]
    ) -> None:
        self.scenario, self.tools, self._receive = scenario, tools, receive
        self.chance = random.Random(scenario.seed)
        self.clock = FakeClock()
        self.agenda: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()
        self.latency = 0.4 if self.has("slow link") else 0.03
        self.external_stt = self.has("external stt")
        self.socket = 0  # counts the drops: what was on its way over an earlier socket is lost
        self.said: list[Said] = []
        self.told: Counter[Notification] = Counter()  # by a reply that the client saw end whole
        self.told_on_request: Counter[Notification] = Counter()  # by one that answered nothing else
        self.answers: Counter[str] = Counter()
        self.server_calls: set[str] = set()  # running, as far as the client has been told
        self.user_audible = False  # as far as the client has been told
        self.reply_audible_at: float | None = None
        self.on_speech_end: Callable[[Said], None] = lambda said: None

    def has(self, quirk: str, odds: float = 1) -> bool:
        return quirk in self.scenario.quirks and self.chance.random() < odds

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        heapq.heappush(self.agenda, (self.clock.now + seconds, next(self._order), action))

    def _unless_dropped(self, seconds: float, action: Callable[[], object]) -> None:
        socket = self.socket
        self.after(seconds, lambda: action() if socket == self.socket else None)

    def run(self, process: Process, wanted: Callable[[], bool] = lambda: True) -> None:
        """Run a server's process while it is wanted, and no longer than its socket lasts."""
        if wanted() and (pause := next(process, None)) is not None:
            self._unless_dropped(pause, lambda: self.run(process, wanted))

    def over_link(self, action: Callable[[], object]) -> None:
        self._unless_dropped(self.latency, action)

    def emit(self, events: list[Wire], arrival: Callable[[], object] | None = None) -> None:
        """Send events to the client. `arrival` updates the truth once they get there."""

        def deliver() -> None:
            if arrival is not None:
                arrival()
            for event in events:
                self._receive(event)

        self.over_link(deliver)

    def pieces(self) -> list[str]:
        """A sentence, cut anywhere: inside words, around lone spaces, and inside a character."""
        sentence = " " + " ".join(self.chance.choices(_WORDS, k=self.chance.randint(1, 4)))
        sentence = sentence.replace("👍", "\ud83d\udc4d")  # as JSON escapes it, so that it can be cut in two
        cuts = sorted(
            self.chance.sample(range(2, len(sentence)), min(len(sentence) - 2, self.chance.randint(0, 3)))
        )
        return [sentence[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    def tool_call(self) -> tuple[str, str, dict[str, Any]]:
        name = self.chance.choice(sorted(self.tools))
        return f"call_{next(self._order)}", name, self.tools[name]

    # Arrivals.

    def begins(self, said: Said, *, signalled: bool = False) -> None:
        if said not in self.said:
            self.said.append(said)
        self.user_audible |= signalled

    def speech_ends(self, said: Said) -> None:
        self.user_audible = False
        self.on_speech_end(said)

    def adds(self, said: Said, delta: str) -> None:
        self.begins(said)
        said.text += delta
        if said.role == "assistant":
            self.reply_audible_at = self.clock.now

    def reply_ends(self, said: Said | None, *, ended_whole: bool) -> None:
        self.reply_audible_at = None
        if said is not None:
            said.interrupted = not ended_whole
