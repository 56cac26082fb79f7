"""Ends a reply whose end or whose voice does not come, as the reply_progress chart directs."""

from collections.abc import Sequence
from math import inf
from typing import Any

from ...audio import DEFAULT_FORMAT, bytes_per_second
from ...machines.call import reply_progress
from ...text.pace import seconds_to_say
from ...text.words import has_words
from ..context import Context, Part
from ..timers import Timer


class ReplyProgress(Part, chart=reply_progress.ReplyProgressChart):
    _counted_seconds = 0.0

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._timers = context.timers
        self._patience = context.options.reply_timeout if context.traits.loses_ends else inf
        self._timer = Timer(self, reply_progress.END_TIMEOUT)
        self._voice_timer = Timer(self, reply_progress.VOICE_TIMEOUT)
        self._audio_ends = -inf
        self.new_audio = 0
        """Bytes that `_audio_ends` does not count yet, so that a chunk costs one addition."""

    def count_audio(self, chunk: bytes | str) -> None:
        """A chunk that is text is still in base64."""
        self.new_audio += len(chunk) if type(chunk) is bytes else len(chunk) * 3 // 4

    def is_whole(self) -> bool:
        return self.is_in("generated") and not self.new_audio

    def _new_seconds(self) -> float:
        return self.new_audio / bytes_per_second(self._context.options.audio_format or DEFAULT_FORMAT)

    @property
    def audio_ends(self) -> float:
        return self._audio_ends + self._new_seconds()

    @property
    def audio_so_far(self) -> float:
        """The seconds of audio in the whole call. They are counted only where a reply's end may be lost."""
        return self._counted_seconds + self._new_seconds()

    def all_come(self, messages: Sequence[Any]) -> None:
        timed_by_text = self._patience < inf and not self.new_audio and messages
        text = messages[0].text if timed_by_text else ""
        self.fire(reply_progress.GENERATION_OVER, seconds_to_say(text, self._context.options.speech_rate))

    def _count_audio(self) -> None:
        self._audio_ends, self._counted_seconds, self.new_audio = self.audio_ends, self.audio_so_far, 0

    def speaks(self) -> None:
        self._audio_ends = max(self._audio_ends, self._timers.now)

    def goes_on(self) -> None:
        self._count_audio()
        self.fire(reply_progress.GOES_ON)

    def reply_over(self) -> None:
        self._count_audio()
        self._audio_ends = -inf
        self.fire(reply_progress.REPLY_OVER)

    def has_played(self, *, late_text: bool = False) -> bool:
        """Whether the reply has all come, and its audio would have played by now.

        With `late_text`, a little more time must have passed. The user's transcript can trail the reply to
        it, so text just after the audio may still belong to that turn, and not begin the next.
        """
        if not self.is_in("generated") or self._patience == inf:
            return False
        self._count_audio()
        return self._timers.now >= self._audio_ends + (self._patience / 10 if late_text else 0)

    def end_if_played(self, *, late_text: bool = False) -> None:
        if self.has_played(late_text=late_text):
            self.fire(reply_progress.PLAYED_OUT)

    def user_finished(self) -> None:
        if self.is_in("generated") and self._patience < inf:
            self.fire(reply_progress.PLAYED_OUT if self.has_played() else reply_progress.SPOKEN_OVER)

    def text_came(self, text: str, *, needs_audio: bool) -> None:
        if text.strip():
            self.fire(reply_progress.WORDS if needs_audio and has_words(text) else reply_progress.TEXT)

    def lacks_output(self) -> bool:
        """Whether a stateless model's reply has given nothing, or words without audio."""
        return self.is_in("nothing") or self.is_in("unvoiced")

    def has_begun(self, *, text_counts: bool) -> bool:
        """Whether the caller may be hearing the reply. If no audio is followed, its `text_counts`."""
        return self.is_in("voiced") or (self.is_in("soundless") and text_counts)

    # Actions.

    def await_voice(self, _: None) -> None:
        self._timers.start(self._voice_timer, self._context.options.reply_timeout)

    def end_wait(self, _: None) -> None:
        self._voice_timer.stop()

    def start_timer(self, least: float | None) -> None:
        """`least` is how long the reply's text takes to say, which counts if no audio has come."""
        if not self.new_audio:
            self._audio_ends += least or 0
        self._count_audio()
        self.speaks()
        self._timers.start_at(self._timer, self._audio_ends + self._patience)

    def end_with_audio(self, _: None) -> None:
        self._timers.start_at(self._timer, self._audio_ends)

    def check_audio(self, _: None) -> None:
        self.fire(reply_progress.PLAYED_OUT if self.has_played() else reply_progress.GENERATION_OVER)

    def stop_timer(self, _: None) -> None:
        self._timer.stop()
