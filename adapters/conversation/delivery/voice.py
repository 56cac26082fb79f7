"""Picks the events of the voice chart."""

from ...machines import voice
from ...text.words import has_words
from ..context import Context, Timed


class Voice(Timed, chart=voice.VoiceChart):
    timeout = voice.VOICE_TIMEOUT

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.options.reply_timeout)

    def text_came(self, text: str, *, needs_audio: bool) -> None:
        if text.strip():
            self.fire(voice.WORDS if needs_audio and has_words(text) else voice.TEXT)

    def tool_called(self) -> None:
        self.fire(voice.TOOL_CALL)

    def audio_came(self) -> None:
        self.fire(voice.AUDIO)

    def reply_over(self) -> None:
        self.fire(voice.REPLY_OVER)

    def is_lacking(self) -> bool:
        return self.is_in("nothing") or self.is_in("unvoiced")

    def has_begun(self, *, text_counts: bool) -> bool:
        """Whether the caller may be hearing the reply. If no audio is followed, its `text_counts`."""
        return self.is_in("voiced") or (self.is_in("soundless") and text_counts)
