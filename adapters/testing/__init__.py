"""Fuzz your own sink and agent code from your own tests. Needs the `testing` extra."""

from ..errors import MissingExtraError

try:
    import hypothesis as _hypothesis  # noqa: F401
except ImportError as error:
    raise MissingExtraError("turnkeeper.testing", "testing") from error

from .clock import FakeClock
from .scenario import Scenario, calls
from .simulator import SimulatedCall, simulate
from .sinks import sink_machine

__all__ = ["FakeClock", "Scenario", "SimulatedCall", "calls", "simulate", "sink_machine"]
