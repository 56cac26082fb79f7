from statemachine import State

from .chart import Chart, never, stay


class NotificationChart(Chart):
    """The life of one background result.

    It is `asked` once sent, `announcing` once the reply that it drew has begun, and delivered when
    that reply ends whole. A miss uses up an attempt; a lost connection does not. A refused request
    is repeated without the text, which the provider kept. Callers see `asked`, `announcing` and
    `refused` as "sent".
    """

    queued = State(initial=True)
    asked = State()
    announcing = State()
    refused = State()
    missed = State()
    delivered = State(final=True)
    expired = State(final=True)
    failed = State(final=True)

    dispatch = (
        queued.to(asked, on=["leave_queue", "send_text", "ask", "report"])
        | refused.to(asked, on="ask")
        | never(asked, announcing, missed)
    )
    claim = asked.to(announcing) | stay(announcing) | never(queued, refused, missed)
    refuse = asked.to(refused, on="pause") | never(queued, announcing, refused, missed)
    finish = (
        announcing.to(delivered, on=["leave_flight", "report"]) | stay(asked, refused) | never(queued, missed)
    )
    cut_off = (
        announcing.to(missed, on=["leave_flight", "count_attempts"])
        | stay(asked, refused)
        | never(queued, missed)
    )
    said_nothing = (
        announcing.to(missed, on=["leave_flight", "back_off", "count_attempts"])
        | stay(asked, refused)
        | never(queued, missed)
    )
    unanswered = (
        asked.to(missed, on=["leave_flight", "count_attempts"])
        | stay(announcing)
        | never(queued, refused, missed)
    )
    retry = missed.to(queued, on="requeue") | never(queued, asked, announcing, refused)
    give_up = missed.to(failed, on="report") | never(queued, asked, announcing, refused)
    lose = queued.from_(asked, announcing, refused, on=["leave_flight", "refund", "requeue"]) | never(
        queued, missed
    )
    expire = queued.to(expired, on=["leave_queue", "report"]) | never(asked, announcing, refused, missed)
    close = (
        queued.to(failed, on=["leave_queue", "report"])
        | failed.from_(asked, announcing, refused, on=["leave_flight", "report"])
        | never(missed)
    )
