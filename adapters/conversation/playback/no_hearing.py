"""What the routes ask of the hearing part, and its stand-in for a conversation with `playback=None`."""

from collections.abc import Iterable
from math import inf
from typing import Protocol

from ...audio import AudioFormat
from ...errors import ArgumentValueError
from ...text.heard import Played


class Spoken(Protocol):
    """An assistant message, as far as playback knows it."""

    id: int
    item: str | None
    interrupted: bool
    is_recording: bool

    @property
    def text(self) -> str: ...
    def word_start(self, seconds: float) -> float | None: ...

    def last_word_start(self) -> float: ...

    def is_ahead_of_text(self, played: Played) -> bool: ...


class NoHearing:
    """Follows nothing: a reply counts as heard when it ends."""

    total = 0
    """The bytes of all the audio so far."""
    given = inf
    """The mark up to which the application has been given it, where that is known."""

    keeps_audio = False
    """Whether unheard audio is kept, so that a paused reply can be given again."""

    def format_known(self, format: AudioFormat) -> None: ...
    def allow_barge_in(self, allowed: bool) -> None: ...
    def promise_audio(self) -> None: ...

    def drop(self, message: Spoken) -> None: ...

    def reply_began(self) -> None: ...
    def audio(self, message: Spoken, data: bytes, format: AudioFormat | None) -> None: ...
    def fill(self, data: bytes, format: AudioFormat | None) -> None: ...
    def play_recording(self, message: Spoken, data: bytes) -> None: ...
    def generated(self, message: Spoken) -> None: ...
    def all_generated(self) -> None: ...
    def next_message(self) -> None: ...
    def messages_ended(self, messages: Iterable[Spoken]) -> None: ...
    def reply_over(self) -> None: ...
    def speech(self, messages: Iterable[Spoken], suspected: bool) -> None: ...
    def interrupt(self, messages: Iterable[Spoken]) -> None: ...
    def server_started(self) -> None: ...
    def server_finished(self, messages: Iterable[Spoken]) -> None: ...
    def server_cleared(self, messages: Iterable[Spoken]) -> None: ...
    def truncated(self, messages: Iterable[Spoken], item: str | None, seconds: float | None) -> None: ...
    def leave_socket(self, messages: Iterable[Spoken]) -> None: ...
    def stop_waiting(self) -> None: ...
    def resume_count(self, mark: int, *, cut: bool) -> None: ...
    def give(self, mark: int | None) -> None: ...
    def pause(self) -> None: ...
    def resume(self) -> None: ...

    def is_following(self) -> bool:
        """Whether only audio that has been played counts as heard."""
        return False

    def call_has_audio(self) -> bool:
        return False

    def lacks_audio(self, message: Spoken) -> bool:
        return False

    def is_stopped(self) -> bool:
        """Whether the reply under way has been interrupted, so that any more of its audio is dropped."""
        return False

    def allows_barge_in(self) -> bool:
        return True

    def has_reply(self) -> bool:
        return False

    def reply_has_audio(self) -> bool:
        return False

    def kept_bytes(self) -> int:
        """Of the audio that is kept, to give it again after a pause."""
        return 0

    def seconds_played(self) -> float:
        """Of the messages that are unfinished."""
        return 0

    def seconds_left(self) -> float:
        return 0

    def last_unheard(self) -> Spoken | None:
        """The present reply's latest message, if that has been neither heard nor cut."""
        return None

    def all_heard(self) -> bool:
        return True

    def awaits_truncation(self) -> bool:
        """Whether the server has yet to say where it cut the audio."""
        return False

    def is_waiting(self) -> bool:
        """Whether all the audio that was given has been played."""
        return True

    def has_heard(self, message: Spoken) -> bool:
        """Whether all that has come of it has been played."""
        return True

    def is_cut(self) -> bool:
        """Whether the rest of the reply under way is being dropped."""
        return False

    def played(self, mark: int) -> None:
        raise ArgumentValueError('played needs a player of your own, and playback="reported" or "auto"')

    def played_of(self, message: Spoken) -> Played | None:
        """How much of an unfinished message has been heard so far, if that is followed."""
        return None
