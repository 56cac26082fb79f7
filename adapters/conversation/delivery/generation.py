"""Ends a reply whose end does not come, as the generation chart directs."""

from math import inf

from ...audio import DEFAULT_FORMAT, bytes_per_second
from ...machines import generation
from ...machines.runtime.machine import Machine
from ..context import Context
from ..signals import EndMissing
from ..timers import Timer


class Generation(Machine, chart=generation.GenerationChart):
    def __init__(self, context: Context, patience: float) -> None:
        super().__init__()
        self._context, self._timers, self._patience = context, context.timers, patience
        self._timer = Timer(self, generation.END_TIMEOUT)
        self._audio_ends = -inf
        self.new_audio = 0
        """Bytes that `_audio_ends` does not count yet, so that a chunk costs one addition."""

    @property
    def is_whole(self) -> bool:
        return self.is_in("generated") and not self.new_audio

    @property
    def audio_ends(self) -> float:
        format = self._context.options.audio_format or DEFAULT_FORMAT
        return self._audio_ends + self.new_audio / bytes_per_second(format)

    def _count_audio(self) -> None:
        self._audio_ends, self.new_audio = self.audio_ends, 0

    def speaks(self) -> None:
        self._audio_ends = max(self._audio_ends, self._timers.now)

    def goes_on(self) -> None:
        self._count_audio()
        self.fire(generation.GOES_ON)

    def reply_over(self) -> None:
        self._audio_ends, self.new_audio = -inf, 0
        self.fire(generation.REPLY_OVER)

    def has_played(self, *, lately: bool = True) -> bool:
        """Unless `lately` will do, a transcript that trails the turn must also have had time to come."""
        if not self.is_in("generated") or self._patience == inf:
            return False
        self._count_audio()
        return self._timers.now >= self._audio_ends + (0 if lately else self._patience / 10)

    def user_finished(self) -> None:
        if self.is_in("generated") and self._patience < inf:
            self.fire(generation.PLAYED_OUT if self.has_played() else generation.SPOKEN_OVER)

    # Actions.

    def start_timer(self, least: float | None) -> None:
        """`least` is how long it lasts if no audio has come."""
        if not self.new_audio:
            self._audio_ends += least or 0
        self._count_audio()
        self.speaks()
        self._timers.start_at(self._timer, self._audio_ends + self._patience)

    def end_with_audio(self, _: None) -> None:
        self._timers.start_at(self._timer, self._audio_ends)

    def check_audio(self, _: None) -> None:
        self.fire(generation.PLAYED_OUT if self.has_played() else generation.GENERATION_OVER)

    def stop_timer(self, _: None) -> None:
        self._timer.stop()

    def end_reply(self, _: None) -> None:
        self._context.signals.append(EndMissing())
