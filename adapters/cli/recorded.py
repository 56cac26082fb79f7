"""What a call log says really happened, which outranks what this release's rules make of its inputs."""

from itertools import zip_longest
from typing import Any

from ..events import Message
from ..stored import checked, message_from
from .call import Call, Fate, Speech

_DIFFERS = "this release's rules would differ from what happened, which is shown"


def _brief(message: Message | None) -> str:
    if message is None:
        return "nothing"
    return f"{message.role}: {message.text[:60]!r}" + " [interrupted]" * message.interrupted


class Recorded:
    def __init__(self, lists_notifications: bool) -> None:
        self._lists_notifications = lists_notifications
        self._queued: list[Fate] = []
        self._messages: list[Message] = []
        self._outcomes: dict[int, tuple[str, int]] = {}

    def read(self, entry: dict[str, Any], now: float) -> None:
        for each in checked("queued", entry.get("queued", []), list):
            number = checked("notification", checked("each of queued", each, dict).get("notification"), int)
            self._queued.append(Fate(number, checked("text", each.get("text", entry.get("text")), str), now))
        self._messages += [
            message_from(each) for each in checked("committed", entry.get("committed", []), list)
        ]
        for outcome in checked("outcomes", entry.get("outcomes", []), list):
            checked("each of outcomes", outcome, dict)
            number = checked("notification", outcome.get("notification"), int)
            self._outcomes[number] = (
                checked("state", outcome.get("state"), str),
                checked("attempts", outcome.get("attempts"), int),
            )

    def overrule(self, call: Call, commits: int, closed: bool) -> None:
        """`commits` is how many of the call's messages the replay committed. A closed call has no others."""
        replayed = [each for each in call.speech if each.message.text]
        pairs = zip_longest(self._messages, [each.message for each in replayed[:commits]])
        for number, (real, ours) in enumerate(pairs, 1):
            # A truncation after the commit may have flagged ours since.
            if not (
                real
                and ours
                and (real.role, real.text) == (ours.role, ours.text)
                and real.interrupted <= ours.interrupted
            ):
                call.warnings.append(f"{_DIFFERS}: message {number} was {_brief(real)}, not {_brief(ours)}")
                ids = {each.id for each in self._messages}
                has_all = closed and bool(ids)  # a log that was written by hand may list none
                rest = [
                    each
                    for each in replayed[min(commits, len(self._messages)) :]
                    if not (has_all or each.message.id in ids)
                ]
                ends = [(each, each.start if each.end is None else each.end) for each in self._messages]
                call.speech = [*(Speech(each, each.start, end, end) for each, end in ends), *rest]
                break
        texts = [[each.text for each in fates] for fates in (self._queued, call.fates)]
        if self._lists_notifications and texts[0] != texts[1]:
            call.warnings.append(f"{_DIFFERS}: the notifications were others")
            call.fates = self._queued
        for fate in call.fates:
            real_outcome = self._outcomes.get(number := fate.number)
            if real_outcome and real_outcome != (fate.state, fate.attempts):
                call.warnings.append(
                    f"{_DIFFERS}: notification {number} was {real_outcome[0]} on attempt {real_outcome[1]}, "
                    f"not {fate.state} on attempt {fate.attempts}"
                )
                fate.state, fate.attempts = real_outcome

    def has_left(self, commits: int, call: Call) -> bool:
        """Whether the replay has already gone another way than the call did."""
        outcomes = ((self._outcomes.get(fate.number), fate.state) for fate in call.fates)
        return commits != len(self._messages) or any(real and real[0] != ours for real, ours in outcomes)
