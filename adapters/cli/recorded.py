"""What a call log says really happened, which outranks what this release's rules make of its inputs."""

from collections import Counter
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
    """Format 1 lists no results. Formats 2 and 3 list messages and outcomes, and 4 notifications too."""

    def __init__(self, version: int) -> None:
        self._version = version
        self._notified: set[str] = set()
        self._told: Counter[str] = Counter()
        self._queued: list[Fate] = []
        self._messages: list[Message] = []
        self._outcomes: dict[int, tuple[str, int]] = {}

    def read(self, entry: dict[str, Any], now: float) -> None:
        if entry["call"] == "notify":
            self._notified.add(checked("text", entry["text"], str))
        if "told" in entry:
            self._told[checked("told", entry["told"], str)] += 1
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
        if self._version == 1:
            self._overrule_format1(call)
        else:
            self._overrule_messages(call, commits, closed)
            self._overrule_notifications(call, closed)

    def _overrule_format1(self, call: Call) -> None:
        """Only `notify` made notifications in format 1, and the wire may show that one was told."""
        call.fates = [each for each in call.fates if each.text in self._notified]
        missing = self._told - Counter(each.text for each in call.fates if each.state == "delivered")
        for fate in call.fates:
            if fate.state != "delivered" and missing[fate.text] > 0:
                missing[fate.text] -= 1
                call.warnings.append(f"{_DIFFERS}: {fate.text[:60]!r} was delivered, not {fate.state}")
                fate.state = "delivered"

    def _overrule_messages(self, call: Call, commits: int, closed: bool) -> None:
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
                # A log that was written by hand may list no messages.
                has_all = closed and bool(ids)
                rest = [
                    each
                    for each in replayed[min(commits, len(self._messages)) :]
                    if not (has_all or each.message.id in ids)
                ]
                ends = [(each, each.start if each.end is None else each.end) for each in self._messages]
                call.speech = [*(Speech(each, each.start, end, end) for each, end in ends), *rest]
                break

    def _drop_results_that_were_not_told(self, call: Call) -> None:
        """A closed call has an outcome for each notification, so any more were made by today's rules."""
        made = [each for each in call.fates if each.text not in self._notified]
        for fate in made[::-1][: max(len(call.fates) - len(self._outcomes), 0)]:
            call.fates = [each for each in call.fates if each is not fate]
        for number, fate in zip(sorted(self._outcomes), call.fates, strict=False):
            fate.number = number

    def _overrule_notifications(self, call: Call, closed: bool) -> None:
        texts = [[each.text for each in fates] for fates in (self._queued, call.fates)]
        if self._version < 4 and closed and len(call.fates) > len(self._outcomes):
            self._drop_results_that_were_not_told(call)
        elif self._version >= 4 and texts[0] != texts[1]:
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
        has_other_outcome = any(real and real[0] != ours for real, ours in outcomes)
        return self._version > 1 and (commits != len(self._messages) or has_other_outcome)
