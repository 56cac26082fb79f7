"""Every chart, with the class that carries out its actions."""

from ..aio.link import Link
from ..aio.sockets import Connection
from ..conversation.delivery.announcer import Announcer
from ..conversation.delivery.answer import Answer
from ..conversation.delivery.fillers import Filler
from ..conversation.delivery.floor import Floor, Session, Speakers
from ..conversation.delivery.generation import Generation
from ..conversation.delivery.notification import NotificationMachine
from ..conversation.delivery.prompter import Prompter
from ..conversation.delivery.protection import Protection
from ..conversation.delivery.renewal import Renewal
from ..conversation.delivery.requester import Requester
from ..conversation.delivery.response import Response
from ..conversation.delivery.silence import Silence
from ..conversation.delivery.tools import ToolCallMachine
from ..conversation.delivery.voice import Voice
from ..conversation.history.detector import Detector
from ..conversation.history.exchange import Exchange
from ..conversation.history.items import Items
from ..conversation.history.replays import Replays
from ..conversation.history.segmenter import Segmenter
from ..conversation.history.slots import Reply, Utterance
from ..conversation.hold import Hold
from ..conversation.playback.barge_in import BargeIn
from ..conversation.playback.captions import Captions
from ..conversation.playback.clip import Clip
from ..conversation.playback.hearing import Hearing
from ..conversation.playback.playback import Playback
from ..conversation.routes import ROUTES
from ..documented.queue import Queue
from ..documented.reservations import Reservation
from ..documented.turn import Turn
from ..machines.runtime.declaring import TELL, name_of
from ..machines.runtime.machine import Machine

PARTS: dict[str, tuple[type[Machine], ...]] = {
    "TranscriptManager": (Turn, Reservation),
    "BackgroundNotificationQueue": (Queue,),
    "history": (Detector, Exchange, Items, Segmenter, Replays, Utterance, Reply),
    "delivery": (
        Session,
        Speakers,
        Floor,
        Announcer,
        Answer,
        NotificationMachine,
        ToolCallMachine,
        Requester,
        Response,
        Prompter,
        Voice,
        Generation,
        Silence,
        Protection,
        Renewal,
        Hold,
        Filler,
    ),
    "playback": (Hearing, Clip, Playback, BargeIn, Captions),
    "attach": (Link, Connection),
}
DRIVERS = tuple(driver for drivers in PARTS.values() for driver in drivers)
CHARTS = tuple(driver.chart for driver in DRIVERS)
CHART_NAMES = tuple(map(name_of, CHARTS))
EXPLORED = tuple(driver.chart for driver in DRIVERS if driver not in PARTS["attach"])
"""The asyncio shell needs sockets and real time, so tests cover its charts instead."""


def reports_of(driver: type[Machine], action: str) -> list[str]:
    """The reports that this action may give: those that it, or its code, names."""
    code = getattr(getattr(driver, action, None), "__code__", None)
    return [name for name in (code.co_consts if code else [action.removeprefix(TELL)]) if name in ROUTES]
