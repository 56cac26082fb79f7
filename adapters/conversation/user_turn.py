"""Marks the user's utterances and collects their keys, as the user_turn chart directs."""

from .. import limits
from ..events import KeysEntered
from ..machines.call import user_turn
from .context import Context, Timed
from .history.placement import Placement

# The provider may signal speech this many seconds after the application has heard the same speech end.
# A longer time would merge an utterance that the provider missed with the next, and lose its text.
SIGNAL_LAG = 1


class UserTurn(Timed, chart=user_turn.UserTurnChart):
    timeout, seconds = user_turn.ENTRY_OVER, 2.5
    _keys = ""

    def __init__(self, context: Context, placement: Placement) -> None:
        super().__init__(context)
        self._placement = placement
        if context.options.external_stt:
            self.fire(user_turn.EXPECT_EXTERNAL)

    def provider_started(self, item: str | None) -> None:
        ended = self._placement.latest.ended if self._placement.latest else None
        is_soon = ended is not None and self._context.timers.now - ended <= SIGNAL_LAG
        self.fire(user_turn.PROVIDER_STARTED_SOON if is_soon else user_turn.PROVIDER_STARTED, item)

    def press(self, key: str, *, private: bool) -> None:
        self.fire(user_turn.PRIVATE_KEY if private else user_turn.KEY, key)

    def has_whole_entry(self) -> bool:
        return self._keys.endswith("#") or len(self._keys) >= limits.KEYS

    def public_keys(self) -> str:
        return "" if self.is_in("private_entry") else self._keys

    # Actions.

    def mark_start(self, item: str | None) -> None:
        self._placement.speech_started(item)

    def mark_end(self, _: None) -> None:
        self._placement.speech_stopped()

    def suspect_speech(self, _: None) -> None:
        self._placement.speech_suspected()

    def confirm_speech(self, _: str | None) -> None:
        self._placement.speech_confirmed()

    def end_question(self, _: None) -> None:
        self._placement.question_over()

    def collect(self, key: str) -> None:
        self._keys += key

    def enter_keys(self, _: None) -> None:
        keys, self._keys = self._keys, ""
        self.tell("KeysTyped", keys)
        self._context.events.items.append(KeysEntered(keys))

    def enter_private_keys(self, _: None) -> None:
        keys, self._keys = self._keys, ""
        self.tell("KeysWithheld", len(keys.removesuffix("#")))
        self._context.events.items.append(KeysEntered(keys, private=True))
