"""The application's own speech-to-text, language model and voice. Its wire is the JSON form itself."""

from typing import Any

from ..provider import (
    Cancel,
    Command,
    Frame,
    Microphone,
    Provider,
    RequestReply,
    RequestSpeech,
    Signal,
    Traits,
    from_json,
    to_json,
)


class Cascade(Provider):
    name = "cascade"
    traits = Traits(
        ids=True, requests=True, answers_speech=False, cancels=True, remembers=False, seal_timeout=1.5
    )

    def read(self, event: Any) -> list[Signal]:
        return [from_json(event)]

    def write(self, command: Command) -> list[Frame]:
        """Text and results reach the model in the next prompt."""
        is_sent = isinstance(command, RequestReply | RequestSpeech | Cancel | Microphone)
        return [to_json(command)] if is_sent else []


PROVIDER = Cascade
