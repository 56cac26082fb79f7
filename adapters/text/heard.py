"""How much of a reply's text goes with the audio that was played."""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from .overlap import is_unspaced
from .pace import times
from .words import has_words

# Positions come in whole samples or milliseconds, so they may be off by this many seconds.
_ROUNDING = 1e-3
# A timed piece that is more than this many characters after the last one is not in the text.
_LONGEST_GAP = 100


# If any of this many later pieces is in the text, a piece that is missing will never come.
_LOOK_AHEAD = 10


class Played(NamedTuple):
    seconds: float
    out_of: float | None
    """The length of the audio, if the reply finished generating. Until then its text runs ahead."""


class Stamp(NamedTuple):
    """When the provider says that a piece of text is spoken, in seconds into its message's audio."""

    text: str
    start: float
    end: float | None


def _is_boundary(text: str, index: int) -> bool:
    if index in (0, len(text)) or text[index].isspace():
        return True
    joined = unicodedata.category(text[index]) in ("Mn", "Mc", "Cf")
    unspaced = is_unspaced(text[index - 1]) or is_unspaced(text[index])
    return not joined and (text[index - 1] in "—–" or unspaced)


class Timeline:
    """When each character of a growing text is spoken. `rate` is in characters a second.

    Captions ask many times a second, so each character and each stamp is worked on only once.
    """

    def __init__(self, rate: float | None) -> None:
        self._rate = rate
        self._start_again()

    def _start_again(self) -> None:
        self._text, self._due = "", [0.0]
        self._points = [(0.0, 0)]
        """The times that are known, each with the number of characters spoken by then."""
        self._stamps_used = self._position = 0

    def _follow(self, text: str, stamps: Sequence[Stamp]) -> None:
        if not text.startswith(self._text):
            self._start_again()
        self._due += times(text, self._rate, len(self._text), self._due[-1])[1:]
        self._text = text
        while self._stamps_used < len(stamps) and self._place(stamps, self._stamps_used):
            self._stamps_used += 1

    def _find(self, stamp: Stamp) -> int:
        piece = stamp.text.strip()
        return (
            self._text.find(piece, self._position, self._position + len(piece) + _LONGEST_GAP)
            if piece
            else -1
        )

    def _place(self, stamps: Sequence[Stamp], number: int) -> bool:
        """Returns False if the stamp's text may be still to come."""
        stamp, points = stamps[number], self._points
        if (found := self._find(stamp)) < 0:
            is_passed = len(self._text) >= self._position + len(stamp.text) + _LONGEST_GAP
            later = stamps[number + 1 : number + _LOOK_AHEAD]
            return is_passed or not stamp.text.strip() or any(self._find(each) >= 0 for each in later)
        self._position = found + len(stamp.text.strip())
        points.append((max(stamp.start, points[-1][0]), found))
        if stamp.end is not None:
            points.append((max(stamp.end, points[-1][0]), self._position))
        return True

    def _reached(self, played: Played) -> float:
        """How far the audio has got, on the scale of `_due`, which is stretched between the known points."""
        after = bisect_right(self._points, played.seconds, key=lambda point: point[0])
        began, first = self._points[after - 1]
        if after < len(self._points):
            ended, last = self._points[after]
        elif played.out_of is None:
            return self._due[first] + played.seconds - began
        elif played.seconds < played.out_of:
            ended, last = played.out_of, len(self._text)
        else:
            return self._due[-1]
        share = (played.seconds - began) / (ended - began)
        return self._due[first] + (self._due[last] - self._due[first]) * share

    def is_past_the_end(self, text: str, played: Played, stamps: Sequence[Stamp]) -> bool:
        self._follow(text, stamps)
        return self._reached(played) > self._due[-1] + _ROUNDING

    def heard_length(self, text: str, played: Played, stamps: Sequence[Stamp]) -> int:
        """The characters up to the end of the last whole word heard."""
        self._follow(text, stamps)
        index = bisect_right(self._due, self._reached(played) + _ROUNDING) - 1
        while 0 < index < len(text) and unicodedata.category(text[index]) in ("Po", "Pe", "Pf"):
            # Punctuation has no sound of its own.
            index += 1
        while not _is_boundary(text, index):
            index -= 1
        return index if has_words(text[:index]) else 0
