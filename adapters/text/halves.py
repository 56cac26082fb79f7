"""Mends a character that was split between two deltas, as JSON's UTF-16 escapes allow."""

from .. import limits


class Halves:
    """Holds back the first half of a surrogate pair, so that no text is ever stored with half of one."""

    def __init__(self) -> None:
        self._held: limits.Recent[object, str] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)

    def mend(self, stream: object, delta: str) -> str:
        """An ASCII delta needs no call. A half without its partner becomes U+FFFD, or is dropped."""
        half = self._held.pop(stream, "")
        if "\udc00" <= delta[0] <= "\udfff":
            delta = half + delta
        if "\ud800" <= delta[-1] <= "\udbff":
            self._held.remember(stream, delta[-1])
            delta = delta[:-1]
        return delta.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
