"""Counts what a caller has said besides backchannels, and tells whether two transcripts say the same."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from .overlap import is_unspaced

_WITHIN_A_WORD = "-‐‑'’"
# This pattern finds a letter that is drawn out, as in "hmmm".
_DRAWN_OUT = re.compile(r"([^\W\d])\1{2,}")
# At most this many characters are counted, which is more than any barge-in needs.
_LONGEST = 2_000


def _is_punctuation(text: str, index: int) -> bool:
    between_digits = text[max(index - 1, 0)].isdigit() and text[index + 1 : index + 2].isdigit()
    return unicodedata.category(text[index])[0] == "P" and not between_digits


def _replace_punctuation(text: str, by: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold()
    return "".join(by if _is_punctuation(text, index) else each for index, each in enumerate(text)).split()


def says_the_same(one: str, other: str) -> bool:
    """Whether they differ only in case, or in punctuation that is not between digits."""
    return one == other or any(
        _replace_punctuation(one, by) == _replace_punctuation(other, by) for by in ("", " ")
    )


def has_words(text: str) -> bool:
    """Whether there is anything to pronounce. Punctuation or an emoji alone has nothing."""
    return any(map(str.isalnum, text))


def words_of(text: str) -> list[str]:
    """Without case or punctuation. In a script that has no spaces, each character is a word."""
    spaced = "".join(
        "" if each in _WITHIN_A_WORD else f" {each} " if is_unspaced(each) and each.isalpha() else each
        for each in _DRAWN_OUT.sub(r"\1\1", text[:_LONGEST].casefold())
    )
    return [word for word in _replace_punctuation(spaced, " ") if has_words(word)]


class Backchannels:
    """Spaces do not count when a phrase is matched, since one recogniser's "mm-hm" is another's "mm hm"."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._whole = {"".join(words_of(phrase)) for phrase in phrases}
        self._starts = {phrase[:length] for phrase in self._whole for length in range(1, len(phrase) + 1)}

    def has(self, phrase: str) -> bool:
        return "".join(words_of(phrase)) in self._whole

    def count_other_words(self, text: str, *, final: bool) -> int:
        """Until the text is `final`, an ending that may yet become a backchannel does not count."""
        words = words_of(text)
        # Each entry is the fewest other words from that word to the end.
        fewest = [0] * (len(words) + 1)
        for first in reversed(range(len(words))):
            fewest[first], joined = fewest[first + 1] + 1, ""
            for last in range(first, len(words)):
                if (joined := joined + words[last]) not in self._starts:
                    break
                if joined in self._whole or (not final and last == len(words) - 1):
                    fewest[first] = min(fewest[first], fewest[last + 1])
        return fewest[0]


@lru_cache(16)
def backchannels_of(phrases: tuple[str, ...]) -> Backchannels:
    """Calls that have the same list share one index of it."""
    return Backchannels(phrases)
