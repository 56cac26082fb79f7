"""Test your own agent and sink, with no key. Needs the `testing` extra."""

from typing import TYPE_CHECKING

from ..errors import MissingExtraError

try:
    import hypothesis as _hypothesis  # noqa: F401
except ImportError as error:
    raise MissingExtraError("turnkeeper.testing", "testing") from error

from ..clock import FakeClock
from .call_machine import CallMachine
from .provider_check import check_provider
from .scenario import Scenario, calls
from .simulator import SimulatedCall, simulate
from .sinks import sink_machine

if TYPE_CHECKING:
    from .fake.provider import FakeProvider
else:

    def __getattr__(name):
        """Only the fake provider needs websockets and trustme, which an older install of the extra lacks."""
        if name != "FakeProvider":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            from .fake.provider import FakeProvider
        except ImportError as error:
            raise MissingExtraError("FakeProvider", "testing") from error
        return FakeProvider


__all__ = [
    "CallMachine",
    "FakeClock",
    "FakeProvider",
    "Scenario",
    "SimulatedCall",
    "calls",
    "check_provider",
    "simulate",
    "sink_machine",
]
