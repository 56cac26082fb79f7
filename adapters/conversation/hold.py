"""Keeps a held reply's output, and weighs the speech that holds it, as the hold chart directs."""

from math import inf

from .. import limits
from ..machines import hold
from ..machines.runtime.declaring import Event
from ..provider import ReplyAudio, ReplyEnded, ReplyText, Signal, ToolCalled
from ..text.resumed import after_repeat
from ..text.words import Backchannels, says_the_same, words_of
from .context import Context, Part
from .history.history import History
from .history.slots import Utterance
from .timers import Timer

_LONGEST_SOUND = 5  # seconds, after which speech is a barge-in without any words
_MOST_PAUSES = 3  # or a noisy line would never hear the reply
_SIGNAL_BYTES = 200  # that each kept signal counts for, besides its text or audio


class Hold(Part, chart=hold.HoldChart):
    def __init__(self, context: Context, history: History) -> None:
        super().__init__(context)
        self._history, self._timers, self._options = history, context.timers, context.options
        self._backchannels = Backchannels(context.options.backchannels)
        self._sound_timer, self._wait_timer = Timer(self, hold.SOUND_TIMEOUT), Timer(self, hold.WAIT_OVER)
        self._wait_ends = -inf  # blank speech never brings this forward
        self._waits_for_earlier_stop = False
        self._stopped_at = self._timers.now
        self.kept: list[Signal] = []
        self._kept_bytes = self._kept_characters = self.pauses = 0
        self._speech: dict[Utterance, str] = {}
        """The utterances to weigh, each with the text of it that the reply's prompt had."""
        self.preview = ""
        history.is_waiting, history.is_aside = self.is_waiting, self.is_aside

    # The reply.

    def has_its_end(self) -> bool:
        return bool(self.kept) and type(self.kept[-1]) is ReplyEnded

    def take_kept(self) -> list[Signal]:
        kept, self.kept, self._kept_bytes, self._kept_characters = self.kept, [], 0, 0
        return kept

    def may_pause(self) -> bool:
        return self.pauses < _MOST_PAUSES

    def requested(self) -> None:
        """A prompt has been made, so all that has been said is part of the question."""
        self.fire(hold.DECIDED)
        self.pauses, self.preview = 0, ""
        self._speech = {slot: slot.text for slot in self._history.by_turn.values() if slot.sealed_at is None}

    # The speech.

    def is_deciding(self) -> bool:
        return not self.is_in("nothing_to_decide")

    def speech_began(self, where: Event) -> None:
        if self.is_in("free"):  # words add up only from a hold on
            self._speech = {slot: known for slot, known in self._speech.items() if slot.sealed_at is None}
        if not self.is_in("paused"):  # the reply may have got further since the last sound
            self.fire(hold.DECIDED)
        self.fire(where)

    def _utterances(self) -> dict[Utterance, str]:
        for slot in self._history.by_turn.values() if self.is_deciding() else ():
            if slot.sealed_at is None:
                self._speech.setdefault(slot, "")
        return self._speech

    def _count(self, text: str, *, final: bool) -> int:
        if self.is_in("at_end"):
            return len(words_of(text))
        return self._backchannels.count_other_words(text, final=final)

    def _new_words(self, slot: Utterance, known: str) -> float:
        if not known:
            return self._count(slot.text, final=slot.has_final_text())
        if says_the_same(known, slot.text):
            return 0
        return inf if slot.has_final_text() else self._count(after_repeat(known, slot.text), final=False)

    def is_barge_in(self) -> bool:
        if self.is_deciding() and self.is_in("too_long") and self.may_pause():
            return True
        counts = {slot: self._new_words(slot, known) for slot, known in self._utterances().items()}
        final = sum(count for slot, count in counts.items() if slot.has_final_text())
        # A preview may show the same words as an utterance's deltas.
        words = max(sum(counts.values()), final + self._count(self.preview, final=False))
        return words >= (self._options.barge_in_words if self.is_in("over_reply") else 1)

    def is_aside(self, slot: Utterance) -> bool:
        """Whether an utterance's text, taken as final, asks for nothing."""
        if not self.is_deciding() or self._speech.setdefault(slot, ""):
            return False
        return not self._count(slot.text, final=True)

    def _unfinished(self) -> dict[Utterance, str]:
        return {slot: known for slot, known in self._utterances().items() if not slot.has_final_text()}

    def is_undecided(self) -> bool:
        """Whether the speech may yet turn out to be a barge-in, and is worth holding the reply for."""
        if not self.is_deciding():
            return False
        if self.is_in("sounding") or self.is_in("too_long"):
            return True
        unfinished = self._unfinished()
        if any(self.preview or slot.text != known for slot, known in unfinished.items()):
            return True
        return self.is_in("just_stopped") and bool(unfinished or not self._speech)

    def is_over(self) -> bool:
        """Whether nothing more can come of the speech so far."""
        return not (self.is_undecided() or self.is_waiting() or self._unfinished())

    def forget_speech(self) -> None:
        self._speech, self.preview = {}, ""

    # The wait.

    def is_waiting(self) -> bool:
        return not self.is_in("no_wait")

    def follow(self, *, quiet: bool) -> None:
        if not quiet and self._options.answer_after:
            self.fire(hold.WAIT_DUE)
        self.fire(hold.QUIET if quiet else hold.SOUND)
        if self.is_in("waiting") and self._wait_timer.due <= self._timers.now:
            self.fire(hold.WAIT_OVER)

    def wait_again(self) -> None:
        """A final text has come that no voice detection led up to, so the wait counts from that."""
        self._stopped_at = self._timers.now
        self.fire(hold.WAIT_SET, max(self._options.answer_after, self._wait_ends - self._timers.now))

    def words_came(self) -> None:
        """The turn goes on, so the wait of an earlier stop no longer counts."""
        usual = self._stopped_at + self._options.answer_after
        if self.is_in("wait_ahead"):
            self._wait_ends = -inf
        elif self.is_in("waiting") and self._waits_for_earlier_stop:
            self.fire(hold.WAIT_SET, usual - self._timers.now)

    # Actions.

    def keep(self, signal: Signal) -> None:
        text = signal.text if type(signal) is ReplyText and signal.mode == "delta" else ""
        audio = signal.data if type(signal) is ReplyAudio else b""
        other = str(signal) if type(signal) in (ToolCalled, ReplyText) else ""
        size = self._kept_bytes + _SIGNAL_BYTES + len(audio) + len(other)
        if size > limits.HELD_BYTES:
            raise limits.exceeded(limits.HELD_BYTES, "bytes of a held reply")
        if self._kept_characters + len(text) > limits.MESSAGE_CHARACTERS:
            raise limits.too_long()
        self._kept_bytes, self._kept_characters = size, self._kept_characters + len(text)
        self.kept.append(signal)

    def count_pause(self, _: object) -> None:
        self.pauses += 1

    def time_sound(self, _: object) -> None:
        self._timers.start(self._sound_timer, _LONGEST_SOUND)

    def time_quiet(self, _: object) -> None:
        self._stopped_at = self._timers.now
        self._timers.start(self._sound_timer, self._options.resume_after)

    def start_wait(self, seconds: float) -> None:
        self._wait_ends, self._waits_for_earlier_stop = self._timers.now + seconds, False
        self._timers.start_at(self._wait_timer, self._wait_ends)

    def start_usual_wait(self, _: object) -> None:
        left = self._wait_ends - self._timers.now
        self.start_wait(max(self._options.answer_after, left))
        self._waits_for_earlier_stop = left > self._options.answer_after

    def stop_wait(self, _: object) -> None:
        self._wait_timer.stop()

    def forget_wait(self, _: object) -> None:
        self._wait_timer.stop()
        self._wait_ends = -inf
