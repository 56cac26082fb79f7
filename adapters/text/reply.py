"""The assistant's text: the actions that the turn and reply charts share."""

from ..limits import MESSAGE_CHARACTERS, too_long
from .overlap import Overlap


class ReplyText:
    """An action returns the line to show, if there is a new one."""

    reply: str
    _overlap: Overlap

    def start_reply(self, delta: str) -> str:
        return self.add_reply(delta.lstrip())

    def add_reply(self, delta: str) -> str:
        text = self.reply + delta
        if len(text) > MESSAGE_CHARACTERS:
            raise too_long()
        self.reply = text
        return text.rstrip()

    def pad_reply(self, space: str) -> None:
        self.add_reply(space)

    def start_overlap(self, delta: str) -> str:
        self._overlap = Overlap(self.reply)
        return self.add_overlap(delta.lstrip())

    def add_overlap(self, delta: str) -> str:
        self.reply = self._overlap.extend(delta)
        return self.reply.rstrip()

    def pad_overlap(self, space: str) -> None:
        self.add_overlap(space)
