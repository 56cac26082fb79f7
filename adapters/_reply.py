"""The assistant's text, as the reply chart directs it."""

from ._limits import MESSAGE_CHARACTERS, too_long
from ._seam import Seam
from .machines.reply import ReplyChart
from .machines.table import Machine


class Reply(Machine, chart=ReplyChart):
    """Actions return the line to show, if there is a new one.

    Its two callers take the step for a delta themselves, since a method would cost a tenth of it. They
    change state after the action, so that text refused as too long changes nothing.
    """

    __slots__ = ("_seam", "text")
    _seam: Seam

    def __init__(self) -> None:
        self.row = self.start
        self.text = ""

    def replace(self, text: str) -> str:
        if len(text) > MESSAGE_CHARACTERS:
            raise too_long()
        self.text = text.lstrip()
        return self.text.rstrip()

    def extend(self, delta: str) -> str:
        text = self.text + delta
        if len(text) > MESSAGE_CHARACTERS:
            raise too_long()
        self.text = text
        return text.rstrip()

    def pad(self, space: str) -> None:
        self.extend(space)

    def open_seam(self, delta: str) -> str:
        self._seam = Seam(self.text)
        return self.extend_seam(delta.lstrip())

    def extend_seam(self, delta: str) -> str:
        self.text = self._seam.extend(delta)
        return self.text.rstrip()

    def pad_seam(self, space: str) -> None:
        self.extend_seam(space)

    def finalize(self, _: None) -> str:
        text, self.text = self.text.rstrip(), ""
        return text
