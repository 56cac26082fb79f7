"""What the error that ended a socket, or kept it from opening, says about the next one."""

import re
from collections.abc import Iterator
from http import HTTPStatus

from ..machines.runtime.declaring import Event
from ..machines.sockets import connection
from .socket import NORMAL
from .transports import REJECTIONS, code_of

_HOPELESS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.PAYMENT_REQUIRED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_EMPTY_ACCOUNT = re.compile(r"insufficient_quota|credits", re.IGNORECASE)
# Gemini accepts the handshake, and then gives its reason with the close.
_HOPELESS_CLOSE = re.compile(
    rf"{_EMPTY_ACCOUNT.pattern}|billing|api.key|permission.denied|not have (permission|access)"
    r"|model.{0,200}not.(found|supported)",
    re.IGNORECASE,
)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is not None:
            yield error
            error = error.__cause__


def _status_of(error: BaseException) -> int | None:
    """The HTTP status of a refused handshake. Each client has its own name for it."""
    for each in _causes(error):
        for holder in (getattr(each, "response", None), each):
            for name in ("status_code", "status"):
                if isinstance(status := getattr(holder, name, None), int) and 400 <= status < 600:
                    return status
    code = code_of(error)
    return code if isinstance(code, int) and 400 <= code < 600 else None


def _has_close_code(error: BaseException) -> bool:
    return isinstance(code := code_of(error), int) and code >= NORMAL


def hopeless(error: BaseException) -> str | None:
    """The cause, if the key, the model or the account is refused."""
    status = _status_of(error)
    if status in _HOPELESS:
        return f"HTTP {status}"
    if status is not None:
        found = _EMPTY_ACCOUNT.search(f"{error} {getattr(getattr(error, 'response', None), 'body', '')}")
        return found and found[0]
    return (
        f"close {code_of(error)}" if _has_close_code(error) and _HOPELESS_CLOSE.search(str(error)) else None
    )


def event_for(error: BaseException, *, opened: bool) -> Event:
    if opened or _has_close_code(error):
        return connection.REFUSED if code_of(error) in REJECTIONS else connection.DROPPED
    if (status := _status_of(error)) is not None:
        busy = status in _BUSY or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    else:
        busy = any(isinstance(each, OSError | EOFError) for each in _causes(error))
    return connection.UNREACHABLE if busy else connection.REFUSED
