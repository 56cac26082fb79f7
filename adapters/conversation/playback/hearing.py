"""The actions of the hearing chart. A subclass knows the position: our own player's, or the server's."""

from collections.abc import Iterable

from ...machines.call import hearing, playback
from ...machines.items import clip
from ...machines.runtime.declaring import Event
from ...text.heard import Played
from ..context import Context, Part
from .clip import Clip
from .no_hearing import NoHearing, Spoken
from .playback import Playback

_MISTIMED = "a reply's word times run far past its audio, so audio_format does not name the voice's format"


class Hearing(Part, NoHearing, chart=hearing.HearingChart):
    def __init__(self, context: Context, playing: Playback) -> None:
        super().__init__(context)
        self._playing = playing
        # These clips are unfinished, and in order.
        self.clips: dict[Spoken, Clip] = {}
        if context.options.playback != "auto":
            self.fire(hearing.SOURCE_NAMED)
        if context.options.promises_audio:
            self.promise_audio()

    def take_over_from(self, other: NoHearing) -> None:
        """Go on with the reply and the settings that another source has followed, with no audio yet."""
        self.allow_barge_in(other.allows_barge_in())
        if other.has_reply():
            self.reply_began()
        if other.is_stopped():
            self.interrupt(())

    def allows_barge_in(self) -> bool:
        return self.is_in("allowed")

    def has_reply(self) -> bool:
        return not self.is_in("no_reply")

    def promise_audio(self) -> None:
        self.fire(hearing.AUDIO_PROMISED)

    def is_following(self) -> bool:
        return not self.is_in("text_only")

    def call_has_audio(self) -> bool:
        return self.is_in("has_audio")

    def is_stopped(self) -> bool:
        return self.is_in("cut") or self.is_in("stopped")

    def drop(self, message: Spoken) -> None:
        """The message has had no audio, and never will."""
        self._clip(message).fire(clip.CUT)

    def _clip(self, message: Spoken) -> Clip:
        return self.clips.get(message) or Clip(self._context, message, self.clips)

    def _tell_clips(self, event: Event) -> None:
        for each in list(self.clips.values()):
            each.fire(event)

    def last_unheard(self) -> Spoken | None:
        return next(reversed(self.clips), None) if self.is_in("voiced") else None

    def _uncut(self) -> list[Clip]:
        return [each for each in self.clips.values() if not each.is_in("awaiting_text")]

    def all_heard(self) -> bool:
        return self.is_in("all_heard")

    def reply_has_audio(self) -> bool:
        return self.is_in("voiced")

    def seconds_played(self) -> float:
        return sum(self._played_of(message).seconds for message in self.clips)

    def seconds_left(self) -> float:
        return sum(each.size / each.per_second for each in self.clips.values()) - self.seconds_played()

    def is_cut(self) -> bool:
        return self.is_in("cut")

    def allow_barge_in(self, allowed: bool) -> None:
        self.fire(hearing.ALLOW_BARGE_IN if allowed else hearing.FORBID_BARGE_IN)

    def reply_began(self) -> None:
        self.fire(hearing.REPLY_BEGAN)

    def all_generated(self) -> None:
        self.fire(hearing.GENERATION_OVER)

    def next_message(self) -> None:
        self.fire(hearing.NEXT_MESSAGE)

    def generated(self, message: Spoken) -> None:
        if each := self.clips.get(message):
            each.fire(clip.GENERATION_OVER)

    def messages_ended(self, messages: Iterable[Spoken]) -> None:
        for message in messages:
            self.fire(hearing.MESSAGE_ENDED, message)

    def reply_over(self) -> None:
        self.fire(hearing.REPLY_OVER)

    def speech(self, messages: Iterable[Spoken], suspected: bool) -> None:
        self.fire(hearing.SPEECH_SUSPECTED if suspected else hearing.SPEECH, messages)

    def interrupt(self, messages: Iterable[Spoken]) -> None:
        self.fire(hearing.INTERRUPTION, messages)

    def leave_socket(self, messages: Iterable[Spoken]) -> None:
        for each in self.clips.values():
            # The next session has no such item.
            each.item = None

    def has_heard(self, message: Spoken) -> bool:
        found = self.clips.get(message)
        return not self.is_cut() and (self._is_drained(found) if found else not self.is_following())

    def played_of(self, message: Spoken) -> Played | None:
        return self._played_of(message) if self.is_following() else None

    def _played_of(self, message: Spoken) -> Played:
        return self.clips[message].so_far() if message in self.clips else Played(0, None)

    # What depends on the source.

    def _cut(self, cut: Clip) -> None:
        raise NotImplementedError

    def _stop_audio(self) -> None:
        """Bring the clips' positions up to date, and silence the player."""
        raise NotImplementedError

    def _is_drained(self, ended: Clip) -> bool:
        raise NotImplementedError

    # Actions.

    def pass_on(self, audio: tuple[Spoken, bytes]) -> None:
        raise NotImplementedError("only a player is given audio")

    def catch_up(self, _: None) -> None:
        raise NotImplementedError("only a player sets this timer")

    def await_marks(self, _: None) -> None:
        raise NotImplementedError("only a player reports marks")

    def give_up_on_marks(self, _: None) -> None:
        raise NotImplementedError("only a player reports marks")

    def count_as_heard(self, message: Spoken) -> None:
        self.tell("MessageHeard", message)

    def cut_after_all(self, _: object) -> None:
        self._stop_audio()
        self.tell("AudioCut", False)

    def report(self, _: object) -> None:
        self.tell("PlaybackChanged")

    def clear_server(self, _: None) -> None:
        self._playing.fire(playback.CUT)

    def complete_clips(self, _: None) -> None:
        self._tell_clips(clip.GENERATION_OVER)

    def resume_clips(self, _: object) -> None:
        self._tell_clips(clip.RESUMED)

    def end_clip(self, message: Spoken) -> None:
        ended = self._clip(message)
        if self._context.traits.marks_turns and not message.interrupted and ended.is_mistimed():
            self._context.warn_once(_MISTIMED)
        ended.fire(clip.BROKE_OFF if message.interrupted else clip.ENDED)
        if self._is_drained(ended):
            ended.fire(clip.DRAINED)

    def cut_clip(self, message: Spoken) -> None:
        if (found := self._clip(message)).is_in("awaiting_text"):
            found.fire(clip.ENDED)
        else:
            self._cut(found)

    def _cut_clips(self, messages: Iterable[Spoken]) -> list[Clip]:
        """Cut every clip. `messages` are under way, and may have had no audio yet. Returns their clips."""
        under_way = [self._clip(message) for message in messages]
        self._stop_audio()
        for each in self._uncut():
            self._cut(each)
        return under_way

    def cut_all(self, messages: Iterable[Spoken]) -> None:
        self._cut_clips(messages)
        self.tell("AudioCut", False)

    def cut_generated(self, messages: Iterable[Spoken]) -> None:
        # A message that has had no audio has no clip yet.
        for message in (messages := list(messages)):
            self._clip(message).fire(clip.GENERATION_OVER)
        under_way = self._cut_clips(messages)
        self.tell("AudioCut", bool(under_way) and under_way[-1].is_in("heard"))
