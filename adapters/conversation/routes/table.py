"""Ties each route to the signal or the report that it follows."""

from collections.abc import Callable
from typing import Any, TypeVar

from ...provider import Signal, Traits
from ..router import Route, Router

AnyRoute = TypeVar("AnyRoute", bound=Route)
AnySignal = TypeVar("AnySignal")

ROUTES: dict[str, Route] = {}
"""By a report's name, or by a signal's as `name_of` gives it."""
_NEEDS: dict[str, dict[str, bool]] = {}
_CHOICE_FIELDS: dict[type, str] = {}


def on_report(name: str) -> Callable[[AnyRoute], AnyRoute]:
    """The route takes the fields that a part gives with `tell(name, ...)`."""

    def tie(route: AnyRoute) -> AnyRoute:
        ROUTES[name] = route
        return route

    return tie


def on_signal(
    kind: type[AnySignal], choice: tuple[str, str] | None = None, /, **needs: bool
) -> Callable[[Callable[[Router, AnySignal], None]], Callable[[Router, AnySignal], None]]:
    """The route takes a signal of this kind.

    Args:
        choice: A field and its value, for a signal that has a route for each value.
        needs: The traits without which a provider may not give the signal.
    """
    name = kind.__name__
    if choice:
        _CHOICE_FIELDS[kind], name = choice[0], f"{name}.{choice[1]}"
    _NEEDS[name] = needs
    return on_report(name)


def name_of(signal: Signal) -> str:
    """Such as `UserStarted`, or `UserText.delta`."""
    kind: Any = type(signal)
    field = _CHOICE_FIELDS.get(kind)
    return f"{kind.__name__}.{getattr(signal, field)}" if field else str(kind.__name__)


def missing_trait(signal: Signal, traits: Traits) -> str | None:
    """The trait that this signal needs and the provider lacks, if any, as in `ids=True`."""
    if getattr(signal, "item", None) and not traits.ids:
        return "ids=True"
    needs = _NEEDS[name_of(signal)]
    return next((f"{name}={value}" for name, value in needs.items() if getattr(traits, name) != value), None)
