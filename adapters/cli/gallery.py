"""Writes the diagrams, and a Markdown page that shows each with its table and its properties."""

import inspect
import shutil
from collections.abc import Iterator
from pathlib import Path

from statemachine import State

from ..machines import CHARTS
from ..machines.chart import Chart, name_of, regions, rule_of
from ..verify import properties
from . import diagrams

_INTRODUCTION = """\
# The charts

Generated from the declarations in `machines/` by `turnkeeper diagrams`; do not edit.

An edge reads `event [guard] / actions`. Self-loops are folded into their state's box, and events that
a state ignores are listed there in grey. Dashed boxes are parallel regions. In the tables, the first
line of a cell whose guard holds is taken; `·` ignores the event, and `never` marks an event that the
adapters cannot send in that state.

## Overview

Yellow boxes are the public classes. An arrow is an event that one part fires at another.

![overview](overview.svg)

`turnkeeper verify` checks these of every chart, besides the properties listed under each:
"""


def _cell(state: State, event: str) -> str:
    lines = []
    for rule in map(rule_of, state.transitions):
        if rule.event == event:
            guard = f"[{rule.condition}]" if rule.guard else ""
            target = f"→ **{rule.target}**" if rule.target != state.id else ""
            actions = f"/ {', '.join(rule.actions)}" if rule.actions else ""
            lines.append(
                " ".join(filter(None, (guard, target, actions))) or "·" if rule.possible else "never"
            )
    return "<br>".join(lines) or "final"


def _table(name: str, states: list[State]) -> Iterator[str]:
    yield f"| {name} | {' | '.join(state.id for state in states)} |"
    yield "| --- " * (len(states) + 1) + "|"
    for event in dict.fromkeys(str(each.event) for state in states for each in state.transitions):
        yield f"| `{event}` | {' | '.join(_cell(state, event) for state in states)} |"
    yield ""


def _section(chart: type[Chart]) -> Iterator[str]:
    name = name_of(chart)
    yield from (f"## {name}", "", inspect.cleandoc(chart.__doc__ or ""), "", f"![{name}]({name}.svg)", "")
    for region, states in regions(chart).items():
        yield from _table(region, states)
    yield from (f"- `{each.name}`: {each.statement}" for each in properties.ALL if name in each.charts)
    yield ""


def sources() -> dict[str, str]:
    """The text of each file that does not need `dot`."""
    general = [f"- `{each.name}`: {each.statement}" for each in properties.ALL if not each.charts]
    page = [_INTRODUCTION, *general, "", *(line for chart in CHARTS for line in _section(chart))]
    graphs = [diagrams.overview(), *map(diagrams.draw, CHARTS)]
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
