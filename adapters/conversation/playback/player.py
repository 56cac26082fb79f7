"""Audio that the application plays: it reports the position, or we take it from the clock."""

from dataclasses import dataclass
from math import inf

from ... import limits
from ...audio import DEFAULT_FORMAT, AudioFormat, bytes_per_second
from ...errors import ArgumentValueError
from ...events import Audio
from ...machines.call import hearing
from ...machines.items import clip
from ...text.heard import Played
from ..context import Context
from ..timers import Timer
from .clip import Clip
from .hearing import Hearing
from .no_hearing import Spoken
from .playback import Playback

# A recording is divided into at most this many chunks.
_MOST_CHUNKS = 2_000


@dataclass(slots=True)
class _Run:
    """Unheard audio up to the mark `end`. Outside a reply it has no clip, and counts for nothing."""

    clip: Clip | None
    end: int
    per_second: int


class Player(Hearing):
    # The hold chart decides when to pause. This field only says that the player is silent already.
    _is_paused = False
    # By the clock, `position` was played at this time.
    _as_of = 0.0
    # By the clock, all the audio so far will have been played at this time.
    _ends = 0.0

    def __init__(self, context: Context, playing: Playback) -> None:
        super().__init__(context, playing)
        self.total = self.position = 0
        self._runs: list[_Run] = []
        self._events = context.events
        self._timers, self._timer = context.timers, Timer(self, hearing.PLAYER_TIMEOUT)
        self.format_known(DEFAULT_FORMAT)
        if context.options.playback == "reported":
            self.fire(hearing.MARK)

    def format_known(self, format: AudioFormat) -> None:
        self._named, self.format = format, self._context.options.audio_format or format
        self._per_second = bytes_per_second(self.format)

    def audio(self, message: Spoken, data: bytes, format: AudioFormat | None) -> None:
        if format and format is not self._named:
            self.format_known(format)
        self.fire(hearing.AUDIO, (message, data))

    def fill(self, data: bytes, format: AudioFormat | None) -> None:
        if format and format is not self._named:
            self.format_known(format)
        self.promise_audio()
        if self.is_in("by_clock") and (self.position < self.given or not self._runs):
            self._play_until_now()
            self._go_on()
        # Silence after a recording would delay all later speech.
        if not any(message.is_recording for message in self.clips):
            self._queue(None, 0, data, self.is_in("by_clock"))

    def _queue(self, grown: Clip | None, message_id: int, data: bytes, by_clock: bool) -> None:
        now, runs, size = self._timers.now, self._runs, len(data)
        self._events.play(Audio(data, total := self.total + size, message_id, self.format), size, now)
        self.total = total
        if by_clock:
            self._ends = ends = (self._ends if self._ends > now else now) + size / self._per_second
            self._events.played_at.append((ends, total))
        if runs and runs[-1].clip is grown:
            runs[-1].end = total
        else:
            runs.append(_Run(grown, total, self._per_second))

    def lacks_audio(self, message: Spoken) -> bool:
        return not (message in self.clips and self.clips[message].size) and self._playing.is_in(
            "server_silent"
        )

    def _has_speech(self) -> bool:
        runs = self._runs
        return bool(runs) and (runs[0].clip is not None or any(run.clip for run in runs))

    def play_recording(self, message: Spoken, data: bytes) -> None:
        is_within_reply = self.has_reply()
        for chunk in self._chunks(data):
            self.fire(hearing.AUDIO, (message, chunk))
        self.end_clip(message)
        if not is_within_reply:
            self.fire(hearing.REPLY_OVER)

    def _chunks(self, data: bytes) -> list[bytes]:
        # Whole samples. A player may report only whole chunks, so they are short, unless that makes too many.
        size = max(self._per_second // 10, len(data) // _MOST_CHUNKS // 2, 1) * 2
        return [data[start : start + size] for start in range(0, len(data), size)]

    def pause(self) -> None:
        self._stop_audio()
        self._is_paused = True

    def resume(self) -> None:
        if not self._is_paused:
            return
        self._is_paused, self._as_of = False, self._timers.now
        for each in self._uncut():
            each.rewind()
            for chunk in self._chunks(bytes(each.audio[each.played :])):
                self._queue(each, each.message.id, chunk, self.is_in("by_clock"))
        self._go_on()

    def resume_count(self, mark: int, *, cut: bool) -> None:
        self.total = self.position = mark
        if cut:
            self._stop_audio()

    def is_waiting(self) -> bool:
        return not self.position < self.given < inf

    def give(self, mark: int | None) -> None:
        if self.is_in("by_clock"):
            self._play_until_now()
        self.given = inf if mark is None else max(mark, self.position)
        self._go_on()

    def played(self, mark: int) -> None:
        if self._context.options.playback == "realtime":
            super().played(mark)
        if mark > self.total:
            raise ArgumentValueError(f"mark {mark} is past the end of the audio so far, {self.total}")
        self.promise_audio()
        self.fire(hearing.MARK)
        # Twilio returns every pending mark after a `clear`.
        if mark > self.position:
            self._advance(mark)
            self._go_on()

    def _advance(self, mark: int) -> None:
        while self.position < mark:
            run = self._runs[0]
            reached = min(mark, run.end)
            if run.clip:
                run.clip.played += reached - self.position
            self.position = reached
            if reached == run.end:
                del self._runs[0]
                if run.clip and self._is_drained(run.clip):
                    run.clip.fire(clip.DRAINED)

    def _go_on(self) -> None:
        if self._has_speech():
            self._start_timer()
        elif not self._is_paused:
            self._timer.stop()
            self.fire(hearing.DRAINED)

    def _start_timer(self) -> None:
        if self.is_in("by_clock") and self.position < self.given:
            self._timers.start_at(self._timer, self._first_run_ends())
        else:
            self._timers.start(self._timer, self._context.options.stall_timeout)

    def _is_drained(self, ended: Clip) -> bool:
        return ended.played == ended.size

    def _cut(self, cut: Clip) -> None:
        cut.cut()

    def _stop_audio(self) -> None:
        if self.is_in("by_clock"):
            self._play_part()
        self._timer.stop()
        self._runs.clear()
        self.position, self.given, self._ends = self.total, max(self.given, self.total), 0
        if not self._is_paused:
            self._events.stop_audio(self.total)

    def kept_bytes(self) -> int:
        return sum(len(each.audio) for each in self.clips.values())

    # The clock.

    def _next_stop(self) -> int:
        """The end of the first run, or of as much of it as the application has."""
        end = self._runs[0].end
        return end if end <= self.given else int(self.given)

    def _first_run_ends(self) -> float:
        return self._as_of + (self._next_stop() - self.position) / self._runs[0].per_second

    def _play_until_now(self) -> None:
        now = self._timers.now
        while self._runs and self.position < self.given:
            if (ends := self._first_run_ends()) > now:
                return
            self._as_of = ends
            self._advance(self._next_stop())
        self._as_of = now

    def _play_part(self) -> None:
        self._play_until_now()
        if self._runs:
            run = self._runs[0]
            size = min(
                int((self._timers.now - self._as_of) * run.per_second),
                self._next_stop() - self.position - 1,
            )
            if size > 0:
                self._as_of += size / run.per_second
                self._advance(self.position + size)

    def _played_of(self, message: Spoken) -> Played:
        """This must change nothing, so it works out the position without playing up to it."""
        played, elapsed = super()._played_of(message), max(self._timers.now - self._as_of, 0)
        position = self.position
        for run in self._runs if self.is_in("by_clock") else ():
            seconds = min(max(min(run.end, self.given) - position, 0) / run.per_second, elapsed)
            position, elapsed = run.end, elapsed - seconds
            if run.clip and run.clip.message is message:
                played = played._replace(seconds=played.seconds + seconds)
        return played

    # Actions.

    def pass_on(self, audio: tuple[Spoken, bytes]) -> None:
        message, data = audio
        runs, timer, by_clock = self._runs, self._timer, self.is_in("by_clock")
        if self.keeps_audio and self.kept_bytes() + len(data) > limits.HELD_BYTES:
            raise limits.exceeded(limits.HELD_BYTES, "bytes of audio that are kept to resume from")
        # Nearly every chunk comes while earlier audio is playing, and then the clock need not be read.
        is_playing = self._timers.now < timer.due < inf and self.position < self.given
        if by_clock and not is_playing and (self.position < self.given or not runs):
            self._play_until_now()
        grown = self.clips.get(message) or self._clip(message)
        self._queue(grown, message.id, data, by_clock)
        grown.size += len(data)
        grown.per_second = self._per_second
        if self.keeps_audio:
            grown.audio += data
        if by_clock and is_playing:
            if self.given == inf:
                first = runs[0]
                timer.due = self._as_of + (first.end - self.position) / first.per_second
        elif timer.due == inf or (by_clock and self.position < self.given):
            self._start_timer()

    def catch_up(self, _: None) -> None:
        # The application has stopped reading the audio.
        if self.position >= self.given:
            self.tell("AudioUnread")
        self._play_until_now()
        self._go_on()

    def await_marks(self, _: None) -> None:
        if self._has_speech():
            self._start_timer()

    def give_up_on_marks(self, _: None) -> None:
        self.tell("AudioUnread")
        if self._context.options.playback == "auto":
            self._as_of = self._timers.now
            self.fire(hearing.MARKS_STOPPED)
