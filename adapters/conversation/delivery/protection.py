"""Picks the events of the protection chart."""

from ...machines import protection
from ..context import Part


class Protection(Part, chart=protection.ProtectionChart):
    def announced(self, protected: bool) -> None:
        self.fire(protection.ATTEMPT_OVER)  # the attempt before may have ended in this very input
        if protected:
            self.fire(protection.PROTECTED_SENT)

    def is_muted(self) -> bool:
        return not self.is_in("open")

    def tool_called(self) -> None:
        self.fire(protection.TOOL_CALL)

    def follow(self, on_air: bool, all_heard: bool) -> None:
        if not on_air:
            self.fire(protection.ATTEMPT_OVER)
        elif all_heard:
            self.fire(protection.ALL_HEARD)
