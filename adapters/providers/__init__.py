"""One module a provider. Each defines `PROVIDER`, and its file name is the provider's name."""

import importlib
import pkgutil
from functools import cache

from .. import _checks as checks
from .._errors import ArgumentValueError
from ._base import Provider


@cache
def names() -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))


def load(name: str) -> type[Provider]:
    checks.identifier("provider", name)
    if name not in names():
        raise ArgumentValueError(f"provider must be one of {', '.join(names())}, not {name!r}")
    provider: type[Provider] = importlib.import_module(f"{__name__}.{name}").PROVIDER
    return provider
