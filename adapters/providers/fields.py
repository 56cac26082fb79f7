"""Reads fields of server events. An absent field and a null one are alike; a wrong type is an error."""

from collections.abc import Mapping
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from .. import checks, limits
from ..chunks import Chunk
from ..errors import EventError, OversizeEventError
from .base import Wire

T = TypeVar("T")

_PLAIN = frozenset([str, int, bytes, bool])
_EXPECTED: dict[type, str] = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


@cache
def _aliases(model: Any) -> dict[str, str]:
    return {
        name: field.serialization_alias or field.alias or name for name, field in model.model_fields.items()
    }


def _plain(value: Any) -> Any:
    """Like `model_dump(by_alias=True, exclude_unset=True)`, at a fraction of the cost."""
    if type(value) is list:
        return [_plain(each) for each in value]
    given = getattr(value, "__pydantic_fields_set__", None)
    if given is None:
        return value
    aliases, fields = _aliases(type(value)), value.__dict__  # type: ignore[arg-type]
    wire = {
        aliases[name]: each if type(each := fields[name]) in _PLAIN else _plain(each)
        for name in given
        if name in aliases
    }
    if extra := value.__pydantic_extra__:
        wire |= extra
    return wire


def as_wire(event: Any) -> Wire:
    """Unset fields of an SDK's object stay out: an explicit null can mean something."""
    wire: Wire
    if isinstance(event, type):
        raise checks.wrong_type("event", "a dict or an SDK's server event", event)
    if hasattr(event, "__pydantic_fields_set__"):
        wire = _plain(event)
    elif hasattr(event, "as_dict"):
        # Voice Live's events have this method.
        wire = event.as_dict()
    elif isinstance(event, Mapping):
        wire = dict(event)
    elif hasattr(event, "model_dump"):
        wire = event.model_dump(by_alias=True, exclude_unset=True, warnings=False)
    else:
        raise checks.wrong_type("event", "a dict or an SDK's server event", event)
    return wire


def malformed(name: str, kind: type, value: object) -> EventError:
    found = "missing" if value is None else type(value).__name__
    return EventError(f"malformed event: {name} must be {_EXPECTED.get(kind, 'a whole number')}, not {found}")


def name_of(event: Any) -> str:
    """Its type; or, where events have none, its fields and theirs."""
    if not (isinstance(event, Mapping) or hasattr(event, "model_dump") or hasattr(event, "as_dict")):
        return type(event).__name__
    event = as_wire(event)
    if isinstance(kind := event.get("type"), str):
        return repr(kind[:100])
    inner = ((name, each if isinstance(each, dict) and each else [""]) for name, each in event.items())
    paths = (f"{name}.{field}".rstrip(".") for name, fields in inner for field in fields)
    return repr(", ".join(islice(paths, 5))[:200] or "{}")


def required(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise malformed(name, kind, value)
    return value


def optional(parent: Wire, name: str, kind: type[T]) -> T | None:
    value = parent.get(name)
    return None if value is None else required(name, value, kind)


def text(parent: Wire, name: str) -> str:
    value = parent.get(name)
    if not isinstance(value, str):
        if value is None:
            return ""
        raise malformed(name, str, value)
    if len(value) > limits.MESSAGE_CHARACTERS:
        raise OversizeEventError(limits.too_long())
    return value


def chunk(parent: Wire, name: str) -> Chunk:
    value = parent.get(name)
    if not isinstance(value, str | bytes):
        if value is None:
            return ""
        raise malformed(name, str, value)
    return value


def seconds(parent: Wire, name: str, per_second: int = 1) -> float | None:
    """A time that only refines an estimate, so one that makes no sense is as good as none."""
    value: Any = parent.get(name)
    return value / per_second if type(value) in (int, float) and 0 <= value < 1e12 else None


def within(parent: object, *path: str) -> object:
    for name in path:
        parent = parent.get(name) if isinstance(parent, dict) else None
    return parent


def count(parent: object, *path: str) -> int:
    """Of tokens. One that makes no sense is none, since usage must not cost an event."""
    value = within(parent, *path)
    return value if type(value) is int and 0 <= value < 1e12 else 0


def identifier(parent: Wire, name: str) -> str:
    value = parent.get(name)
    if not isinstance(value, str):
        raise malformed(name, str, value)
    if len(value) > limits.ID_CHARACTERS:
        raise OversizeEventError(limits.exceeded(limits.ID_CHARACTERS, f"characters in {name}"))
    return value


def optional_identifier(parent: Wire, name: str) -> str | None:
    value = parent.get(name)
    return (
        value
        if value is None or (type(value) is str and len(value) <= limits.ID_CHARACTERS)
        else identifier(parent, name)
    )


def objects(parent: Wire, name: str) -> list[Wire]:
    return [required(f"each of {name}", each, dict) for each in optional(parent, name, list) or ()]


WHOLE, SECRET = object(), object()


def prune(value: object, shape: object) -> Any:
    """Keep what `shape` lists: a dict names fields, a list its items, None a plain value, WHOLE any JSON."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {
            name: prune(value[name], shape[name]) for name in value if shape.get(name, SECRET) is not SECRET
        }
    if isinstance(shape, list) and isinstance(value, list):
        return [prune(each, shape[0]) for each in value]
    if shape is WHOLE or (shape is None and isinstance(value, str | int | float)):
        return value
    return None
