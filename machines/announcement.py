from statemachine import State

from .runtime.declaring import Chart, Event, never, stay

FLOOR_FREE = Event("floor_free")
DISPATCH = Event("dispatch")
REFUSED = Event("refused")
TOOL_CALL = Event("tool_call")
REPLY_BEGAN = Event("reply_began")  # the reply that it drew, and no other
FINISHED = Event("finished")
CUT = Event("cut")
SAID_NOTHING = Event("said_nothing")
UNANSWERED = Event("unanswered")
INTERRUPTED = Event("interrupted")
DISCONNECTED = Event("disconnected")
CLOSED = Event("closed")


class AnnouncementChart(Chart):
    """One attempt to have the model tell a notification.

    It is `asked` once sent, `telling` once the reply that it drew has begun, and a success when that
    reply ends whole. A refused request is repeated without the text, which the provider kept. An
    interruption with no reply under way may be our own doing, so it is no miss, unless the reply has
    called a tool: Vertex ends the turn around a call.
    """

    none = State(initial=True)
    asked = State()
    awaiting_tool = State()
    telling = State()
    unrequested = State()

    floor_free = unrequested.to(asked, on="ask") | stay(none) | never(asked, awaiting_tool, telling)
    dispatch = none.to(asked, on=["send_text", "ask"]) | never(asked, awaiting_tool, telling, unrequested)
    refused = asked.to(unrequested, on="yield_floor") | never(none, awaiting_tool, telling, unrequested)
    tool_call = asked.to(awaiting_tool) | stay(none, awaiting_tool, telling, unrequested)
    reply_began = telling.from_(asked, awaiting_tool, on="forget_request") | stay(none, telling, unrequested)
    finished = telling.to(none, on=["deliver", "yield_floor"]) | stay(none, asked, awaiting_tool, unrequested)
    cut = telling.to(none, on=["miss", "yield_floor"]) | stay(none, asked, awaiting_tool, unrequested)
    said_nothing = telling.to(none, on=["miss", "yield_floor", "back_off"]) | stay(
        none, asked, awaiting_tool, unrequested
    )
    unanswered = none.from_(asked, awaiting_tool, on=["miss", "yield_floor"]) | stay(
        none, telling, unrequested
    )
    interrupted = awaiting_tool.to(none, on=["miss", "yield_floor"]) | stay(none, asked, telling, unrequested)
    disconnected = none.from_(
        asked, awaiting_tool, telling, unrequested, on=["take_back", "yield_floor"]
    ) | stay(none)
    closed = none.from_(asked, awaiting_tool, telling, unrequested, on=["fail", "yield_floor"]) | stay(none)
