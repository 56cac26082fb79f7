"""Picks the events of the user_turn chart, which says when speech is to be answered."""

from ...machines import user_turn
from ..context import Part


class UserTurn(Part, chart=user_turn.UserTurnChart):
    def speech(self) -> None:
        self.fire(user_turn.SPEECH)

    def words(self) -> None:
        self.fire(user_turn.WORDS)

    def words_erased(self) -> None:
        self.fire(user_turn.WORDS_ERASED)

    def reply_cut(self) -> None:
        self.fire(user_turn.CUT)

    def moved_on(self) -> None:
        self.fire(user_turn.MOVED_ON)

    def called_off(self) -> None:
        self.fire(user_turn.CALLED_OFF)

    def has_turn(self) -> bool:
        """Whether the user has spoken, and it is yet to be decided whether that gets a reply."""
        return not self.is_in("no_turn")
