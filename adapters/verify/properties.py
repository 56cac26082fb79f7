"""The properties that `turnkeeper verify` decides. The models judge them from inputs and outputs."""

from typing import NamedTuple

from ..machines.runtime.explorer import ViolationError


class Property(NamedTuple):
    name: str
    statement: str
    charts: tuple[str, ...]
    """The charts that could break it; all of them, if empty."""

    def require(self, holds: object, detail: str) -> None:
        if not holds:
            raise ViolationError(self.name, detail)


HELD = Property("no-send-while-held", "No notification is sent while held.", ("queue", "floor"))
CANCEL = Property(
    "no-needless-cancel",
    "Unless the user or the application stops it, a reply is cancelled only for high priority, and never "
    "with a blocking call open.",
    ("speakers", "floor"),
)
OVER_USER = Property(
    "no-send-over-the-user",
    "Nothing is sent while the user speaks, but the cancel of an announcement that began over them.",
    ("speakers",),
)
BUSY = Property(
    "no-send-while-busy",
    "No notification is sent offline, or during a reply, an owed reply, a blocking call or playback.",
    ("session", "speakers", "floor", "queue"),
)
ONE_IN_FLIGHT = Property(
    "one-in-flight", "At most one notification, or one batch, is in flight.", ("floor", "announcer")
)
PROMPT = Property(
    "no-idle-wait",
    "A notification waits only for a reason that is true.",
    ("speakers", "floor", "tool_call", "playback"),
)
HONEST = Property(
    "delivered-means-told",
    "A notification is delivered only when its own reply ends whole, and is sent at most max_attempts times.",
    ("announcer", "notification", "requested_reply"),
)
HEARD = Property(
    "delivered-means-heard",
    "A notification is delivered only once its reply has been heard to the end.",
    ("announcer", "hearing", "clip", "playback"),
)
ONLY_HEARD = Property(
    "only-heard-words",
    "With playback, a reply is committed with exactly the words that were heard.",
    ("hearing", "clip", "agent_message"),
)
STOPS = Property(
    "one-stop-a-cut", "Each cut stops the audio once, and none of that reply's audio follows.", ("hearing",)
)
CANCELLED = Property(
    "cancelled-is-not-sent", "A cancelled notification is never sent again.", ("notification", "announcer")
)
RESULT_KEPT = Property(
    "no-result-lost",
    "A tool's result that is refused, or outlives its socket, draws a reply or becomes one notification.",
    ("tool_call",),
)
GOODBYE = Property(
    "goodbye-is-told",
    "A call that is hanging up closes only after the notification in flight, even if it moves.",
    ("floor",),
)
NO_DOUBLE = Property(
    "nothing-doubled", "What a new session is given again stays out of the history.", ("replays",)
)
ANSWERED = Property(
    "every-turn-is-answered",
    "In a cascade, words, a tool's result and a reply that blank speech cut each lead to one valid request.",
    ("user_turn", "requester", "requested_reply"),
)
SEALED_ONCE = Property(
    "sealed-once",
    "A slot is sealed once, and committed once, in order.",
    ("reservation", "user_message", "agent_message"),
)
RANK = Property(
    "authoritative-wins", "Provisional text never replaces authoritative text.", ("turn", "user_message")
)
LOCK = Property("locked-stays-final", "A locked utterance is not finalized again.", ("turn",))
KEPT = Property(
    "no-text-lost",
    "Each piece of text reaches the history exactly once.",
    ("turn", "user_message", "agent_message", "by_order", "by_id"),
)
ORDER = Property(
    "spoken-order",
    "Text keeps its order, and a question comes before a reply that began after it.",
    ("by_order", "by_id", "user_turn"),
)
SLOTS_SEAL = Property(
    "every-slot-seals",
    "Given time, every slot seals.",
    ("reservation", "user_message", "by_order", "speakers"),
)
NOTIFICATIONS_END = Property(
    "every-notification-ends",
    "Given time, and that the application lets go, every notification ends.",
    ("floor", "announcer", "notification", "queue"),
)
PROTECTED = Property(
    "protected-is-not-cut",
    "Protected speech mutes the microphone, and is cut only by the application or the provider.",
    ("interruption",),
)
UNMUTES = Property(
    "never-stays-muted", "The microphone is muted only for an attempt, which ends.", ("interruption",)
)
CONTEXT_ONCE = Property("each-context-once", "Each session gets each context exactly once.", ("session",))
RENEWED = Property(
    "nothing-after-renew",
    "Nothing given after renew reaches the old session, and the move comes.",
    ("session",),
)
FRAME_ORDER = Property(
    "frames-in-order",
    "Contexts go before later text, and text before the request for its reply.",
    ("announcer",),
)
ATTEMPTS = Property(
    "own-attempts",
    "Each member of a batch fails when its own attempts are used, and no sooner.",
    ("notification",),
)
WHOLE_REPLY = Property(
    "text-and-unheard", "A reply's text and unheard are all that came of it.", ("agent_message", "clip")
)
SNAPSHOT = Property(
    "snapshot-is-a-drop", "A snapshot holds what a drop would leave.", ("session", "reply_progress")
)
SHOWN = Property(
    "what-is-shown", "Each change of status is one event, and a heard caption only grows.", ("hearing",)
)
IN_ORDER = Property(
    "every-word-in-order",
    "Every word of a reply reaches the speaker in order, through any pause, unless it is cut.",
    ("hold", "hearing", "clip"),
)
NO_TRACE = Property(
    "held-leaves-no-trace",
    "A held reply gives nothing until it is released, and nothing of a cancelled one is in a prompt.",
    ("hold",),
)
KEYS_PRIVATE = Property(
    "private-keys-stay-private", "A private key is in no frame, log, snapshot or repr.", ("user_turn",)
)
SPOKEN_ONCE = Property(
    "spoken-once", "A say that has begun to play is never played again.", ("announcer", "notification")
)
HANGS_UP = Property(
    "hang-up-is-final",
    "After hang_up the call is muted, no result begins, and the call closes within stall_timeout.",
    ("floor",),
)
ONLY_LISTENS = Property(
    "listening-is-silent", "While answering is off, no reply is requested and no result begins.", ("floor",)
)
EXPECTED = Property("no-unexpected-event", "No event comes in a state that declares it impossible.", ())
BOUNDED = Property("bounded", "Bounded input reaches finitely many states.", ())
REACHABLE = Property("no-unreachable-state", "Every declared state is reached.", ())
LIVE = Property("no-dead-transition", "Every transition that changes state or has an action is taken.", ())

ALL = (
    *(HELD, OVER_USER, BUSY, CANCEL, ONE_IN_FLIGHT, PROMPT, HONEST, SEALED_ONCE, RANK, LOCK, KEPT, ORDER),
    *(HEARD, ONLY_HEARD, STOPS, CANCELLED, RESULT_KEPT, GOODBYE, NO_DOUBLE, ANSWERED),
    *(PROTECTED, UNMUTES, CONTEXT_ONCE, RENEWED, FRAME_ORDER, ATTEMPTS, WHOLE_REPLY, SNAPSHOT, SHOWN),
    *(KEYS_PRIVATE, SPOKEN_ONCE, HANGS_UP, ONLY_LISTENS),
    *(IN_ORDER, NO_TRACE, SLOTS_SEAL, NOTIFICATIONS_END, EXPECTED, BOUNDED, REACHABLE, LIVE),
)
