"""Every chart, with the class that carries out its actions."""

from ..aio.link import Link
from ..aio.sockets import Sockets
from ..conversation import signals
from ..conversation.delivery.announcer import Announcer
from ..conversation.delivery.floor import Floor
from ..conversation.delivery.generation import Generation
from ..conversation.delivery.notification import Result
from ..conversation.delivery.requests import Requests
from ..conversation.delivery.silence import Silence
from ..conversation.delivery.tools import Call
from ..conversation.history.detector import Detector
from ..conversation.history.exchange import Exchange
from ..conversation.history.items import Items
from ..conversation.history.replays import Replays
from ..conversation.history.slots import ReplySlot, UserSlot
from ..conversation.playback.clip import Clip
from ..conversation.playback.hearing import Hearing
from ..conversation.playback.playback import Playback
from ..conversation.response import Response
from ..documented.queue import Gate
from ..documented.reservations import Reservation
from ..documented.turn import Turn
from ..machines.runtime.machine import Machine
from ..signals import Signal

PARTS: dict[str, tuple[type[Machine], ...]] = {
    "TranscriptManager": (Turn, Reservation),
    "BackgroundNotificationQueue": (Gate,),
    "router": (Response,),
    "history": (Detector, Exchange, Items, Replays, UserSlot, ReplySlot),
    "delivery": (Floor, Announcer, Result, Call, Requests, Generation, Silence),
    "playback": (Hearing, Clip, Playback),
    "attach": (Link, Sockets),
}
DRIVERS = tuple(driver for drivers in PARTS.values() for driver in drivers)
CHARTS = tuple(driver.chart for driver in DRIVERS)
EXPLORED = tuple(driver.chart for driver in DRIVERS if driver not in PARTS["attach"])
"""The asyncio shell needs sockets and real time, so tests cover its charts instead."""

CALLS = (
    ("turn", "reservation"),
    ("detector", "exchange"),
    ("detector", "items"),
    ("replays", "utterance"),
    ("replays", "reply"),
    ("exchange", "utterance"),
    ("exchange", "reply"),
    ("items", "utterance"),
    ("items", "reply"),
    ("announcement", "notification"),
    ("hearing", "clip"),
    ("hearing", "playback"),
)
"""Whose actions fire events at whom. A test compares these with real runs."""


def signals_of(driver: type[Machine], action: str) -> list[str]:
    """The signals that this action may raise: those that its code names."""
    code = getattr(getattr(driver, action, None), "__code__", None)
    known = {each.__name__ for each in Signal.__subclasses__() if each.__module__ == signals.__name__}
    return [name for name in (code.co_names if code else ()) if name in known]
