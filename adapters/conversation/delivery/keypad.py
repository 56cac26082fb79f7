"""Collects the user's keys, as the keypad chart directs."""

from ... import limits
from ...events import KeysEntered
from ...machines import keypad
from ..context import Timed


class Keypad(Timed, chart=keypad.KeypadChart):
    timeout, seconds = keypad.ENTRY_OVER, 2.5
    _keys = ""

    def press(self, key: str, *, private: bool) -> None:
        self.fire(keypad.PRIVATE_KEY if private else keypad.KEY, key)

    def is_collecting(self) -> bool:
        return not self.is_in("no_entry")

    def is_private(self) -> bool:
        return self.is_in("private_entry")

    def is_complete(self) -> bool:
        return self._keys.endswith("#") or len(self._keys) >= limits.KEYS

    def public_keys(self) -> str:
        return "" if self.is_private() else self._keys

    # Actions.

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
