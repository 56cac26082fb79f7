"""Fuzz your own sink and agent code from your own tests. Needs the `testing` extra."""

from .._errors import MissingExtraError

try:
    import hypothesis as _hypothesis  # noqa: F401
except ImportError as error:
    raise MissingExtraError("turnkeeper.testing", "testing") from error

from ._clock import FakeClock
from ._scenario import Scenario, calls
from ._simulator import SimulatedCall, simulate
from ._sink_machine import sink_machine

__all__ = ["FakeClock", "Scenario", "SimulatedCall", "calls", "simulate", "sink_machine"]
