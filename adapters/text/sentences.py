"""Splits a stream of text into sentences, for a voice that takes one at a time."""

import re

_LONGEST = 300
_CLOSERS = "\"'”’»)\\]」』）】*_"
# Scripts without spaces, and some with them, have marks of their own that always end a sentence.
_FULL_STOPS = "。！？｡।॥؟۔։።။។"
_END = re.compile(
    rf"[.!?…][{_CLOSERS}]*(?=\s)|[{_FULL_STOPS}][{_CLOSERS}]*(?=[^{_FULL_STOPS}{_CLOSERS}])|(?=\n)"
)
_SPACE = re.compile(r"\s")
_SHORTENED = [
    "mr",
    "mrs",
    "ms",
    "dr",
    "prof",
    "sr",
    "jr",
    "st",
    "mt",
    "vs",
    "approx",
    "dept",
    "ave",
    "rd",
    "blvd",
    "gen",
    "capt",
    "lt",
    "sgt",
    "rev",
    "inc",
    "ltd",
    "co",
]
# This matches a listed word, an initial, letters with stops such as "e.g.", or the number of a list's item.
_ABBREVIATION = re.compile(
    rf"(?:\b(?:(?i:{'|'.join(_SHORTENED)})|[A-HJ-Z]|(?:[A-Za-z]\.)+[A-Za-z])|^\s*\d\d?)\.$"
)
_LOOK_BACK = 16


class Sentences:
    """Each sentence keeps the space before it, so that together they are exactly the text."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        """The start of the open sentence. It is never searched again, which keeps the search linear."""
        self._length = 0
        self._tail = ""

    def add(self, text: str) -> list[str]:
        """Returns the sentences that this text completes."""
        text, start, found = self._tail + text, 0, []
        for end in self._ends(text):
            found.append("".join(self._pieces) + text[start:end])
            self._pieces, self._length, start = [], 0, end
        kept = max(start, len(text) - _LOOK_BACK)
        self._pieces += [text[start:kept]] * (kept > start)
        self._length, self._tail = self._length + kept - start, text[kept:]
        return found

    def _ends(self, text: str) -> list[int]:
        ends, start, before = [], 0, self._length
        stops = (
            each.end()
            for each in _END.finditer(text, max(len(self._tail) - _LOOK_BACK // 2, 0))
            if not self._is_abbreviation(text, each.end())
        )
        for stop in (*stops, None):
            limit = len(text) if stop is None else stop
            while space := _SPACE.search(text, start + max(_LONGEST - before, 1), limit):
                ends.append(start := space.start())
                before = 0
            if stop is not None and (before or stop > start):
                ends.append(start := stop)
                before = 0
        return ends

    def _is_abbreviation(self, text: str, end: int) -> bool:
        is_cut_short = end > _LOOK_BACK or self._length
        recent = "~" * bool(is_cut_short) + text[max(end - _LOOK_BACK, 0) : end]
        return text[end] != "\n" and bool(_ABBREVIATION.search(recent.rpartition("\n")[2]))

    def finish(self) -> list[str]:
        rest = "".join(self._pieces) + self._tail
        self._pieces, self._length, self._tail = [], 0, ""
        return [rest] * bool(rest)
