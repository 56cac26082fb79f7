"""Replays a call log of format 3 or earlier by the rules of its day, where later ones would request more.

Such a log names the ids of its requests, but not which of its notifications turnkeeper made itself. One more
request would shift the ids, and then the tool calls and results that follow would be lost.
"""

from typing import Any

from ..conversation import absent
from ..conversation.core import Core
from ..conversation.delivery.requester import Requester
from ..conversation.router import Router
from ..conversation.routes import sessions, stopping
from ..machines import floor


class _RequesterThatRetries(Requester):
    """Then, only a reply that we had requested was asked for again, and only after a full back-off."""

    attempts = max_attempts = 1

    def prompt(self, *keys: str) -> None:
        self.attempts = 1
        super().prompt(*keys)

    def want_reply(self) -> None:
        self.attempts = 1
        super().want_reply()

    def reply_ended(self, outcome: str, empty: bool) -> None:
        was_answering = self.is_answering()
        super().reply_ended(outcome, empty)
        if outcome not in ("failed", "timeout") or not was_answering:
            return
        if self.attempts < self.max_attempts:
            self.attempts += 1
            self.tell("BackOff")
            self.want_again()
        else:
            self.want_none()


class OldRules:
    def __init__(self, core: Core) -> None:
        self._core, router = core, core.router
        self._call, self._cut_off = "", False
        vars(router.owed_answer)["fire"] = lambda *event: None  # no answer was owed
        router.voice = absent.VOICE  # and a reply needed neither words nor audio
        if router.requester:
            router.requester = retrying = _RequesterThatRetries(core.context, router.outbox)
            retrying.max_attempts = core.options.max_attempts
        old = {"Disconnected": self._disconnected, "Connected": self._connected, "GoOn": self._go_on}
        old["RequestDue"] = router.routes["RequestAllowed"]
        router.routes = {**router.routes, **old}

    def takes(self, name: str, entry: dict[str, Any]) -> bool:
        """Returns whether this line has been applied here, and so needs no call."""
        self._call = name
        if name == "from_snapshot" and isinstance(snapshot := entry["snapshot"], dict):
            self._cut_off = snapshot.get("cut_off") is True
        if name == "carry_on":
            self._note_cut_off(self._core.router)
        if name == "interrupt":  # it stopped only a reply that had begun
            with self._core.input(name):
                self._core.router.follow(stopping.interrupt)
        return name == "interrupt"

    def _go_on(self, r: Router) -> None:
        """Then, blank speech that cut a reply always had it requested again."""
        if not r.announcer.doubted:
            r.requester.want_reply()

    def _note_cut_off(self, r: Router) -> None:
        self._cut_off |= not r.speakers.is_in("settled") or r.floor.is_in("wanted")

    def _disconnected(self, r: Router) -> None:
        self._note_cut_off(r)
        sessions.disconnected(r)

    def _connected(self, r: Router) -> None:
        """Then, a question was asked again only if its reply was due when the socket went."""
        last = r.history.last_said()
        if (
            self._call == "carry_on"
            and self._cut_off
            and last
            and last.role == "user"
            and not r.outbox.asks()
        ):
            r.fire(r.floor, floor.WANT_REPLY)
        self._cut_off = False
        sessions.connected(r)
