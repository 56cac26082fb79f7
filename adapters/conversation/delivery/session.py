"""Picks the events of the session chart."""

from ...machines.call import session
from ...provider import Configured
from ..context import Timed

# A renewal waits this many seconds for the last transcript.
_TRANSCRIPT_WAIT = 2


class Session(Timed, chart=session.SessionChart):
    timeout, seconds = session.TEXT_TIMEOUT, _TRANSCRIPT_WAIT

    def configure(self, settings: Configured) -> None:
        for value, if_true, if_false in (
            (settings.answers_speech, session.SET_TO_ANSWER, session.SET_NOT_TO_ANSWER),
            (settings.transcribes, session.SET_TO_TRANSCRIBE, session.SET_NOT_TO_TRANSCRIBE),
            (settings.speaks, session.SET_TO_SPEAK, session.SET_TO_WRITE),
        ):
            if value is not None:
                self.fire(if_true if value else if_false)
