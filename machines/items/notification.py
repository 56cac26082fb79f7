from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay

DISPATCH = Event("dispatch")
TOLD = Event("told")
MISSED = Event("missed")
# The notification was missed on its last attempt.
MISSED_LAST = Event("missed_last")
TAKEN_BACK = Event("taken_back")
# The cut that took the notification back has turned out to be a miss.
CHARGED = Event("charged")
CHARGED_LAST = Event("charged_last")
SPENT = Event("spent")
CANCEL = Event("cancel")
EXPIRE = Event("expire")
CLOSE = Event("close")


class NotificationChart(Chart):
    """The life of one background result, as the application sees it.

    A miss uses up an attempt, and a lost connection does not. Only a queued one expires. One that is
    cancelled after it was sent is `unwanted`, which the application sees as `sent`: it is never told again.
    So is a `say` or a `generate_reply` that is `spent`, since the caller has begun to hear it.
    """

    queued = State(initial=True)
    sent = State()
    unwanted = State()
    delivered = State(final=True)
    expired = State(final=True)
    failed = State(final=True)
    cancelled = State(final=True)

    dispatch = queued.to(sent, on=["leave_queue", "count_attempt", "report"]) | never(sent, unwanted)
    told = delivered.from_(sent, unwanted, on="report") | never(queued)
    missed = sent.to(queued, on="requeue") | unwanted.to(cancelled, on="report") | never(queued)
    missed_last = sent.to(failed, on="report") | unwanted.to(cancelled, on="report") | never(queued)
    taken_back = (
        sent.to(queued, on=["uncount_attempt", "requeue"])
        | unwanted.to(cancelled, on=["uncount_attempt", "report"])
        | never(queued)
    )
    charged = stay(queued, on="count_attempt") | never(sent, unwanted)
    charged_last = queued.to(failed, on=["leave_queue", "count_attempt", "report"]) | never(sent, unwanted)
    spent = sent.to(unwanted) | stay(unwanted) | never(queued)
    cancel = queued.to(cancelled, on=["leave_queue", "report"]) | sent.to(unwanted) | stay(unwanted)
    expire = queued.to(expired, on=["leave_queue", "report"]) | never(sent, unwanted)
    close = (
        queued.to(failed, on=["leave_queue", "report"])
        | sent.to(failed, on="report")
        | unwanted.to(cancelled, on="report")
    )
