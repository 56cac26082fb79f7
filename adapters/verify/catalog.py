"""Every chart, with the class that carries out its actions."""

from ..aio.link import Link
from ..aio.sockets import Connection
from ..conversation.delivery.announcer import Announcer
from ..conversation.delivery.fillers import Filler
from ..conversation.delivery.floor import Floor, Speakers
from ..conversation.delivery.interruption import Interruption
from ..conversation.delivery.notification import NotificationMachine
from ..conversation.delivery.owed_answer import OwedAnswer
from ..conversation.delivery.reply_progress import ReplyProgress
from ..conversation.delivery.requested_reply import RequestedReply
from ..conversation.delivery.requester import Requester
from ..conversation.delivery.session import Session
from ..conversation.delivery.tools import ToolCallMachine
from ..conversation.history.by_id import ById
from ..conversation.history.by_order import ByOrder
from ..conversation.history.by_time import ByTime
from ..conversation.history.replays import Replays
from ..conversation.history.slots import AgentMessage, UserMessage
from ..conversation.hold import Hold
from ..conversation.playback.clip import Clip
from ..conversation.playback.hearing import Hearing
from ..conversation.playback.playback import Playback
from ..conversation.routes import ROUTES
from ..conversation.user_turn import UserTurn
from ..documented.queue import Queue
from ..documented.reservations import Reservation
from ..documented.turn import Turn
from ..machines.runtime.declaring import TELL, name_of
from ..machines.runtime.machine import Machine

SUBJECTS: dict[str, tuple[type[Machine], ...]] = {
    "The documented classes": (Turn, Reservation, Queue),
    "The user's turn": (UserTurn, UserMessage),
    "The agent's turn": (Speakers, RequestedReply, ReplyProgress, AgentMessage),
    "Interruptions": (Interruption, Hold),
    "Owed answers": (OwedAnswer, Requester, ToolCallMachine),
    "Playback": (Hearing, Playback, Clip),
    "The floor": (Floor,),
    "Notifications": (Announcer, NotificationMachine, Filler),
    "Placing text": (ByOrder, ById, ByTime),
    "The session": (Session, Replays, Link, Connection),
}
DRIVERS = tuple(driver for drivers in SUBJECTS.values() for driver in drivers)
CHARTS = tuple(driver.chart for driver in DRIVERS)
CHART_NAMES = tuple(map(name_of, CHARTS))
EXPLORED = tuple(driver.chart for driver in DRIVERS if driver not in (Link, Connection))
"""The asyncio shell needs sockets and real time, so tests cover its charts instead."""


def reports_of(driver: type[Machine], action: str) -> list[str]:
    """The reports that this action may give: those that it, or its code, names."""
    code = getattr(getattr(driver, action, None), "__code__", None)
    return [name for name in (code.co_consts if code else [action.removeprefix(TELL)]) if name in ROUTES]
