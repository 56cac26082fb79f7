"""What the model is told without being asked to reply: contexts, and the words of recordings."""

from dataclasses import dataclass

from ... import limits
from ...provider import Seed
from ...shapes import Entry
from ...text.json_text import line_of
from ..context import Context
from .outbox import Kind, Outbox, Outgoing


@dataclass(eq=False)
class Brief:
    entries: list[Entry]
    key: str | None = None
    message_id: int | None = None
    """Set for the words of a recording or a reply. A new session has those from the history instead."""


class Briefing:
    __slots__ = ("_before_renewal", "_context", "_outbox", "contexts", "waiting")

    def __init__(self, context: Context, outbox: Outbox) -> None:
        self._context, self._outbox = context, outbox
        self.contexts: list[Brief] = []
        self.waiting: list[Brief] = []
        self._before_renewal: list[Brief] | None = None

    def entries(self) -> list[Entry]:
        return [entry for each in self.contexts for entry in each.entries]

    def for_prompt(self) -> list[Brief]:
        return self.contexts if self._before_renewal is None else self._before_renewal

    def keep_from_this_session(self) -> None:
        """A renewal has begun, so contexts that come from now on are in no prompt until it is over."""
        self._before_renewal = self.for_prompt()

    def take_as_text(self) -> str:
        taken, self.waiting = self.waiting, []
        return "\n".join(line_of(entry) for each in taken for entry in each.entries)

    def add(self, entries: list[Entry], key: str | None, *, given: bool = False) -> None:
        replaced = [each for each in self.contexts if key is not None and each.key == key]
        kept = [each for each in self.contexts if each not in replaced]
        whole = [*(entry for each in kept for entry in each.entries), *entries]
        if len(whole) > limits.CONTEXT_ENTRIES:
            raise limits.exceeded(limits.CONTEXT_ENTRIES, "messages of context")
        if sum(len(each.text) + len(each.arguments) for each in whole) > limits.CONTEXT_CHARACTERS:
            raise limits.exceeded(limits.CONTEXT_CHARACTERS, "characters of context")
        for each in replaced:
            self._outbox.withdraw(each)
        new = [Brief(entries, key)] * bool(entries)
        self.contexts = kept + new
        self.waiting = [each for each in self.waiting if each not in replaced] + new * (
            self._context.traits.remembers and not given
        )

    def _outgoing(self, briefs: list[Brief]) -> list[Outgoing]:
        # Each prompt has the contexts anyway.
        if not self._context.traits.remembers:
            return []
        return [Outgoing(Seed(each.entries, self._outbox.seed_id), Kind.CONTEXT, each) for each in briefs]

    def tell_later(self, brief: Brief) -> None:
        self.waiting.append(brief)

    def release(self) -> None:
        self._outbox.waiting += self._outgoing(self.waiting)
        self.waiting = []

    def unsent(self) -> list[Brief]:
        return [
            *self.waiting,
            *(each.owner for each in self._outbox.waiting if isinstance(each.owner, Brief)),
        ]

    def for_session(self, known: frozenset[Brief]) -> list[Outgoing]:
        self._outbox.keep(lambda outgoing: not isinstance(outgoing.owner, Brief))
        self.waiting, self._before_renewal = [], None
        return self._outgoing([each for each in self.contexts if each not in known])
