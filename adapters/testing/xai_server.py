"""An xAI server: OpenAI's, but for the habits that its recordings show."""

from functools import partial

from .openai_server import OpenAIServer
from .said import Said
from .world import Process


class XAIServer(OpenAIServer):
    # xAI's errors name no frame of ours, so a late error would be blamed on the next frame.
    refusal_delays = (0,)

    def _speech_starts(self, said: Said) -> None:
        """A reply that is cut ends before the speech is reported."""
        if self._response and self._world.interrupts:
            self._end("cancelled")
        self._world.emit(self._wire.speech_starts(), partial(self._world.begins, said, signalled=True))

    def _speech_stops(self, said: Said) -> Process:
        """The response may be created before the speech is reported over."""
        if self._response or self._world.chance.random() < 0.5:
            yield from super()._speech_stops(said)
            return
        self._listening, self._due = False, True
        self._answer_if_due()
        self._world.emit(self._wire.speech_stops(), partial(self._world.speech_ends, said))

    def _drafts(self) -> bool:
        return True

    def _refuses_text(self) -> bool:
        # No client could tell which frame a refusal meant.
        return False

    def volunteer(self) -> None:
        # xAI has no out-of-band responses.
        self._due = True
        self._answer_if_due()
