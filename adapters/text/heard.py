"""How much of a reply's text goes with the audio that was played."""

import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from .overlap import is_unspaced
from .pace import times
from .words import has_words

_ROUNDING = 1e-3  # seconds: positions come in whole samples or milliseconds
_LONGEST_GAP = 100  # characters between two timed pieces; past it, the piece is not in the text


class Played(NamedTuple):
    seconds: float
    out_of: float | None
    """The length of the audio, if the reply finished generating. Until then its text runs ahead."""


class Stamp(NamedTuple):
    """When the provider says that a piece of text is spoken, in seconds into its message's audio."""

    text: str
    start: float
    end: float | None


def _known_points(text: str, stamps: Sequence[Stamp]) -> list[tuple[float, int]]:
    points = [(0.0, 0)]
    position = 0
    for stamp in stamps:
        piece = stamp.text.strip()
        found = text.find(piece, position, position + len(piece) + _LONGEST_GAP)
        if piece and found >= 0:
            position = found + len(piece)
            points.append((max(stamp.start, points[-1][0]), found))
            if stamp.end is not None:
                points.append((max(stamp.end, points[-1][0]), position))
    return points


def _reached(text: str, played: Played, stamps: Sequence[Stamp], due: list[float]) -> float:
    """How far the audio has got, on the scale of `due`, which is stretched between the known points."""
    points = [(seconds, due[index]) for seconds, index in _known_points(text, stamps)]
    if played.out_of is not None:
        points.append((played.out_of, due[-1]))
    for (began, first), (ended, last) in pairwise(points):
        if played.seconds < ended:
            return first + (last - first) * (played.seconds - began) / (ended - began)
    return points[-1][1] + played.seconds - points[-1][0]


def _is_boundary(text: str, index: int) -> bool:
    if index in (0, len(text)) or text[index].isspace():
        return True
    joined = unicodedata.category(text[index]) in ("Mn", "Mc", "Cf")
    unspaced = is_unspaced(text[index - 1]) or is_unspaced(text[index])
    return not joined and (text[index - 1] in "—–" or unspaced)


def heard_length(text: str, played: Played, stamps: Sequence[Stamp], rate: float | None) -> int:
    """The characters up to the end of the last whole word heard. `rate` is in characters a second."""
    due = times(text, rate)
    index = bisect_right(due, _reached(text, played, stamps, due) + _ROUNDING) - 1
    while 0 < index < len(text) and unicodedata.category(text[index]) in ("Po", "Pe", "Pf"):
        index += 1  # punctuation has no sound of its own
    while not _is_boundary(text, index):
        index -= 1
    return index if has_words(text[:index]) else 0
