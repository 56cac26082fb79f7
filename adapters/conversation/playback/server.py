"""Audio that the server plays, over WebRTC or SIP."""

from collections.abc import Iterable

from ...machines.call import hearing
from ...machines.items import clip
from ...text.heard import Played
from ...text.pace import seconds_to_say
from .clip import Clip
from .hearing import Hearing
from .no_hearing import Spoken


class ServerPlayer(Hearing):
    # The audio that is now playing began at this time.
    _began: float | None = None

    def _shares(self, also: Spoken | None = None) -> dict[Spoken, float]:
        """Seconds played of each message. The server does not say where one ends, so its text decides."""
        left = 0 if self._began is None else self._context.timers.now - self._began
        before = {
            each.message: each.played for each in self.clips.values() if not each.is_in("awaiting_truncation")
        }
        before |= {} if also is None or also in self.clips else {also: 0}
        shares = {}
        for count, (message, milliseconds) in enumerate(before.items(), 1):
            length = (
                seconds_to_say(message.text + " ", self._context.options.speech_rate) - milliseconds / 1000
            )
            shares[message] = left if count == len(before) else min(left, max(length, 0))
            left -= shares[message]
        return shares

    def _stop_audio(self) -> None:
        for message, seconds in self._shares().items():
            self.clips[message].played += int(seconds * 1000)
        self._began = None

    def server_started(self) -> None:
        if self._began is None:
            self._began = self._context.timers.now
        self.fire(hearing.STARTED)

    def server_finished(self, messages: Iterable[Spoken]) -> None:
        for message in messages:
            self._clip(message)
        self._stop_audio()
        # Our cut may have crossed the server's word that it has finished. It came too late for these clips.
        for each in list(self.clips.values())[:-1]:
            if each.is_in("awaiting_truncation") and each.played:
                each.fire(clip.LATER_TRUNCATED)
        self._tell_clips(clip.DRAINED)
        self.fire(hearing.DRAINED)

    def server_cleared(self, messages: Iterable[Spoken]) -> None:
        self.interrupt(messages)
        # A clip may have played on from a reply that was cut earlier.
        self._tell_clips(clip.SERVER_CUT)
        self._began = None

    def truncated(self, messages: Iterable[Spoken], item: str | None, seconds: float | None) -> None:
        messages = list(messages)
        waiting = [each.item for each in self.clips.values() if each.is_in("awaiting_truncation")]
        if item not in waiting and any(each.item == item for each in [*messages, *self.clips]):
            self.interrupt(messages)
        clips = list(self.clips.values())
        for index, each in enumerate(clips):
            if each.item == item:
                for earlier in clips[:index]:
                    earlier.fire(clip.LATER_TRUNCATED if earlier.played else clip.CUT)
                each.played = each.played if seconds is None else round(seconds * 1000)
                each.fire(clip.CUT)

    def leave_socket(self, messages: Iterable[Spoken]) -> None:
        self.server_cleared(messages)

    def awaits_truncation(self) -> bool:
        return any(each.is_in("awaiting_truncation") for each in self.clips.values())

    def stop_waiting(self) -> None:
        for each in list(self.clips.values()):
            if each.is_in("awaiting_truncation"):
                each.fire(clip.CUT)

    def lacks_audio(self, message: Spoken) -> bool:
        """The server does not say which message it plays, so this needs a reply with no playing at all."""
        return self.is_in("unvoiced") and self._playing.is_in("server_silent") and message not in self.clips

    def has_heard(self, message: Spoken) -> bool:
        return message in self.clips and super().has_heard(message)

    def _played_of(self, message: Spoken) -> Played:
        return Played(super()._played_of(message).seconds + self._shares(message).get(message, 0), None)

    def _is_drained(self, ended: Clip) -> bool:
        return self._playing.is_in("server_silent")

    def _cut(self, cut: Clip) -> None:
        cut.fire(clip.SERVER_CUT)
