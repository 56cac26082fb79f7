"""Runs a `Conversation` on a connection: the receive loop, the timers and the sending."""

from collections.abc import AsyncIterable, AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar, overload

from .. import checks
from ..audio import ENCODINGS, Encoding
from ..conversation.conversation import Conversation, Event, core_of
from ..errors import TurnkeeperError
from ..events import Audio
from ..pipeline.parts import Pipeline
from .link import Link
from .running import RunningCall
from .sockets import Connection, Keeper, OneSocket
from .transports import socket_for

if TYPE_CHECKING:
    import typing_extensions

    E = typing_extensions.TypeVar("E", covariant=True, default=object)
else:
    E = TypeVar("E", covariant=True)


class _Session(Protocol[E]):
    """Gemini's."""

    def receive(self) -> AsyncIterator[E]: ...


class _PlainSocket(Protocol):
    def ping(self) -> object: ...


_Opens = Callable[[str | None], AbstractAsyncContextManager[E]]


def _check(conversation: object, grace: object, keep_open: object) -> None:
    if not isinstance(conversation, Conversation):
        raise checks.wrong_type("conversation", "a Conversation", conversation)
    checks.seconds("grace", grace)
    checks.flag("keep_open", keep_open)


@overload
def attach(
    conversation: Conversation,
    connection: _PlainSocket | Pipeline,
    *,
    grace: float = 2,
    keep_open: bool = False,
    restore: bool = False,
) -> "Attachment[dict[str, Any]]": ...
@overload
def attach(
    conversation: Conversation,
    connection: _Session[E] | AsyncIterable[E],
    *,
    grace: float = 2,
    keep_open: bool = False,
    restore: bool = False,
) -> "Attachment[E]": ...
@overload
def attach(
    conversation: Conversation,
    connection: object,
    *,
    grace: float = 2,
    keep_open: bool = False,
    restore: bool = False,
) -> "Attachment[object]": ...
def attach(
    conversation: Conversation,
    connection: object,
    *,
    grace: float = 2,
    keep_open: bool = False,
    restore: bool = False,
) -> "Attachment[Any]":
    """Run a conversation on one open connection: `async with attach(...) as call: async for event in call:`.

    Args:
        connection: Of `google-genai`, `openai`, Voice Live, `websockets` or `aiohttp`; or a `Pipeline`
            or a `Transport`.
        grace: Seconds that leaving the block waits for unsent frames and open slots, before it closes
            the conversation. Events that you have not read by then are left in `conversation.events()`.
        keep_open: Leave the conversation open, for another socket.
        restore: The session knows nothing, so it is first given the call so far.

    Raises:
        ConnectionLostError: From the block, if the socket drops. The conversation stays open.
    """
    _check(conversation, grace, keep_open)
    checks.flag("restore", restore)
    keeper = OneSocket(socket_for(core_of(conversation).provider, connection), connection)
    return Attachment(
        Link(conversation, keeper.keep, grace, keep_open), keeper, connected=True, restore=restore
    )


@overload
def stay_attached(
    conversation: Conversation,
    connect: _Opens[_PlainSocket],
    *,
    grace: float = 2,
    keep_open: bool = False,
    max_failures: int = 6,
    handle: str | None = None,
) -> "Attachment[dict[str, Any]]": ...
@overload
def stay_attached(
    conversation: Conversation,
    connect: _Opens[_Session[E] | AsyncIterable[E]],
    *,
    grace: float = 2,
    keep_open: bool = False,
    max_failures: int = 6,
    handle: str | None = None,
) -> "Attachment[E]": ...
@overload
def stay_attached(
    conversation: Conversation,
    connect: _Opens[object],
    *,
    grace: float = 2,
    keep_open: bool = False,
    max_failures: int = 6,
    handle: str | None = None,
) -> "Attachment[object]": ...
def stay_attached(
    conversation: Conversation,
    connect: _Opens[object],
    *,
    grace: float = 2,
    keep_open: bool = False,
    max_failures: int = 6,
    handle: str | None = None,
) -> "Attachment[Any]":
    """Like `attach`, but it opens the sockets itself, and its iteration spans them.

    It reconnects after a drop, a session's limit or Gemini's `goAway`. A new session is given the call so
    far, or what its handle does not cover, and a question that the drop cut off is answered.

    Args:
        connect: Takes Gemini's latest resumption handle, or None, and returns an async context manager
            that yields a configured connection.
        max_failures: Sockets in a row that fail before a reply ends whole on them, or they last 10 seconds.
        handle: To begin with, from an earlier `call.handle`. It is taken to cover the history.

    Raises:
        ConnectionLostError: After that many failures, or at once if the key, the model or the account
            is refused. The conversation stays open.
    """
    _check(conversation, grace, keep_open)
    checks.function("connect", connect)
    checks.integer("max_failures", max_failures, minimum=1)
    if handle is not None:
        checks.words("handle", handle)
    keeper = Connection(connect, max_failures, handle)
    return Attachment(
        Link(conversation, keeper.keep, grace, keep_open), keeper, connected=False, restore=False
    )


class Attachment(RunningCall, Generic[E]):
    """Yields each of the provider's events, followed by the events that it caused in the conversation."""

    def __init__(self, link: Link, keeper: Keeper, *, connected: bool, restore: bool) -> None:
        super().__init__(link)
        self._inbox, self._keeper = link.inbox, keeper
        self._enter = partial(link.enter, connected=connected, restore=restore)
        self.turn_id = link.conversation.turn_id
        """The conversation's `turn_id` as of the event last yielded; the receive loop may be ahead of you."""

    @property
    def connection(self) -> Any:
        """The object that `connect` yielded, or that `attach` was given. None between sockets."""
        return self._keeper.opened if self._link.is_online() else None

    @property
    def handle(self) -> str | None:
        """The latest resumption handle. It is a secret, so no log or snapshot has it."""
        return self._keeper.handle

    def renew(self, connect: _Opens[object] | None = None, *, now: bool = False) -> None:
        """Move to a fresh session once all is said and heard. What is given from now on goes only there.

        Args:
            connect: For that session and all later ones, as for a hand-off.
            now: Do not wait, as when the session has gone dead.
        """
        checks.function("connect", connect, optional=True)
        checks.flag("now", now)
        if self._link.is_in("new"):
            raise TurnkeeperError("call renew inside the 'async with' block")
        if self._link.is_in("reading") and not self._conversation.closed:
            self._keeper.renew(self._link, connect, now)

    async def send_audio(
        self, data: bytes, *, sample_rate: int = 16_000, encoding: Encoding | None = None
    ) -> None:
        """Send microphone audio to whichever socket is current. Between two, the last few seconds are kept.

        Args:
            data: In the session's input format.
            sample_rate: For Gemini, which takes PCM16 at any rate.
            encoding: The microphone's, if it is not the session's or the voice's. Muting sends its silence.
        """
        data = checks.audio("data", data)
        if type(sample_rate) is not int or sample_rate < 1:
            checks.integer("sample_rate", sample_rate, minimum=1)
        if encoding is not None:
            checks.one_of("encoding", encoding, ENCODINGS)
        if data:
            await self._link.send_audio(self._link.core.unless_muted(data, encoding), sample_rate)

    async def __aenter__(self) -> Self:
        link = self._link
        self._enter()
        try:
            await link.until(lambda: link.is_online() or link.line is not None or not link.is_in("open"))
            if link.line is None:
                link.raise_failure()
        except BaseException:
            await link.leave()
            raise
        return self

    def __aiter__(self) -> Self:
        self._link.read_by_this_task()
        return self

    async def __anext__(self) -> Event | E:
        while not self._inbox:
            link = self._link
            if link.is_in("new"):
                raise TurnkeeperError("use attach() in an 'async with' block")
            if not link.is_in("open") or self._conversation.closed:
                link.raise_failure()
                raise StopAsyncIteration
            await link.changed.wait()
        entry = self._inbox.popleft()
        event: Event | E = entry[0]
        self.turn_id = entry[2]
        if type(event) is Audio:
            self._link.given(event.mark)
        return event

    async def __aexit__(self, error: type[BaseException] | None, *_: object) -> None:
        await self._link.leave()
        if error is None:
            self._link.raise_failure()
