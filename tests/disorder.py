"""Every signal with many values, and providers with any traits."""

from dataclasses import fields
from itertools import product
from typing import get_args

from turnkeeper import AudioFormat, providers
from turnkeeper import provider as terms
from turnkeeper.provider import Provider, Traits, to_json

VALUES = {
    "text": ["one ", "two.", " "],
    "item": [None, None, "i1", "i2", "i3"],
    "reply": [None, None, "r1", "r2"],
    "call_id": ["c1", "c2"],
    "data": [bytes(4800)],
    "arguments": [{}, "{"],
    "role": ["user", "assistant"],
    "seconds": [1],
    "start": [None, 0.5, 3, 9],
    "barge_in": [None, True, False],
    "format": [None, AudioFormat("pcmu", 8000)],
    **{name: ["x"] for name in ("name", "handle", "cause")},
}


def signals_of(kind):
    options = [
        (
            get_args(each.type)
            if each.name in ("mode", "how", "stage", "why", "outcome")
            else VALUES.get(each.name)
        )
        or [each.default]
        for each in fields(kind)
    ]
    needed = [each.name == "item" and each.type is str for each in fields(kind)]
    options = [
        [value for value in each if value or not need] for each, need in zip(options, needed, strict=True)
    ]
    return [kind(*values) for values in product(*options)]


SIGNALS = {kind: signals_of(kind) for kind in get_args(terms.Signal)}


class Plain(Provider):
    def read(self, event):
        return [event]

    def write(self, command):
        return [to_json(command)]


def with_traits(**traits):
    return type("Mine", (Plain,), {"traits": Traits(**traits)})


def drawn_provider(chance):
    while True:
        drawn = with_traits(**{name: chance.random() < 0.5 for name in Traits._fields[:-1]})
        try:
            return providers.load(drawn)
        except ValueError:
            continue
