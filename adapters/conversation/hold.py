"""Keeps a held reply's output, and weighs the speech that holds it, as the hold chart directs."""

from math import inf

from .. import limits
from ..machines.call import hold
from ..options import HESITATIONS
from ..provider import ReplyAudio, ReplyEnded, ReplyText, Signal, ToolCalled
from ..text.questions import Meaning, meaning_of_assent
from ..text.resumed import after_repeat
from ..text.words import backchannels_of, says_the_same, words_of
from .context import Context, Part
from .delivery.delivery import Delivery
from .endpointing import Endpointing
from .history.history import History
from .history.slots import AgentMessage, UserMessage
from .timers import Timer

# A sound that lasts this many seconds is a barge-in, however few words it has.
_LONGEST_SOUND = 5
# Only words pause a reply after this many sounds, or a noisy line would never hear the reply.
_MOST_SOUNDS = 3
# Each kept signal counts for this many bytes, besides its text or audio.
_SIGNAL_BYTES = 200


class Hold(Part, chart=hold.HoldChart):
    _spoken_over: tuple[AgentMessage, int] | None = None
    """The reply that was playing when the speech began, and how many of its characters had been heard."""
    _assent: tuple[AgentMessage, int] | None = None
    """The same, for assent that has been taken as the answer to a question."""

    def __init__(self, context: Context, history: History, delivery: Delivery) -> None:
        super().__init__(context)
        self._history, self._timers, self._options = history, context.timers, context.options
        self._floor, self._announcer = delivery.floor, delivery.announcer
        self.words_to_cut = 1 if self._options.barge_in_words is None else self._options.barge_in_words
        self.endpointing = Endpointing(context, history)
        self._backchannels = backchannels_of(self._options.backchannels)
        self._hesitations = backchannels_of(tuple(filter(self._backchannels.has, HESITATIONS)))
        self._sound_timer, self._wait_timer = Timer(self, hold.SOUND_TIMEOUT), Timer(self, hold.WAIT_OVER)
        # Blank speech never brings this time forward.
        self._wait_ends = -inf
        self._waits_for_earlier_stop = False
        self._stopped_at = self._timers.now
        self.kept: list[Signal] = []
        self._kept_bytes = self._kept_characters = 0
        self.sounds = 0
        """How often speech has begun since the last words, or since the reply was requested."""
        self._speech: dict[UserMessage, str] = {}
        """The utterances to weigh, each with the text of it that the reply's prompt had."""
        self.preview = ""
        history.is_waiting, history.is_aside = self.is_waiting, self.is_aside

    # The reply.

    def has_its_end(self) -> bool:
        return bool(self.kept) and type(self.kept[-1]) is ReplyEnded

    def check_room(self, signal: Signal, kept_audio: int) -> None:
        """Raises now if the signal would go past a limit when it is released."""
        size, characters = _size_of(signal)
        if self._kept_bytes + kept_audio + size > limits.HELD_BYTES:
            raise limits.exceeded(limits.HELD_BYTES, "bytes of a held reply")
        given = sum(len(slot.reply) for slot in self._history.under_way())
        if given + self._kept_characters + characters > limits.MESSAGE_CHARACTERS:
            raise limits.too_long()

    def take_kept(self) -> list[Signal]:
        kept, self.kept, self._kept_bytes, self._kept_characters = self.kept, [], 0, 0
        return kept

    def is_noisy(self) -> bool:
        """Whether so many sounds have come to nothing that only words count any more."""
        return self.sounds > _MOST_SOUNDS

    def requested(self) -> None:
        """A prompt has been made, so all that has been said is part of the question."""
        self.fire(hold.DECIDED)
        self.sounds, self.preview, self._assent = 0, "", None
        self._speech = {slot: slot.text for slot in self._history.by_turn.values() if slot.sealed_at is None}

    def reply_gone(self) -> None:
        self._spoken_over = self._assent = None

    # The speech.

    def is_deciding(self) -> bool:
        return not self.is_in("nothing_to_decide")

    def weighs_speech(self, *, is_unheard: bool) -> bool:
        """Whether speech holds a reply. One that `is_unheard` is held for the wait at a turn's end too."""
        waits = self.endpointing.waits or self.is_waiting() or not self.is_in("free")
        return bool(self.words_to_cut or (waits and is_unheard))

    def count_sound(self) -> None:
        self.sounds += 1

    def forget_sounds(self) -> None:
        self.sounds = 0

    def show_preview(self, text: str) -> None:
        self.preview = text

    def pause_for_speech(self, *, over_audio: bool) -> None:
        if self.is_deciding() and not self.is_in("before_audio"):
            self.sounds += over_audio
            if not self.is_noisy():
                self.fire(hold.PAUSE_DUE)

    def speech_began(self, spoken_over: tuple[AgentMessage, int] | None) -> None:
        # Words add up only from the start of a hold.
        if self.is_in("free"):
            self._speech = {slot: known for slot, known in self._speech.items() if slot.sealed_at is None}
        # The reply may have got further since the last sound.
        if not self.is_in("paused"):
            self.fire(hold.DECIDED)
        self._spoken_over = spoken_over
        self.fire(hold.SPEECH)
        self._utterances()

    def _utterances(self) -> dict[UserMessage, str]:
        for slot in self._history.by_turn.values() if self.is_deciding() else ():
            if not slot.is_transcribed():
                self._speech.setdefault(slot, "")
        return self._speech

    def is_only_backchannels(self, text: str) -> bool:
        return not self._backchannels.count_other_words(text, final=True)

    def _is_assent(self, text: str) -> bool:
        return self.is_only_backchannels(text) and bool(self._hesitations.count_other_words(text, final=True))

    def _meaning(self, place: tuple[AgentMessage, int] | None) -> Meaning:
        if place is None:
            return "listening"
        reply, heard = place
        later = [slot.text for slot in self._history.unsealed_replies() if slot.id > reply.id]
        kept = "".join(each.text for each in self.kept if type(each) is ReplyText and each.mode == "delta")
        return meaning_of_assent(" ".join([reply.text, *later]) + kept, heard)

    def _is_goodbye(self) -> bool:
        return bool(self.words_to_cut) and not self._floor.is_in("staying")

    def _count(self, text: str, *, final: bool) -> int:
        """The words that count towards a barge-in. A backchannel never cuts a goodbye, or a result's end."""
        if self.is_in("at_end") and not (self._is_goodbye() or self._announcer.batch):
            return len(words_of(text))
        is_question = self.is_in("before_audio") and not self._is_goodbye()
        return (self._hesitations if is_question else self._backchannels).count_other_words(text, final=final)

    def _new_words(self, slot: UserMessage, known: str) -> float:
        if not known:
            return self._count(slot.text, final=slot.has_final_text())
        if says_the_same(known, slot.text) or not slot.text:
            return 0
        return inf if slot.has_final_text() else self._count(after_repeat(known, slot.text), final=False)

    def is_barge_in(self) -> bool:
        if self._assent and self._meaning(self._assent) == "ambiguous":
            return True
        counts = {slot: self._new_words(slot, known) for slot, known in self._utterances().items()}
        final = sum(count for slot, count in counts.items() if slot.has_final_text())
        # A preview may show the same words as an utterance's deltas.
        words = max(sum(counts.values()), final + self._count(self.preview, final=False))
        return words >= (self.words_to_cut if self.is_in("over_reply") and not self.is_in("too_long") else 1)

    def is_aside(self, slot: UserMessage) -> bool:
        """Whether an utterance's text, taken as final, asks for nothing."""
        if not self.is_deciding():
            return self._is_goodbye() and self.is_only_backchannels(slot.text)
        if self._speech.setdefault(slot, "") or self._count(slot.text, final=True):
            return False
        if self._is_assent(slot.text) and self._meaning(self._spoken_over) != "listening":
            return False
        return not (self.is_in("at_end") and not self._is_goodbye() and words_of(slot.text))

    def _unfinished(self) -> dict[UserMessage, str]:
        return {slot: known for slot, known in self._utterances().items() if not slot.has_final_text()}

    def has_unfinished_words(self) -> bool:
        return any(self.preview or slot.text != known for slot, known in self._unfinished().items())

    def is_undecided(self) -> bool:
        """Whether the speech may yet turn out to be a barge-in, and is worth holding the reply for."""
        if not self.is_deciding():
            return False
        if self.has_unfinished_words():
            return True
        awaits_text = self.is_in("just_stopped") and bool(self._unfinished() or not self._speech)
        return not self.is_noisy() and (self.is_in("sounding") or self.is_in("too_long") or awaits_text)

    def is_over(self) -> bool:
        """Whether nothing more can come of the speech so far."""
        is_sounding = self.is_in("sounding") or self.is_in("too_long")
        return not (self.is_undecided() or self.is_waiting() or self._unfinished() or is_sounding)

    def forget_speech(self) -> None:
        """Only a late draft in the prompt can still matter, since its final text may differ."""
        self._speech = {slot: known for slot, known in self._speech.items() if known and slot.is_in("late")}
        self.preview = ""

    # The wait.

    def is_waiting(self) -> bool:
        """Whether the user may not have finished."""
        return not self.is_in("no_wait")

    def is_timing_wait(self) -> bool:
        return self.is_waiting() and not self.is_in("awaiting_words")

    def wait_holds_reply(self) -> bool:
        if self.is_in("awaiting_words"):
            return not self._history.all_said(or_blank=True)
        return self.is_waiting() and not self.is_noisy()

    def follow(self, *, quiet: bool) -> None:
        if not quiet and self.endpointing.waits:
            self.fire(hold.WAIT_DUE)
        if quiet and self.is_in("wait_ahead") and self.endpointing.reads_words:
            self.fire(hold.STOP_TO_WEIGH)
        self.fire(hold.QUIET if quiet else hold.SOUND)
        self._end_wait_if_over()

    def weigh(self, *, reply_is_playing: bool) -> None:
        """Once all of the turn's text is final, work out its wait. That counts from the end of the speech."""
        if not (self.is_in("awaiting_words") and self._history.all_said()):
            return
        turn = self.endpointing.turn()
        draws_wait = turn and not (reply_is_playing and self.is_only_backchannels(turn))
        ends = self._stopped_at + (self.endpointing.seconds_after(turn) if draws_wait else 0)
        self.fire(hold.WEIGHED, max(ends, self._wait_ends) - self._timers.now)
        self._end_wait_if_over()

    def _end_wait_if_over(self) -> None:
        if self._wait_timer.due <= self._timers.now:
            self.fire(hold.WAIT_OVER)

    def wait_from_now(self, *, at_least_as_long: bool) -> None:
        """The user has stopped again, or a final text has come that no voice detection led up to."""
        self._stopped_at = self._timers.now
        self._wait_ends = self._wait_ends if at_least_as_long else -inf
        if self.endpointing.reads_words and not (at_least_as_long and self.is_in("waiting")):
            self.fire(hold.STOP_TO_WEIGH)
        else:
            self.fire(hold.WAIT_SET, max(self.endpointing.seconds, self._wait_ends - self._timers.now))

    def words_came(self, slot: UserMessage) -> None:
        """The turn goes on, so the wait of an earlier stop no longer counts."""
        if (
            self.is_deciding()
            and self._is_assent(slot.text)
            and self._meaning(self._spoken_over) != "listening"
        ):
            self._assent = self._spoken_over
        self.fire(hold.WORDS_CHANGED)
        if self.is_in("wait_ahead") or self.is_in("awaiting_words"):
            self._wait_ends = -inf
        elif self.is_in("waiting") and self._waits_for_earlier_stop:
            self.fire(hold.WAIT_SET, self._stopped_at + self.endpointing.seconds - self._timers.now)

    # Actions.

    def keep(self, signal: Signal) -> None:
        size, characters = _size_of(signal)
        self._kept_bytes, self._kept_characters = self._kept_bytes + size, self._kept_characters + characters
        self.kept.append(signal)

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
        self.start_wait(max(self.endpointing.seconds, left))
        self._waits_for_earlier_stop = left > self.endpointing.seconds

    def stop_wait(self, _: object) -> None:
        self._wait_timer.stop()

    def forget_wait(self, _: object) -> None:
        self._wait_timer.stop()
        self._wait_ends = -inf


def _size_of(signal: Signal) -> tuple[int, int]:
    """The bytes that keeping it takes, and the characters that it adds to the reply."""
    text = signal.text if type(signal) is ReplyText and signal.mode == "delta" else ""
    audio = signal.data if type(signal) is ReplyAudio else b""
    other = str(signal) if type(signal) in (ToolCalled, ReplyText) else ""
    return _SIGNAL_BYTES + len(audio) + len(other), len(text)
