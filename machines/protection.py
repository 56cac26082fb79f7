from statemachine import State

from .runtime.declaring import Chart, Event, never, stay

PROTECTED_SENT = Event("protected_sent")
ATTEMPT_OVER = Event("attempt_over")  # heard, missed, taken back, or waiting to be requested again
TOOL_CALL = Event("tool_call")
ALL_HEARD = Event("all_heard")


class ProtectionChart(Chart):
    """Whether the microphone is muted, for a notification with `interruptible=False`.

    Meanwhile speech cuts nothing, and high priority waits. A tool may take long, so a call unmutes once
    the audio before it is heard.
    """

    open = State(initial=True)
    muted = State()
    after_call = State()

    protected_sent = open.to(muted) | never(muted, after_call)
    attempt_over = open.from_(muted, after_call) | stay(open)
    tool_call = muted.to(after_call) | stay(open, after_call)
    all_heard = after_call.to(open) | stay(open, muted)
