"""The user's text: the actions that the turn and utterance charts share."""

from ..limits import MESSAGE_CHARACTERS, too_long


class UtteranceText:
    """An action returns the line to show, if there is a new one."""

    speech: str

    def add_speech(self, delta: str) -> str:
        text = (self.speech + delta).lstrip()
        if len(text) > MESSAGE_CHARACTERS:
            raise too_long()
        self.speech = text
        return text.rstrip()

    def pad_speech(self, space: str) -> None:
        self.add_speech(space)

    def replace_speech(self, text: str) -> str:
        self.speech = text.lstrip()
        return text.strip()
