"""`FakeProvider`: runs an unchanged async agent against a provider on 127.0.0.1, in virtual time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from ... import checks
from ...conversation.context import STAGE
from ...errors import ArgumentValueError, TurnkeeperError
from ...providers.base import Wire
from ..scenario import Scenario
from .caller import PATIENCE, Caller
from .cascade import CascadeModels
from .endpoint import listening
from .judge import Judge
from .live_world import LiveWorld, ScriptedWorld
from .model import Model
from .sessions import Sessions
from .virtual_time import VirtualLoop

T = TypeVar("T")

# A call has this many seconds to come to rest, which is enough for several stalled replies.
_TO_REST = 600


class FakeProvider:
    """One call, with a scripted caller and model, or with those of a random `Scenario`.

    Args:
        provider: `"gemini"`, `"openai"`, `"xai"`, `"gpt-live"` or `"cascade"`; or a `Scenario` on one of the
        first
            four, which `run` judges.
        tools: For a scenario, each name that the model may call, with its arguments.
        strict: Be no kinder than a real provider: hear only the microphone, transcribe only if asked, call
            only declared tools, and refuse bad ids and frames.

    Attributes:
        url: During `run`, the `ws://` address for a plain socket or Voice Live. `AsyncOpenAI()` and
            `genai.Client()` find it through the environment.
    """

    url: str

    def __init__(
        self, provider: str | Scenario, *, tools: Mapping[str, Wire] | None = None, strict: bool = False
    ) -> None:
        checks.flag("strict", strict)
        self.model = Model()
        self._world: LiveWorld
        if isinstance(provider, Scenario):
            self._world = LiveWorld(provider, tools or {"lookup": {}}, self.send)
        else:
            self._world = ScriptedWorld(Scenario(provider, ()), {}, self.send)
            self._world.model = self.model
        is_cascade = self._world.scenario.provider == "cascade"
        if is_cascade and isinstance(provider, Scenario):
            raise ArgumentValueError('a Scenario on "cascade" needs simulate() or CallMachine')
        self._sessions = (CascadeModels if is_cascade else Sessions)(self._world, self.model, strict)
        self._judge, self.caller = Judge(self._world), Caller(self._world, self._sessions)
        self._up_at = 0.0
        self._closing: set[asyncio.Task[None]] = set()

    def run(
        self, agent: Callable[[], Awaitable[T]], script: Callable[[], Awaitable[object]] | None = None
    ) -> T:
        """Run the two coroutine functions side by side, and return what the agent does.

        When the script ends, the caller listens to the end and hangs up. An error in either is raised.
        Call it from a plain test, since it has an event loop of its own.
        """
        for name, given in (("agent", agent), ("script", script or agent)):
            if not callable(given):
                if asyncio.iscoroutine(given):
                    given.close()
                raise checks.wrong_type(name, "an async function with no arguments", given)
        if hasattr(self, "url"):
            raise TurnkeeperError("a FakeProvider runs one call; make another")
        if script and not isinstance(self._world, ScriptedWorld):
            raise ArgumentValueError("a Scenario is the script, so give no other")
        with asyncio.Runner(loop_factory=lambda: VirtualLoop(self._world.clock)) as runner:
            return runner.run(self._run(agent, script or self._play_scenario))

    async def _run(self, agent: Callable[[], Awaitable[T]], script: Callable[[], Awaitable[object]]) -> T:
        STAGE.set(self._judge)
        failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._world.failure = lambda error: None if failed.done() else failed.set_exception(error)
        async with listening(self._sessions.handle, lambda: self._world.clock.now >= self._up_at) as self.url:
            running = asyncio.ensure_future(agent())
            tasks: list[asyncio.Future[Any]] = [
                failed,
                running,
                asyncio.create_task(self._direct(script, running)),
            ]
            try:
                while not tasks[-1].done():
                    await asyncio.wait(
                        [each for each in tasks if not each.done()], return_when="FIRST_COMPLETED"
                    )
                    for task in filter(asyncio.Future.done, tasks):
                        task.result()
                return running.result()
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _direct(self, script: Callable[[], Awaitable[object]], agent: asyncio.Future[Any]) -> None:
        playing = asyncio.ensure_future(script())
        ends: list[asyncio.Future[Any]] = [playing, asyncio.create_task(self._close_after_hang_up(agent))]
        try:
            if isinstance(self._world, ScriptedWorld):
                await playing
            else:
                # An agent may hang up whenever it likes.
                await asyncio.wait([playing, agent], return_when="FIRST_COMPLETED")
                if playing.done():
                    playing.result()
            if not self.caller._gone.is_set():
                if isinstance(self._world, ScriptedWorld):
                    await self.caller.listens()
                self.caller.hangs_up()
            await ends[1]
        finally:
            for task in ends:
                task.cancel()

    async def _close_after_hang_up(self, agent: asyncio.Future[Any]) -> None:
        await self.caller._gone.wait()
        for _ in range(PATIENCE):
            if (await asyncio.wait([agent], timeout=1))[0]:
                return
            self.drop(1000)
        raise AssertionError("the agent is still running a minute after the caller hung up")

    async def _play_scenario(self) -> None:
        """Acts that are an application's, such as "notify", are the agent's own affair: the caller speaks."""
        world, sessions, caller = self._world, self._sessions, self.caller
        for gap, act in world.scenario.acts:
            await asyncio.sleep(gap)
            if act in ("drop", "restore", "move"):
                if act != "drop":
                    self.forget_session()
                self.drop()
            elif act != "unprompted reply":
                await caller._speak(None)
            elif sessions.server:
                sessions.server.volunteer()
        # The judge says what is still open.
        with suppress(AssertionError):
            await caller._until(self._judge.is_at_rest, "rest", _TO_REST)
        for fault in self._judge.faults():
            raise AssertionError(f"{fault}\n{world.scenario}")

    # A cascade's models, to give to a `Pipeline`.

    def _models(self) -> CascadeModels:
        if not isinstance(self._sessions, CascadeModels):
            raise TurnkeeperError('listen, think and speak need FakeProvider("cascade")')
        return self._sessions

    def listen(self, microphone: AsyncIterator[bytes]) -> AsyncIterator[Wire]:
        """Yields what the `caller` says. `drop` makes it fail."""
        return self._models().listen(microphone)

    def think(self, messages: list[dict[str, Any]]) -> AsyncIterator[str | Wire]:
        """Yields the `model`'s next move."""
        return self._models().think(messages)

    def speak(self, sentence: str) -> AsyncIterator[bytes]:
        """Yields audio that the `caller` hears as these words."""
        return self._models().speak(sentence)

    # Faults.

    def drop(self, code: int | None = None) -> None:
        """Break the connection, or close it with this websocket code."""
        if socket := self._sessions.leave():
            # What was sent gets time to arrive.
            closing = asyncio.sleep(1e-3) if code is None else socket.close(code)
            self._closing.add(task := asyncio.create_task(closing))
            task.add_done_callback(lambda _: socket.transport.abort())

    def end_session(self, *, notice: float = 10) -> None:
        """The session reaches its limit. Gemini first sends `goAway`, with this many seconds left."""
        checks.seconds("notice", notice)
        provider = self._world.scenario.provider
        if provider == "gemini":
            self.send({"goAway": {"timeLeft": f"{notice:f}s"}})
            self._world.unless_dropped(notice, lambda: self.drop(1008))
        elif provider == "gpt-live":
            self._sessions.end_live("expired")
            self.drop(1000)
        else:
            error = {"type": "invalid_request_error", "code": "session_expired"}
            error = {"type": "max_duration"} if provider == "xai" else error
            self.send({"type": "error", "event_id": "limit", "error": error | {"message": "the time is up"}})
            self.drop(1000 if provider == "xai" else 1001)

    def forget_session(self) -> None:
        """Refuse the Gemini resumption handles given so far."""
        self._sessions.handles.clear()

    def go_down(self, seconds: float) -> None:
        """Break the connection, and refuse new ones for this long."""
        checks.seconds("seconds", seconds)
        self._up_at = self._world.clock.now + seconds
        self.drop()

    def send(self, event: Wire) -> None:
        """Send the client any server event."""
        self._sessions.send(event)
