"""Google ADK's `run_live`. It has no raw hook, so each agent is given a client that shows us its session."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.models import Gemini

from .. import limits
from ..aio.transports import GeminiSession
from ..errors import ArgumentValueError
from ..provider import Frame
from ..text.json_text import as_text, cut_short
from ..text.words import has_words
from .host import Host

_CURRENT: ContextVar["AdkHost | None"] = ContextVar("turnkeeper host", default=None)
"""Calls share their agents, so the block that `run_live` runs in says whose a session is."""


class AdkHost(Host):
    providers = ("gemini",)
    session: "_Session | None" = None

    def __init__(self, host: Any) -> None:
        super().__init__(host)
        if not _watch(getattr(host, "agent", host)):
            raise ArgumentValueError("host has no agent whose live model is a Gemini")

    def start(self) -> None:
        self._outer = _CURRENT.get()
        _CURRENT.set(self)

    def stop(self) -> None:
        self.session = None
        _CURRENT.set(self._outer)

    async def send_by_host(self, frame: Frame) -> None:
        if self.session is None:
            raise ConnectionError
        await GeminiSession(self.session.real).send(frame)


def _watch(agent: Any) -> int:
    """Returns how many agents, from this one down, now have our client."""
    count = sum(map(_watch, agent.sub_agents))
    if not (isinstance(agent, LlmAgent) and isinstance(model := agent.canonical_live_model, Gemini)):
        return count
    client: object = model.client
    if not isinstance(client, _Client):
        settings = {name: getattr(model, name) for name in type(model).model_fields}
        settings["client"] = _Client(model)
        agent.model = type(model).model_construct(**settings)
    return count + 1


class _Client:
    """The model's own client, but for `aio.live.connect`. Outside `beside` it changes nothing."""

    def __init__(self, model: Gemini) -> None:
        self._model = model
        self.aio = _Path(
            lambda: model.api_client.aio, live=_Path(lambda: model.api_client.aio.live, connect=self._connect)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model.api_client, name)

    @asynccontextmanager
    async def _connect(self, **settings: Any) -> AsyncIterator[Any]:
        async with self._model.api_client.aio.live.connect(**settings) as real:
            if (host := _CURRENT.get()) is None or not host.link.is_in("reading"):
                yield real
                return
            resumption = settings["config"].session_resumption
            session = _Session(host, real, resumed=bool(resumption and resumption.handle))
            try:
                yield session
            finally:
                session.leave()


class _Path:
    """An object of the real client, with some attributes replaced."""

    def __init__(self, real: Any, **replaced: object) -> None:
        self._real = real
        vars(self).update(replaced)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)


class _Session:
    def __init__(self, host: AdkHost, real: Any, *, resumed: bool) -> None:
        self._host, self.real, self._resumed, self._has_begun = host, real, resumed, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def _is_current(self) -> bool:
        return self._host.session is self

    def _begin(self) -> None:
        """By now ADK has given a new session its own history, which must come before any frame of ours."""
        host = self._host
        if not self._has_begun and host.link.is_in("reading"):
            host.socket_gone()
            self._has_begun, host.session = True, self
            host.link.core.carry_on(resumed=True) if self._resumed else host.link.core.start_afresh()

    def leave(self) -> None:
        if self._is_current():
            self._host.session = None
            self._host.socket_gone()

    async def receive(self) -> AsyncIterator[Any]:
        self._begin()
        async for message in self.real.receive():
            if self._is_current():
                self._host.link.take(message)
            yield message

    async def send_tool_response(self, *, function_responses: Any) -> None:
        self._begin()
        await self.real.send_tool_response(function_responses=function_responses)
        for each in function_responses if self._is_current() else ():
            result = as_text(each.model_dump(mode="json").get("response"))
            self._host.link.core.host_answered(each.id or "", cut_short(result, limits.MESSAGE_CHARACTERS))

    def _typed(self, text: str | None) -> None:
        if text and has_words(text):  # ADK sends a full stop to draw a reply to its history
            self._begin()
            if self._is_current():
                self._host.link.core.host_typed(text)

    async def send_realtime_input(self, **given: Any) -> None:
        self._typed(given.get("text"))
        await self.real.send_realtime_input(**given)

    async def send(self, *, input: Any, **rest: Any) -> None:
        if getattr(input, "turn_complete", False):
            self._typed(
                " ".join(part.text or "" for turn in input.turns for part in turn.parts or ()).strip()
            )
        await self.real.send(input=input, **rest)

    async def close(self) -> None:
        self.leave()
        await self.real.close()
