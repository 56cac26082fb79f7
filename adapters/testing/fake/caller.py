"""The fake provider's caller, who speaks, and hears at real speed."""

import asyncio
from collections.abc import AsyncIterator, Callable

from ... import checks
from ...text.pace import seconds_to_say
from .live_world import LiveWorld
from .sessions import Sessions
from .voice import Utterance

# The caller waits at most this many seconds.
PATIENCE = 60
_GLANCE = 0.05
# This pause is longer than any inside a reply.
_PAUSE = 1.5


class Caller:
    """The person on the call. To your agent it is the sound card: `microphone`, `play` and `stop`.

    Its speech goes straight to a provider that is not strict. A wait of over a minute fails the test.
    """

    def __init__(self, world: LiveWorld, sessions: Sessions) -> None:
        self._world, self._sessions = world, sessions
        self._gone = asyncio.Event()

    # For the agent.

    async def microphone(self, chunk_bytes: int = 3200) -> AsyncIterator[bytes]:
        """A chunk every tenth of a second, until the caller hangs up."""
        while not self._gone.is_set():
            yield self._sessions.voice.chunk(chunk_bytes, self._world.clock.now)
            await asyncio.sleep(0.1)

    def play(self, data: bytes) -> float:
        """Play the provider's audio, unchanged, after all before it. Returns the seconds to its end."""
        world, data = self._world, checks.audio("data", data)
        return world.ear.play(world.ear.speaker_of(data), len(data) / world.bytes_per_second)

    def stop(self) -> None:
        """Discard the audio that is yet to be heard."""
        self._world.ear.stop()
        self._world.stop_reply()

    # For the test.

    @property
    def heard(self) -> list[str]:
        """For each reply, the whole words heard so far."""
        return [text for said in self._world.said if (text := said.words_heard(self._world.clock.now))]

    async def says(self, text: str) -> None:
        """Wait for a pause, then speak."""
        checks.words("text", text)
        await self.listens()
        await self._speak(text)

    async def breaks_in(self, text: str, *, after: float = 0) -> None:
        """Speak over the reply that is playing, or else the next, once it has played `after` seconds."""
        checks.words("text", text)
        checks.seconds("after", after)
        world = self._world
        await self._until(lambda: world.ear.is_hearing, "a reply to break in on")
        playing = (said.played for said in world.said if said.played and said.played[-1][1] > world.clock.now)
        await asyncio.sleep(next(playing, [(0, 0)])[0][0] + after - world.clock.now)
        await self._speak(text)

    async def hears(self, text: str) -> None:
        """Wait until this has been heard, in the reply that is playing or a later one."""
        checks.words("text", text)
        before = len(self.heard) - self._world.ear.is_hearing
        await self._until(lambda: any(text in each for each in self.heard[max(before, 0) :]), repr(text))

    async def listens(self, pause: float = _PAUSE) -> None:
        """Wait until nothing has been said, sent or heard for `pause` seconds."""
        checks.seconds("pause", pause)
        world, began = self._world, self._world.clock.now

        def is_quiet() -> bool:
            return world.clock.now >= max(world.active_at, world.ear.free_at, began) + pause

        await self._until(is_quiet, "a pause", pause + PATIENCE)

    def hangs_up(self) -> None:
        """End the microphone's audio. A second later the provider closes the call, unless the agent has."""
        self._gone.set()
        self._world.ear.stop()

    async def _speak(self, text: str | None) -> None:
        world, sessions = self._world, self._sessions
        await self._until(sessions.is_connected, "the agent to connect")
        seconds = world.chance.uniform(0.3, 2.5) if text is None else max(seconds_to_say(text, None), 0.5)
        if sessions.strict:
            sessions.voice.speaks(Utterance(text or "", world.clock.now, seconds))
        else:
            world.over_link(lambda: sessions.hear(text or "", seconds))
        await asyncio.sleep(seconds + 2 * world.latency + 0.2 * sessions.strict)

    async def _until(self, done: Callable[[], bool], what: str, patience: float = PATIENCE) -> None:
        limit = self._world.clock.now + patience
        while not done():
            if self._world.clock.now > limit:
                raise AssertionError(f"the caller waited in vain for {what}, and heard {self.heard}")
            await asyncio.sleep(_GLANCE)
