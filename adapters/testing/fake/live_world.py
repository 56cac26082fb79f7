"""The simulator's world, run by an event loop, with a script in place of chance."""

import asyncio
import heapq
import re
from collections.abc import Callable, Mapping

from ...providers.base import Wire
from ..said import Said
from ..scenario import Scenario
from ..world import Plan, World
from .model import Model


def _words(text: str) -> list[str]:
    return re.findall(r"\s*\S+", text.strip())


class LiveWorld(World):
    """`failure` takes an error in a provider's model."""

    failure: Callable[[Exception], object]

    def __init__(
        self, scenario: Scenario, tools: Mapping[str, Wire], receive: Callable[[Wire], None]
    ) -> None:
        super().__init__(scenario, tools, receive)
        # With playback, replies get audio of their own length.
        self.playback, self.external_stt = "reported", False
        self.lines: dict[Said, str] = {}
        self.active_at = 0.0

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        # The loop's own timers keep no order when they are due together.
        super().after(seconds, action)
        asyncio.get_running_loop().call_later(seconds, self._run_due)

    def _run_due(self) -> None:
        try:
            while self.agenda and self.agenda[0][0] <= self.clock.now + 1e-6:
                heapq.heappop(self.agenda)[2]()
        except Exception as error:
            self.failure(error)


class ScriptedWorld(LiveWorld):
    model: Model
    is_scripted = True

    def plan(self, *, most_calls: int) -> Plan:
        move = self.model._next_move(self.declared)
        return Plan(_words(move.text), [self.tool_call(move.tool, move.arguments or {})] if move.tool else [])

    def plan_after_tool(self) -> Plan:
        return self.plan(most_calls=1)

    def transcript(self, said: Said) -> list[str]:
        return _words(self.lines[said])

    def final_transcript(self, pieces: list[str]) -> str:
        return "".join(pieces)
