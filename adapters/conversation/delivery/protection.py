"""Picks the events of the protection chart."""

from ...machines import protection
from ..context import Part


class Protection(Part, chart=protection.ProtectionChart):
    def announced(self, protected: bool) -> None:
        self.fire(protection.ATTEMPT_OVER)  # the last may have ended in this very input
        if protected:
            self.fire(protection.PROTECTED_SENT)

    def follow(self, on_air: bool, all_heard: bool) -> None:
        if not on_air:
            self.fire(protection.ATTEMPT_OVER)
        elif all_heard:
            self.fire(protection.ALL_HEARD)
