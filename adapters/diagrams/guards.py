"""Draws a chart's guards in full, as a table: each condition in words, and what follows."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..conversation.facts import Facts
from ..conversation.routes import ROUTES
from ..machines.runtime.declaring import RAISE, TELL, Fact, Rule, name_of, rules
from ..machines.runtime.machine import Machine
from ..verify.catalog import reports_of
from .style import GREEN, GREY, RED, Digraph, lines, new_graph

_TABLE = '<<table border="0" cellborder="1" cellspacing="0" cellpadding="5" color="#8c959f">{}</table>>'
_BAND = '<tr><td colspan="2" align="left" {}><font point-size="{}">{}</font></td></tr>'
_CELL = '<td align="left" valign="top">{}</td>'


def meaning_of(subject: object) -> str:
    """The first paragraph of a fact's or a route's docstring."""
    return " ".join((inspect.getdoc(subject) or "").partition("\n\n")[0].replace("`", "").split())


def _condition(condition: Fact | str, live: Machine | None) -> str:
    if isinstance(condition, str):
        place = f"not in {condition[4:]}" if condition.startswith("not ") else f"in {condition}"
        return lines(f"this chart is {place}", 60, GREEN)
    is_true = live and getattr(live.facts, condition.name)
    now = f" is now {str(is_true).lower()}" if live else ""
    name = f"<b>{lines(str(condition), 60, RED if live and is_true != condition.is_true else GREEN)}</b>"
    return name + lines(f"{condition.name}{now}: {meaning_of(getattr(Facts, condition.name))}", 66, GREY, 3)


def _outcome(driver: type[Machine], rule: Rule, stays: bool) -> str:
    label = "" if stays else f"<b>{lines(f'go to {rule.target}', 34)}</b>"
    for action in rule.actions:
        if action.startswith(RAISE):
            label += lines(f"go on with {action.removeprefix(RAISE)}", 34, RED)
        elif not action.startswith(TELL):
            label += lines(action.replace("_", " "), 34)
        for report in reports_of(driver, action):
            label += lines(report, 34, RED) + lines(meaning_of(ROUTES[report]), 36, GREY, 3)
    return label or lines("nothing", 34, GREY)


def _rows(driver: type[Machine], event: str, live: Machine | None) -> Iterator[str]:
    """States that decide alike share their rows."""
    by_state: dict[str, list[Rule]] = defaultdict(list)
    for rule in rules(driver.chart):
        if rule.event == event and rule.possible:
            by_state[rule.source].append(rule)
    alike: dict[tuple[tuple[str, str, tuple[str, ...]], ...], list[str]] = defaultdict(list)
    for state, choices in by_state.items():
        if any(rule.guard or rule.does_something for rule in choices):
            alike[
                tuple((rule.guard, rule.target * (rule.target != state), rule.actions) for rule in choices)
            ].append(state)
    for states in alike.values():
        heading = f"<b>{event}, in {' or '.join(states)}</b>"
        yield _BAND.format('bgcolor="#e7effc"', 12, heading)
        for number, rule in enumerate(choices := by_state[states[0]]):
            word = ("else if" if number else "if") if rule.guard else "else" if len(choices) > 1 else "always"
            asked = lines(word + " all of these hold:" * (len(rule.conditions) > 1), 60)
            asked += "".join(_condition(each, live) for each in rule.conditions)
            outcome = _outcome(driver, rule, rule.target == rule.source)
            yield f"<tr>{_CELL.format(asked)}{_CELL.format(outcome)}</tr>"


def guarded_events(driver: type[Machine]) -> list[str]:
    named = driver.chart.named_guards.values()
    return list(
        dict.fromkeys(rule.event for rule in rules(driver.chart) if rule.facts or rule.guard in named)
    )


def add_table(
    graph: Digraph, driver: type[Machine], events: Iterable[str], live: Machine | None = None
) -> None:
    name = name_of(driver.chart)
    title = _BAND.format('border="0"', 16, f"{name}: guards")
    rows = "".join(row for event in events for row in _rows(driver, event, live))
    table = _TABLE.format(title + rows)
    graph.node(f"{name} guards", table, shape="plain", style="")


def picture(name: str, *parts: tuple[type[Machine], Iterable[str]]) -> Digraph:
    """One table for each chart and its events, from top to bottom."""
    graph = new_graph(name, pack="8", packmode="array_ult1")
    for driver, events in parts:
        add_table(graph, driver, events)
    return graph
