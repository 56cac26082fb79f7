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
