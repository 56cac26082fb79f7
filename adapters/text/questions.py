"""What a "yeah" means, by where in the agent's words it is said."""

import re
from typing import Literal

from .overlap import is_unspaced

Meaning = Literal["listening", "answer", "ambiguous"]

_SENTENCE_END = re.compile(r"[.!?؟…]+[\"'”’)]*(?=\s|$)|[。！？]+")
_WORDS_BEFORE_AN_ANSWER = 2


def _answerable_from(text: str, start: int, end: int) -> int:
    """The end of a question's second word; or of its last word but one, if it is shorter."""
    ends = [start]
    for index in range(start + 1, end):
        if (text[index].isspace() and not text[index - 1].isspace()) or is_unspaced(text[index - 1]):
            ends.append(index)
    return ends[: _WORDS_BEFORE_AN_ANSWER + 1][-1]


def meaning_of_assent(text: str, heard: int) -> Meaning:
    """Assent began once `heard` characters of this reply had been heard.

    It answers a question from that question's third word to the end of the next sentence. If another
    question follows, it is ambiguous: by the reply's end it would seem to answer that one.
    """
    marks = list(_SENTENCE_END.finditer(text))
    bounds = [0, *(mark.end() for mark in marks), len(text) + 1]
    questions = [number for number, mark in enumerate(marks) if not set(mark[0]).isdisjoint("?؟？")]
    for number in reversed(questions):
        start, end, end_of_next = bounds[number : number + 3]
        if start <= heard < end_of_next and heard >= _answerable_from(text, start, end):
            return "answer" if number == questions[-1] else "ambiguous"
    return "listening"
