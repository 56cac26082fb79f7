"""Opens and closes the streams that the application's functions return."""

import inspect
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any


async def awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


@asynccontextmanager
async def opened(returned: Any) -> AsyncIterator[AsyncIterator[Any]]:
    """A generator closes with `aclose`, and the stream of OpenAI's SDK with `close`."""
    stream = await awaited(returned)
    iterator = aiter(stream)
    try:
        yield iterator
    finally:
        for each in (iterator,) if iterator is stream else (iterator, stream):
            if close := getattr(each, "aclose", None) or getattr(each, "close", None):
                await awaited(close())
