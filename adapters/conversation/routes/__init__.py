"""The wiring, as one table: for each signal, report or input, the steps that it becomes, in order."""

from . import from_application, from_parts, from_provider

SECTIONS = {
    "Signals from the provider": from_provider.ROUTES,
    "Reports from the parts": from_parts.ROUTES,
    "Inputs from the application": from_application.ROUTES,
}
ROUTES = {head.partition("(")[0]: (head, steps) for each in SECTIONS.values() for head, steps in each.items()}
