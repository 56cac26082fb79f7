"""The base of every signal."""

from typing import ClassVar, dataclass_transform


@dataclass_transform(eq_default=False)
class Signal:
    """A subclass lists its fields like a dataclass, and they are given by position.

    Real dataclasses would do, but declaring some sixty would add a third to the time of `import`.
    """

    _fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls._fields = cls.__match_args__ = tuple(cls.__annotations__)  # type: ignore[attr-defined, misc]
        if cls._fields:
            cls.__init__ = Signal._set_fields  # type: ignore[method-assign, assignment]

    def _set_fields(self, *values: object) -> None:
        self.__dict__.update(zip(self._fields, values, strict=True))

    def __repr__(self) -> str:
        values = ", ".join(repr(getattr(self, name)) for name in self._fields)
        return type(self).__name__ + f"({values})" * bool(values)
