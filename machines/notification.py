from statemachine import State

from .runtime.declaring import Chart, Event, never

DISPATCH = Event("dispatch")
TOLD = Event("told")
MISSED = Event("missed")
MISSED_LAST = Event("missed_last")  # on its last attempt
TAKEN_BACK = Event("taken_back")
EXPIRE = Event("expire")
CLOSE = Event("close")


class NotificationChart(Chart):
    """The life of one background result, as the application sees it.

    A miss uses up an attempt, and a lost connection does not. Only a queued one expires.
    """

    queued = State(initial=True)
    sent = State()
    delivered = State(final=True)
    expired = State(final=True)
    failed = State(final=True)

    dispatch = queued.to(sent, on=["leave_queue", "count_attempt", "report"]) | never(sent)
    told = sent.to(delivered, on="report") | never(queued)
    missed = sent.to(queued, on="requeue") | never(queued)
    missed_last = sent.to(failed, on="report") | never(queued)
    taken_back = sent.to(queued, on=["uncount_attempt", "requeue"]) | never(queued)
    expire = queued.to(expired, on=["leave_queue", "report"]) | never(sent)
    close = queued.to(failed, on=["leave_queue", "report"]) | sent.to(failed, on="report")
