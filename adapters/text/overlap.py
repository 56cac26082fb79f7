"""Joins what the model said before a tool call to what it says after, without the repeat."""

import unicodedata

from .. import limits

# Thai, Lao, Tibetan, Myanmar, Khmer, CJK with its punctuation, kana and full-width forms. Not Hangul.
_UNSPACED_RANGES = (
    (0x0E00, 0x109F),
    (0x1780, 0x17FF),
    (0x2E80, 0x312F),
    (0x31A0, 0x31FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF00, 0xFF9F),
    (0x20000, 0x323AF),
)
_BASE, _MODULUS = 1_114_117, 2**61 - 1


def is_unspaced(character: str) -> bool:
    code = ord(character)
    return code >= _UNSPACED_RANGES[0][0] and any(first <= code <= last for first, last in _UNSPACED_RANGES)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _in_spaced_word(character: str) -> bool:
    return bool(character) and (character.isalnum() or _is_mark(character)) and not is_unspaced(character)


def _joins(text: str, at: int) -> bool:
    """Whether this character is part of a word: a letter, or the mark in "don't", "check-in" or "2.5"."""
    if not 0 <= at < len(text):
        return False
    before, after = text[max(at - 1, 0) : at], text[at + 1 : at + 2]
    if text[at] in "'’-":
        return _in_spaced_word(before) and _in_spaced_word(after)
    if text[at] in ".,:":
        return before.isdigit() and after.isdigit()
    return _in_spaced_word(text[at])


def _splits_word(text: str, at: int) -> bool:
    return at < len(text) and (_is_mark(text[at]) or (_joins(text, at - 1) and _joins(text, at)))


class Overlap:
    """Finds the longest end of `before` that the growing `after` starts with.

    Each new character updates a rolling hash of both ends, so the work is linear whatever the text.
    The search stops once `after` is seen to occur nowhere in `before`.
    """

    def __init__(self, before: str) -> None:
        self._before, self._after = before.rstrip(), ""
        self._hashes = (0, 0, 1)
        self._searching, self._next_probe = True, 0
        # `after` has its first space here.
        self._space = limits.MESSAGE_CHARACTERS
        # `after` has its first letter and its first numeral here.
        self._letter = self._numeral = limits.MESSAGE_CHARACTERS
        self._repeat = 0
        # These overlaps are so near the end that more text could void them.
        self._ends: list[int] = []

    def extend(self, delta: str) -> str:
        """Returns the joined text so far."""
        known = len(self._after)
        if len(self._before) + 1 + known + len(delta) > limits.MESSAGE_CHARACTERS:
            raise limits.too_long()
        self._after += delta
        if self._searching:
            self._search(known)
        repeat = self._longest_repeat() if self._ends else self._repeat
        if repeat or (is_unspaced(self._before[-1]) and is_unspaced(self._after[0])):
            return self._before + self._after[repeat:]
        return f"{self._before} {self._after}"

    def _search(self, known: int) -> None:
        before, after = self._before, self._after
        start, end, power = self._hashes
        for size in range(known + 1, min(len(after), len(before)) + 1):
            character = after[size - 1]
            start = (start * _BASE + ord(character)) % _MODULUS
            end = (end + ord(before[-size]) * power) % _MODULUS
            power = power * _BASE % _MODULUS
            if size < self._space and character.isspace():
                self._space = size
            if size < self._letter and character.isalnum():
                if character.isnumeric():
                    self._numeral = min(self._numeral, size)
                else:
                    self._letter = size
            if start == end:
                self._ends.append(size)
        self._hashes = (start, end, power)
        if len(after) >= self._next_probe:
            self._searching, self._next_probe = after in before, 2 * len(after)

    def _longest_repeat(self) -> int:
        # Whether a word has ended can depend on the next two characters.
        certain = len(self._after) - 2
        ends, self._ends = self._ends, [size for size in self._ends[-2:] if size > certain]
        repeats = (size for size in reversed(ends) if self._is_repeat(size))
        longest = next(repeats, self._repeat)
        self._repeat = (
            longest if longest <= certain else next((n for n in repeats if n <= certain), self._repeat)
        )
        return longest

    def _is_repeat(self, size: int) -> bool:
        before, after = self._before, self._after
        start = len(before) - size
        begins_word = after[0].isalnum() or start == 0 or before[start - 1].isspace()
        # Numbers often recur by chance, as in a code read out digit by digit.
        only_numerals = self._numeral <= size < self._letter
        return (
            begins_word
            and (start == 0 or not only_numerals)
            and not _splits_word(before, start)
            and (size >= self._space or not _splits_word(after, size))
            and (size > 1 or not is_unspaced(after[0]))
            and before.endswith(after[:size])
        )
