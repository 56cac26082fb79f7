"""How long text takes to say. docs/limits.md has the measurements."""

import unicodedata
from functools import lru_cache
from itertools import accumulate

# A letter or a space takes this many seconds.
_LETTER = 1 / 15.5
_DIGIT, _SYMBOL, _SPELLED = 0.35, 0.45, 0.15
_CLAUSE, _SENTENCE = 0.2, 0.4
_PAUSES = {**dict.fromkeys(",;:—–،", _CLAUSE), **dict.fromkeys(".?!…؟।", _SENTENCE)}
_UNSPACED_PAUSES = {**dict.fromkeys("，、；：", _CLAUSE), **dict.fromkeys("。？！", _SENTENCE)}
# By the first word of a character's Unicode name. These write a syllable, or leave out the vowels.
_SCRIPTS = {"CJK": 0.22, "HANGUL": 0.17, "ETHIOPIC": 0.17, "HIRAGANA": 0.13, "KATAKANA": 0.13}
_SCRIPTS |= dict.fromkeys(["ARABIC", "HEBREW", "THAI", "DEVANAGARI", "BENGALI", "TAMIL", "TELUGU"], 0.09)


@lru_cache(4096)
def _seconds(before: str, character: str) -> float:
    """Only the character before counts, so that more text never changes what came first."""
    category = unicodedata.category(character)
    if character.isspace():
        return 0 if before.isspace() else _LETTER + _PAUSES.get(before, 0)
    if category == "Nd":
        return _DIGIT
    if category in ("Sc", "Sm") or character in "%&@°":
        return _SYMBOL
    if category[0] != "L":
        return _UNSPACED_PAUSES.get(character, 0)
    if character.isupper() and before.isupper():
        return _SPELLED
    return _SCRIPTS.get(unicodedata.name(character, "").partition(" ")[0], _LETTER)


def times(text: str, rate: float | None, first: int = 0, start: float = 0.0) -> list[float]:
    """When each character begins, and the last ends. With a `rate`, every character takes the same time.

    The list begins with the character at `first`, which is spoken at the time `start`.
    """
    if rate is not None:
        return [count / rate for count in range(first, len(text) + 1)]
    return list(
        accumulate(map(_seconds, text[first - 1 :] if first else " " + text, text[first:]), initial=start)
    )


def seconds_to_say(text: str, rate: float | None) -> float:
    return times(text, rate)[-1]
