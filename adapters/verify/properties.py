"""The properties that `turnkeeper verify` decides. The models judge them from inputs and outputs."""

from typing import NamedTuple

from ..machines.explorer import ViolationError


class Property(NamedTuple):
    name: str
    statement: str
    charts: tuple[str, ...]
    """The charts that could break it; all of them, if empty."""

    def require(self, holds: object, detail: str) -> None:
        if not holds:
            raise ViolationError(self.name, detail)


HELD = Property("no-send-while-held", "No notification is sent while held.", ("queue", "floor"))
OVER_USER = Property(
    "no-send-over-the-user", "No notification, request or cancel is sent while the user speaks.", ("floor",)
)
BUSY = Property(
    "no-send-while-busy",
    "No notification is sent offline, or during a reply, an owed reply, a blocking call or playback.",
    ("floor", "queue"),
)
ONE_IN_FLIGHT = Property("one-in-flight", "At most one notification is in flight.", ("floor", "notification"))
PROMPT = Property("no-idle-wait", "A notification waits only for a reason that is true.", ("floor", "queue"))
HONEST = Property(
    "delivered-means-told",
    "A notification is delivered only when its own reply ends whole, and is sent at most max_attempts times.",
    ("notification",),
)
SEALED_ONCE = Property(
    "sealed-once",
    "A slot is sealed once, and committed once, in order.",
    ("reservation", "exchange", "reply"),
)
RANK = Property("authoritative-wins", "Provisional text never replaces authoritative text.", ("input",))
LOCK = Property("locked-stays-final", "A locked utterance is not finalized again.", ("input",))
KEPT = Property(
    "no-text-lost", "Text that is taken reaches the history.", ("input", "reply", "exchange", "turn")
)
SLOTS_SEAL = Property(
    "every-slot-seals", "Given time, every slot seals.", ("reservation", "exchange", "floor")
)
NOTIFICATIONS_END = Property(
    "every-notification-ends",
    "Given time, and that the application lets go, every notification ends.",
    ("floor", "notification", "queue"),
)
EXPECTED = Property("no-unexpected-event", "No event comes in a state that declares it impossible.", ())
BOUNDED = Property("bounded", "Bounded input reaches finitely many states.", ())
REACHABLE = Property("no-unreachable-state", "Every declared state is reached.", ())
LIVE = Property("no-dead-transition", "Every declared transition is taken.", ())

ALL = (
    *(HELD, OVER_USER, BUSY, ONE_IN_FLIGHT, PROMPT, HONEST, SEALED_ONCE, RANK, LOCK, KEPT),
    *(SLOTS_SEAL, NOTIFICATIONS_END, EXPECTED, BOUNDED, REACHABLE, LIVE),
)
