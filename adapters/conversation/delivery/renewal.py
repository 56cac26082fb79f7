"""Picks the events of the renewal chart."""

from ...machines import renewal
from ..context import Timed

_TRANSCRIPT_WAIT = 2


class Renewal(Timed, chart=renewal.RenewalChart):
    timeout, seconds = renewal.TEXT_TIMEOUT, _TRANSCRIPT_WAIT

    def begin(self, now: bool) -> None:
        self.fire(renewal.RENEW_NOW if now else renewal.RENEW)

    def is_under_way(self) -> bool:
        return not self.is_in("same_session")

    def tool_called(self) -> None:
        self.fire(renewal.TOOL_CALL)

    def socket_gone(self) -> None:
        self.fire(renewal.SOCKET_GONE)

    def connected(self) -> None:
        self.fire(renewal.CONNECTED)

    def follow(self, at_rest: bool, transcribed: bool) -> None:
        self.fire((renewal.AT_REST if transcribed else renewal.TEXT_MISSING) if at_rest else renewal.BUSY)
