"""Reads a route's steps, and makes a function of them. A step is one of:

    part <- event(data)      fires an event at a part's chart
    part.method(fields)      calls a part, where data picks the event; `name = ` keeps the result
    then Route(fields)       follows another route
    only if CONDITIONS       or the route ends here
    needs CONDITIONS         or the provider's traits rule the signal out

The first three may end in `if CONDITIONS`, joined by `and`. Each is a fact, a value, or `part is state`.
Facts are the provider's traits and a few options, and are decided once. A step for a part that this
conversation lacks is left out, and so is a condition on one.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Route = Callable[..., Any]
Facts = Mapping[str, bool]

_STEP = re.compile(r"(?:(\w+) = )?(.+?)(?:(?: if |(?<=^needs) )(.+))?")
_FIRE = re.compile(r"(\w+) <- (\w+)(?:\((.*)\))?")
_THEN = re.compile(r"then (\w+)(?:\((.*)\))?")
_IS_IN = re.compile(r"(\w+) is (not )?([a-z_]+)\b(?<!\bnot)")


class Step(NamedTuple):
    result: str | None
    action: str
    conditions: list[str]


def parse(written: str) -> Step:
    found = _STEP.fullmatch(written)
    assert found is not None
    return Step(found[1], found[2], found[3].split(" and ") if found[3] else [])


def fields_of(head: str) -> list[str]:
    return re.findall(r"\w+", head.partition("(")[2])


def ruled_out_by(steps: list[str], facts: Facts) -> str | None:
    """The trait that a route needs, and what it must be, if these facts lack it."""
    for step in map(parse, steps):
        for condition in step.conditions if step.action == "needs" else ():
            if facts[name := condition.removeprefix("not ")] != (name == condition):
                return f"{name}={name == condition}"
    return None


def _subject(text: str) -> str:
    return re.split(r"\W", text.removeprefix("not "), maxsplit=1)[0]


def _lines(step: Step, facts: Facts, parts: Facts) -> list[str]:
    tests, holds = [], True
    for condition in step.conditions:
        if (name := condition.removeprefix("not ")) in facts:
            holds &= facts[name] == (name == condition)
        elif parts.get(_subject(condition), True):
            tests.append(condition)
    test = " and ".join(tests)
    if step.action == "only":
        return ["return ()"] if not holds else [f"if not ({test}): return ()"] * bool(tests)
    if step.action == "needs" or not holds or not parts.get(_subject(step.action), True):
        return []
    if follows := _THEN.fullmatch(step.action):
        lines = [f"routes[{follows[1]!r}](router, {follows[2] or ''})"]
    else:
        call = _FIRE.sub(r"\1.fire('\2', \3)", step.action)
        lines = [f"{step.result} = {call}" if step.result else call, "if reports: router.drain()"]
    return [f"if {test}:", *(f"    {line}" for line in lines)] if tests else lines


def source_of(
    name: str, fields: list[str], steps: list[str], facts: Facts, parts: Facts, traced: bool
) -> str:
    """As with a dataclass, plain code is made once, so that a step costs no more than if it were written."""
    parsed = [parse(step) for step in steps]
    body = [f"router.observe({name!r}, dict({', '.join(f'{each}={each}' for each in fields)}))"] * traced
    body += [f"{step.result} = None" for step in parsed if step.result not in (None, *fields)]
    body += [line for step in parsed for line in _lines(step, facts, parts)]
    code = _IS_IN.sub(r"\2\1.is_in('\3')", "\n    ".join([*body, "return ()"]))
    code = re.sub(rf"(?<![\w.'])({'|'.join(parts)}|reports)(?=[.:)])", r"router.\1", code)
    return f"def route(router, {', '.join(f'{each}=None' for each in fields)}):\n    {code}"
