"""What an application gives a `Pipeline`."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from .. import checks


class Word(NamedTuple):
    """When a word is spoken, in seconds from the start of its sentence's audio."""

    text: str
    start: float
    end: float


class Blocked(Exception):
    """A `check` raises this to end the reply. The words in `say` are spoken in place of the rest."""

    def __init__(self, say: str = "") -> None:
        checks.text("say", say)
        super().__init__(say)
        self.say = say


@dataclass(frozen=True)
class Pipeline:
    """Three functions of yours, to give to `attach` as a cascade's connection. It holds no model and no call.

    Args:
        listen: Takes an async iterator of the microphone's bytes, and yields the cascade's `user_started`,
            `user_stopped` and `user_text` events.
        think: Takes the prompt, and yields text or Chat Completions chunks. It may also be a coroutine that
            returns such a stream.
        speak: Takes one sentence, and yields its audio as bytes, and optionally each `Word`.
        check: Takes each sentence of the model's, and returns the sentence to speak or raises `Blocked`.
    """

    listen: Callable[[AsyncIterator[bytes]], AsyncIterable[dict[str, Any]]]
    think: Callable[[list[Any]], AsyncIterable[Any] | Awaitable[AsyncIterable[Any]]]
    speak: Callable[[str], AsyncIterable[bytes | Word]]
    _: KW_ONLY
    check: Callable[[str], str | Awaitable[str]] | None = None

    def __post_init__(self) -> None:
        for name, function in vars(self).items():
            if not (callable(function) or (name == "check" and function is None)):
                raise checks.wrong_type(name, "callable", function)
