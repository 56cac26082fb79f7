"""One module a provider. Each defines `PROVIDER`, and is imported when it is first used."""

import importlib

from .. import checks
from ..errors import ArgumentValueError
from .base import Provider

NAMES = ("gemini", "openai", "xai")


def load(name: str) -> type[Provider]:
    checks.identifier("provider", name)
    if name not in NAMES:
        raise ArgumentValueError(f"provider must be one of {', '.join(NAMES)}, not {name!r}")
    provider: type[Provider] = importlib.import_module(f"{__name__}.{name}").PROVIDER
    return provider
