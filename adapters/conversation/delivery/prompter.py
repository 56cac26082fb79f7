"""Picks the events of the prompter chart, which says when speech is to be answered."""

from ...machines import prompter
from ..context import Part


class Prompter(Part, chart=prompter.PrompterChart):
    def speech(self) -> None:
        self.fire(prompter.SPEECH)

    def words(self) -> None:
        self.fire(prompter.WORDS)

    def words_erased(self) -> None:
        self.fire(prompter.WORDS_ERASED)

    def reply_cut(self) -> None:
        self.fire(prompter.CUT)

    def moved_on(self) -> None:
        self.fire(prompter.MOVED_ON)

    def called_off(self) -> None:
        self.fire(prompter.CALLED_OFF)

    def has_turn(self) -> bool:
        """Whether the user has spoken, and it is yet to be decided whether that gets a reply."""
        return not self.is_in("no_turn")
