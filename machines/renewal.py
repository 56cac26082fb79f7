from statemachine import State

from .runtime.declaring import Chart, Event, never, stay, tell

RENEW = Event("renew")
RENEW_NOW = Event("renew_now")
AT_REST = Event("at_rest")  # nobody speaks, no reply is due or under way, and all is heard and transcribed
TEXT_MISSING = Event("text_missing")  # at rest, but for a transcript
BUSY = Event("busy")
TEXT_TIMEOUT = Event("text_timeout")
TOOL_CALL = Event("tool_call")
SOCKET_GONE = Event("socket_gone")
CONNECTED = Event("connected")


class RenewalChart(Chart):
    """The move to a fresh session, from `renew` until that is connected.

    The old session may finish what it is saying, but is given nothing new: open tool calls become the next
    session's, so their results are told there. A reply that only awaits a tool ends whole.
    """

    same_session = State(initial=True)
    finishing = State()
    awaiting_text = State()
    moving = State()

    renew = same_session.to(finishing, on=tell("CallsMoveOn")) | stay(finishing, awaiting_text, moving)
    renew_now = (
        same_session.to(moving, on=tell("CallsMoveOn"))
        | moving.from_(finishing, awaiting_text, on="stop_timer")
        | stay(moving)
    )
    at_rest = moving.from_(finishing, awaiting_text, on="stop_timer") | stay(same_session, moving)
    text_missing = finishing.to(awaiting_text, on="start_timer") | stay(same_session, awaiting_text, moving)
    busy = awaiting_text.to(finishing, on="stop_timer") | stay(same_session, finishing, moving)
    text_timeout = awaiting_text.to(moving) | never(same_session, finishing, moving)
    tool_call = stay(finishing, awaiting_text, moving, on=tell("CallsMoveOn")) | stay(same_session)
    socket_gone = moving.from_(
        finishing, awaiting_text, moving, on=["stop_timer", tell("LeftAtToolCall")]
    ) | stay(same_session)
    connected = moving.to(same_session) | stay(same_session) | never(finishing, awaiting_text)
