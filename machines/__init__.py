"""The rules of turnkeeper, as statecharts. They know no text, clock or I/O."""

from .chart import Chart
from .exchange import ExchangeChart
from .floor import FloorChart
from .input import InputChart
from .notification import NotificationChart
from .queue import QueueChart
from .reply import ReplyChart
from .reservation import ReservationChart
from .turn import TurnChart

CHARTS: tuple[type[Chart], ...] = (
    TurnChart,
    InputChart,
    ReplyChart,
    ReservationChart,
    QueueChart,
    ExchangeChart,
    FloorChart,
    NotificationChart,
)

CONNECTIONS: tuple[tuple[str, str, str], ...] = (
    ("TranscriptManager", "turn", "flush"),
    ("TranscriptManager", "input", "user text"),
    ("TranscriptManager", "reply", "model text"),
    ("TranscriptManager", "reservation", "late transcript"),
    ("BackgroundNotificationQueue", "queue", "offers, turn ends"),
    ("Conversation", "exchange", "text without ids"),
    ("Conversation", "floor", "speech, output, tools, link"),
    ("Conversation", "queue", "notify, hold"),
    ("Conversation", "reservation", "text with ids, deadlines"),
    ("Conversation", "notification", "claim, refusal, end of reply"),
    ("turn", "input", "flush"),
    ("turn", "reply", "end"),
    ("input", "reservation", "reserve"),
    ("exchange", "reservation", "reserve, fallback"),
    ("exchange", "floor", "prompted"),
    ("exchange", "input", "provider text"),
    ("exchange", "notification", "overtaken"),
    ("reservation", "input", "seal"),
    ("reservation", "reply", "end"),
    ("floor", "exchange", "reply lost"),
    ("floor", "reservation", "turn began, ended"),
    ("floor", "queue", "proceed"),
    ("floor", "notification", "claim, lose, close"),
    ("queue", "notification", "dispatch"),
    ("queue", "floor", "urgent"),
    ("notification", "floor", "launch, land"),
)
"""For the overview: who fires events at whom. A test compares the chart-to-chart pairs with a real run."""
