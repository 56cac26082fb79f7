"""Endpointing: how long to wait after the user stops, before a reply may be heard. `answer_after` decides."""

import logging
from itertools import takewhile

from .. import checks
from ..text.endings import usual_wait
from .context import Context
from .history.history import History

logger = logging.getLogger("turnkeeper")


class Endpointing:
    def __init__(self, context: Context, history: History) -> None:
        self._context, self._history, given = context, history, context.options.answer_after
        self._function = given if callable(given) else None
        self.seconds = 0 if given is None or callable(given) else given
        """The wait, if it is the same after every turn."""
        self.reads_words = given is None or callable(given)
        self.waits = self.reads_words or bool(given)

    def turn(self) -> str:
        """The user's words from the first that is still owed an answer."""
        if not (owed := self._history.debts.questions()):
            return ""
        first = min(each.id for each in owed)
        since = takewhile(lambda each: each.id >= first or each.role != "user", self._history.latest_said())
        return " ".join(reversed([each.text for each in since if each.role == "user"]))

    def _agents_last_words(self) -> str:
        last_owed = max(each.id for each in self._history.debts.questions())
        said = self._history.latest_said()
        return next((each.text for each in said if each.role != "user" and each.id < last_owed), "")

    def seconds_after(self, turn: str) -> float:
        if self._function is None:
            return usual_wait(turn)
        try:
            seconds = self._function(turn, self._agents_last_words())
            checks.wait("what answer_after returns", seconds)
        except Exception as error:
            logger.warning("answer_after raised %s, so the usual wait applies", type(error).__name__)
            logger.debug("its traceback, which may quote the user", exc_info=True)
            seconds = usual_wait(turn)
        if self._context.on_wait_chosen:
            self._context.on_wait_chosen(seconds)
        return seconds
