"""Writes the diagrams, and a Markdown page that shows each with its table and its properties."""

import inspect
import shutil
from collections.abc import Iterator
from pathlib import Path

from statemachine import State

from ..conversation.routes import SECTIONS, steps
from ..machines.runtime.declaring import name_of, regions, rule_of
from ..machines.runtime.machine import Machine
from ..verify import properties
from ..verify.catalog import DRIVERS
from . import diagrams

_INTRODUCTION = """\
# The charts

Generated from the declarations in `machines/` by `turnkeeper diagrams`; do not edit.

A blue box is a state, with a thick border if it is the first and a double one if it is final. A white
box is the label of the arrows that run through it: **event**, [guard], / actions, and in red what it
raises. That is an event of the same chart, taken once this transition is over, or in CamelCase a report
to the router. Self-loops are folded into their state, and events that it ignores are there in grey.
Dashed boxes are parallel regions.

In the tables, the first line of a cell whose guard holds is taken; `·` ignores the event, and `never`
marks an event that the adapters cannot send in that state.

## Overview

Each blue box is a chart, inside the part that runs it. A black arrow between charts means that one's
actions fire events at the other. Red arrows are the router's calls, and the reports that come back.

![overview](overview.svg)

`turnkeeper verify` checks these of every chart, besides the properties listed under each:
"""


def _cell(driver: type[Machine], state: State, event: str) -> str:
    lines = []
    for rule in map(rule_of, state.transitions):
        if rule.event == event:
            guard = f"[{diagrams.condition_of(driver, rule)}]" if rule.guard else ""
            target = f"→ **{rule.target}**" if rule.target != state.id else ""
            lines.append(
                " ".join(filter(None, (guard, target, rule.effects))) or "·" if rule.possible else "never"
            )
    return "<br>".join(lines) or "final"


def _table(driver: type[Machine], name: str, states: list[State]) -> Iterator[str]:
    yield f"| {name} | {' | '.join(state.id for state in states)} |"
    yield "| --- " * (len(states) + 1) + "|"
    for event in dict.fromkeys(str(each.event) for state in states for each in state.transitions):
        yield f"| `{event}` | {' | '.join(_cell(driver, state, event) for state in states)} |"
    yield ""


def _section(driver: type[Machine]) -> Iterator[str]:
    chart, name = driver.chart, name_of(driver.chart)
    yield from (f"## {name}", "", inspect.cleandoc(chart.__doc__ or ""), "")
    for picture in diagrams.pictures(driver):
        yield from (f"![{picture.name}]({picture.name}.svg)", "")
    for region, states in regions(chart).items():
        yield from _table(driver, region, states)
    yield from (f"- `{each.name}`: {each.statement}" for each in properties.ALL if name in each.charts)
    yield ""


def sources() -> dict[str, str]:
    """The text of each file that does not need `dot`."""
    general = [f"- `{each.name}`: {each.statement}" for each in properties.ALL if not each.charts]
    tables = {
        title: diagrams.routing(f"routes-{title.split()[-1]}", routes) for title, routes in SECTIONS.items()
    }
    page = [_INTRODUCTION, *general, "", "## Routes", "", "```text", steps.__doc__ or "", "```", ""]
    page += [f"### {title}\n\n![{title}]({graph.name}.svg)\n" for title, graph in tables.items()]
    page += [line for driver in DRIVERS for line in _section(driver)]
    graphs = [
        diagrams.overview(),
        *tables.values(),
        *(picture for driver in DRIVERS for picture in diagrams.pictures(driver)),
    ]
    return {"README.md": "\n".join(page)} | {f"{graph.name}.dot": graph.source for graph in graphs}


def write(folder: Path) -> bool:
    """Returns whether the SVG files could be rendered too."""
    folder.mkdir(parents=True, exist_ok=True)
    can_render = shutil.which("dot") is not None
    for name, text in sources().items():
        path = folder / name
        path.write_text(text, encoding="utf-8", newline="\n")
        if can_render and path.suffix == ".dot":
            path.with_suffix(".svg").write_bytes(diagrams.svg(text))
    return can_render
