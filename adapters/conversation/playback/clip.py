"""One message's audio: its size and how much was played. The audio itself is kept only to resume from."""

from ...machines.items import clip
from ...text.heard import Played
from ...text.words import has_words
from ..context import Context, Timed
from .no_hearing import Spoken

# A cut in these last seconds is harmless: a reply ends in silence, and callers answer on its last syllable.
_NEARLY_OVER = 0.5
_TRUNCATION_WAIT = _LONGEST_REWIND = 1


class Clip(Timed, chart=clip.ClipChart):
    """`size` and `played` are in bytes. Where the server plays, the size is unknown and `played` is in ms."""

    timeout, seconds = clip.TRUNCATION_TIMEOUT, _TRUNCATION_WAIT

    def __init__(self, context: Context, message: Spoken, unfinished: dict[Spoken, "Clip"]) -> None:
        super().__init__(context)
        self._unfinished = unfinished
        self.message, self.item = message, message.item
        self.size = self.played = 0
        self.per_second = 1000
        self.audio = bytearray()
        unfinished[message] = self

    def cut(self) -> None:
        left, so_far, text = self.size - self.played, self._played(by_share=False), self.message.text
        at_end = 0 <= left < self.played and left <= _NEARLY_OVER * self.per_second
        has_last_word_begun = self.message.last_word_start() <= so_far.seconds or not left
        needs_no_audio = not self.size and text and not has_words(text)
        if self.is_in("arriving") and self.played and self.message.is_ahead_of_text(so_far):
            self.fire(clip.CUT_PAST_TEXT)
        else:
            self.fire(clip.CUT_AT_END if (at_end and has_last_word_begun) or needs_no_audio else clip.CUT)

    def is_mistimed(self) -> bool:
        """Whether its words' times run so far past its audio that the audio's format must be wrong."""
        return bool(self.size) and self.message.last_word_start() > 1.25 * self.size / self.per_second + 0.5

    def rewind(self) -> None:
        """Go back to the start of the word that was playing, if that is near; or else to a whole sample."""
        seconds = self.played / self.per_second
        start = self.message.word_start(seconds)
        if start is not None and seconds - start < _LONGEST_REWIND and self.played < self.size:
            self.played = min(round(start * self.per_second), self.played)
        self.played -= self.played % 2 * (self.played < self.size)

    def so_far(self) -> Played:
        return self._played(by_share=self.would(clip.CUT, "cut_by_share"))

    def _played(self, *, by_share: bool) -> Played:
        length = self.size / self.per_second if by_share and self.size else None
        return Played(self.played / self.per_second, length)

    def _finish(self) -> None:
        self._timer.stop()
        del self._unfinished[self.message]

    # Actions.

    def report_heard(self, _: None) -> None:
        self._finish()
        self.tell("MessageHeard", self.message)

    def cut_by_share(self, _: None) -> None:
        self._finish()
        self.tell("MessageUnheard", self.message, self._played(by_share=True))

    def cut_by_rate(self, _: None) -> None:
        self._finish()
        self.tell("MessageUnheard", self.message, self._played(by_share=False))

    def shorten(self, _: None) -> None:
        if self.size:
            self.tell("MessageShortened", self.message, Played(self.size / self.per_second, None))

    def truncate(self, _: None) -> None:
        # Rounded down: a server refuses a time past the item's audio (openclaw/openclaw#125502).
        # With no audio, the whole item is deleted.
        if self.item is not None:
            self.tell("TruncateDue", self.item, self.played * 1000 // self.per_second if self.size else None)
