"""`beside`: keeps the history as heard, and tells results, inside an application on another framework."""

import asyncio
import inspect
from collections.abc import Callable
from typing import NoReturn, Self

from .. import checks
from ..aio.link import Link
from ..aio.running import RunningCall
from ..aio.sockets import OneSocket
from ..conversation.conversation import NO_RECORDINGS, Conversation, Event, core_of
from ..errors import ArgumentValueError, TurnkeeperError
from .host import NO_XAI, Host, logger

OnEvent = Callable[[Event], object]


def _host_for(given: object) -> Host:
    classes = {f"{each.__module__.partition('.')[0]}.{each.__name__}" for each in type(given).__mro__}
    if "agents.RealtimeSession" in classes:
        from .agents import AgentsHost

        return AgentsHost(given)
    if not classes.isdisjoint({"google.Runner", "google.BaseNode"}):
        from .adk import AdkHost

        return AdkHost(given)
    raise checks.wrong_type("host", "the Agents SDK's RealtimeSession, or ADK's Runner or agent", given)


def beside(conversation: Conversation, host: object, on_event: OnEvent | None = None) -> "Beside":
    """Run a conversation beside a framework: `async with beside(conversation, host) as call:`.

    The host keeps its socket, tools, hand-offs, truncation, retries and player. Leaving the block closes the
    conversation.

    Args:
        host: The OpenAI Agents SDK's `RealtimeSession`: enter the block before or straight after it, unless
            the conversation has an `audio_format`.
            Or Google ADK's `Runner`: call `run_live` inside the block.
        on_event: Is given each of the conversation's events. It may be async. An error in it is logged.
    """
    if not isinstance(conversation, Conversation):
        raise checks.wrong_type("conversation", "a Conversation", conversation)
    if not (on_event is None or callable(on_event)):
        raise checks.wrong_type("on_event", "callable", on_event)
    core, found = core_of(conversation), _host_for(host)
    if core.provider.name != found.provider:
        why = f": {NO_XAI}" if (core.provider.name, found.provider) == ("xai", "openai") else ""
        raise ArgumentValueError(f"this host needs Conversation({found.provider!r}){why}")
    if core.options.playback is None:
        raise ArgumentValueError(
            "beside cannot take playback=None: a result would count as delivered unheard"
        )
    return Beside(conversation, found, on_event)


class Beside(RunningCall):
    def __init__(self, conversation: Conversation, host: Host, on_event: OnEvent | None) -> None:
        host.link = Link(conversation, OneSocket(host, host).keep, grace=0, keep_open=False)
        super().__init__(host.link)
        self._host, self._on_event = host, on_event

    def renew(self, *_: object, **__: object) -> NoReturn:
        raise TurnkeeperError("renew cannot be used beside a host, which keeps the socket")

    def __aiter__(self) -> NoReturn:
        raise TurnkeeperError("iterate over the host, as before; the conversation's events go to on_event")

    async def _give(self, event: Event) -> None:
        try:
            if self._on_event and inspect.isawaitable(result := self._on_event(event)):
                await result
        except asyncio.CancelledError:
            # `on_event` may await a task that is cancelled, and that must not stop all later events.
            if (task := asyncio.current_task()) is None or task.cancelling():
                raise
            logger.exception("on_event failed")
        except Exception:
            # A fault of ours must not end the host's call.
            logger.exception("on_event failed")

    async def _pass_events_on(self) -> None:
        link = self._link
        while link.is_in("reading"):
            if not link.inbox:
                await link.changed.wait()
            elif (entry := link.inbox.popleft())[1]:
                await self._give(entry[0])

    async def __aenter__(self) -> Self:
        core = self._link.core
        if any(each.notice.audio is not None for each in core.delivery.unfinished.values()):
            raise ArgumentValueError(NO_RECORDINGS)
        self._link.enter(connected=False, restore=False)
        core.set_host()
        if core.router.gives_audio:
            # The host plays the audio, whether or not `on_event` has had it.
            core.given(None)
        self._host.start()
        self._passing_on = asyncio.create_task(self._pass_events_on(), name="turnkeeper events")
        return self

    async def __aexit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._host.stop()
        self._host.socket_gone()
        try:
            await self._link.leave()
            self._conversation.close()
            if error is None:
                await self._passing_on
            for event in self._conversation.events():
                await self._give(event)
        finally:
            self._passing_on.cancel()
        if error is None:
            self._link.raise_failure()
