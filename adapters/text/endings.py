"""Whether a turn looks finished, by its last word. The lists are English, and no language is detected."""

import unicodedata

from ..options import HESITATIONS
from .words import words_of

_UNFINISHED_SECONDS = 1.7
_CONJUNCTIONS = (
    "and or but nor because cause cos so if unless although whereas while until than whether as then"
)
_ARTICLES = "a an the my your our their its"
_PREPOSITIONS = """
    of to at for from with without into onto in on by about towards toward between via
    above below beneath beside under underneath across along among during through like around past near"""
_AUXILIARIES = """
    am is are was were be been being have has had do does did will would shall should can could may might must
    im ive id youre youve youll hes shes theyre theyve weve theres"""
_NUMBERS = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand"""
_GOES_ON = {*HESITATIONS, *f"{_CONJUNCTIONS} {_ARTICLES} {_PREPOSITIONS} {_AUXILIARIES} {_NUMBERS}".split()}
_LAST_CHARACTERS = 100


def usual_wait(turn: str) -> float:
    """The seconds of quiet to wait for, before the reply to this turn is heard."""
    # Normalising turns full-width marks into plain ones, and an ellipsis into three dots.
    ending = unicodedata.normalize("NFKC", turn[-_LAST_CHARACTERS:]).rstrip(" \n\t\"'”’)»」")
    if ending.endswith(("?", "!", "؟")) or not ending:
        return 0
    last = "".join(words_of(ending)[-1:])
    goes_on = last in _GOES_ON or last[-1:].isdigit() or ending.endswith((",", "...", "、", "،"))
    return _UNFINISHED_SECONDS if goes_on else 0
