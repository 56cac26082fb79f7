"""The words that are new, when a recogniser goes on with an utterance that it had finished."""

import re
from difflib import SequenceMatcher

from .overlap import is_unspaced

# At most this many words are compared.
_LONGEST = 500


def _words(text: str) -> list[re.Match[str]]:
    spaced = "".join(" " if is_unspaced(each) else each for each in text)
    found = [
        *re.finditer(r"\w+", spaced),
        *(each for each in re.finditer(r"\w", text) if is_unspaced(each[0])),
    ]
    return sorted(found, key=re.Match.start)


def _compared(text: str) -> list[str]:
    return [each[0].casefold() for each in _words(text)[:_LONGEST]]


def repeats(draft: str, text: str) -> bool:
    """Whether the text has at least half of the draft's words."""
    old, new = _compared(draft), set(_compared(text))
    return bool(old) and 2 * sum(word in new for word in old) >= len(old)


def after_repeat(earlier: str, text: str) -> str:
    """Most recognisers give the whole utterance again, perhaps revised; some give only the rest."""
    old, new = _compared(earlier), _compared(text)
    blocks = SequenceMatcher(None, old, new[: len(old) + 2], autojunk=False).get_matching_blocks()[:-1]
    same = sum(block.size for block in blocks)
    is_whole_again = new == old[: len(new)] or (2 * same > len(old) and blocks[0].b <= blocks[0].a + 1)
    if not (blocks and is_whole_again):
        return text
    # A word at the end that was revised is new, since the earlier message has it wrong.
    rest = _words(text)[blocks[-1].b + blocks[-1].size :]
    return text[rest[0].start() :] if rest else ""
