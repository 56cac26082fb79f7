"""The wiring between the parts. Each module is one story, and each route in it a plain function.

The rule of order: what a step reports is routed, with all that follows from it, before the next step.
`r.fire` sees to that, and so does an `r.drain()` after each call that may report. A route's last step
needs none, unless another route goes on from there.
"""

from . import (
    announcements,
    holding,
    phone,
    playback,
    replies,
    requests,
    sessions,
    speech,
    stopping,
    tools,
    turns,
)
from .table import ROUTES

__all__ = [
    "ROUTES",
    "announcements",
    "holding",
    "phone",
    "playback",
    "replies",
    "requests",
    "sessions",
    "speech",
    "stopping",
    "tools",
    "turns",
]
