"""Google ADK's `run_live`. ADK has no hook for raw events, so a model's `connect()` is wrapped in a block."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, FallbackModel, Gemini, LLMRegistry
from google.adk.models.gemini_llm_connection import GeminiLlmConnection
from google.adk.models.llm_request import LlmRequest

from ..errors import ArgumentValueError
from ..provider import Frame
from .adk_session import SessionHost, WatchedSession


class _Scope(NamedTuple):
    host: "AdkHost"
    opener: asyncio.Task[Any] | None = None
    """The task that has the call's session open. The tasks that it starts run tools, and not the call."""


# Calls share their agents, so the block that `run_live` runs in says which call a session belongs to.
_SCOPE: ContextVar[_Scope | None] = ContextVar("turnkeeper host", default=None)

_lock = threading.Lock()
_blocks: Counter[type[BaseLlm]] = Counter()
_originals: dict[type[BaseLlm], Callable[..., Any]] = {}


class AdkHost(SessionHost):
    provider = "gemini"

    def __init__(self, host: Any) -> None:
        super().__init__(host)
        kinds = {kind for model in _live_models(getattr(host, "agent", host)) for kind in _kinds(model)}
        # A model that keeps the `connect` of `BaseLlm` cannot go live, so it is no part of a call.
        kinds = {kind for kind in kinds if kind.connect is not BaseLlm.connect}
        if others := sorted(kind.__name__ for kind in kinds if not issubclass(kind, Gemini)):
            raise ArgumentValueError(f"beside follows only Gemini Live, and an agent uses {others[0]}")
        if not kinds:
            raise ArgumentValueError("host has no agent whose live model is a Gemini")
        self._kinds: set[Any] = {
            next(each for each in kind.__mro__ if "connect" in vars(each)) for kind in kinds | {Gemini}
        }

    def start(self) -> None:
        self._outer = _SCOPE.get()
        _SCOPE.set(_Scope(self))
        with _lock:
            for kind in self._kinds:
                _blocks[kind] += 1
                if _blocks[kind] == 1:
                    _originals[kind] = kind.connect
                    kind.connect = _watching(kind.connect)

    def stop(self) -> None:
        self.session = None
        _SCOPE.set(self._outer)
        with _lock:
            for kind in self._kinds:
                _blocks[kind] -= 1
                if not _blocks[kind]:
                    kind.connect = _originals.pop(kind)

    async def send_by_host(self, frame: Frame) -> None:
        if self.session is None:
            raise ConnectionError
        await self.session.send_ours(frame)


def _live_models(node: Any) -> Iterator[BaseLlm]:
    """Yields the live model of each agent under this agent or `Workflow`."""
    if isinstance(node, LlmAgent):
        yield node.canonical_live_model
    graph = getattr(node, "graph", None)
    for child in graph.nodes if graph else getattr(node, "sub_agents", ()):
        yield from _live_models(child)


def _kinds(model: BaseLlm | str) -> list[type[BaseLlm]]:
    if isinstance(model, FallbackModel):
        return [kind for each in model.models for kind in _kinds(each)]
    return [LLMRegistry.resolve(model) if isinstance(model, str) else type(model)]


def _host_of_this_task() -> AdkHost | None:
    """Returns None for a session of some other call, such as one that a tool has placed."""
    scope = _SCOPE.get()
    if scope is None or not scope.host.link.is_in("reading"):
        return None
    if scope.opener is asyncio.current_task() or not (scope.opener or scope.host.session):
        return scope.host
    # The other call may reconnect while ours is between two sockets, so its task is marked for good.
    _SCOPE.set(None)
    return None


def _watching(connect: Callable[..., Any]) -> Callable[..., Any]:
    @asynccontextmanager
    async def connect_and_watch(model: BaseLlm, llm_request: LlmRequest) -> AsyncIterator[Any]:
        async with connect(model, llm_request) as connection:
            host, outer = _host_of_this_task(), _SCOPE.get()
            if host and not isinstance(connection, GeminiLlmConnection):
                host.fail(f"beside cannot follow the connection that {type(model).__name__}.connect makes")
                host = None
            # ADK keeps the raw session under a private name. A subclass's `super().connect` has wrapped it.
            if host is None or isinstance(connection._gemini_session, WatchedSession):
                yield connection
                return
            host.session = session = WatchedSession(host, connection._gemini_session, llm_request)
            connection._gemini_session = session
            _SCOPE.set(_Scope(host, asyncio.current_task()))
            try:
                yield connection
            finally:
                _SCOPE.set(outer)
                session.leave()

    return connect_and_watch
