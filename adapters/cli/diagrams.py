"""Draws a chart from its declaration."""

import html
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

from statemachine import State

from ..errors import MissingExtraError
from ..machines.runtime.declaring import RAISE, TELL, Rule, name_of, regions, rule_of
from ..machines.runtime.machine import Machine
from ..verify.catalog import PARTS, reports_of
from .story import APPLICATION, PROVIDER, Story

try:
    import graphviz
except ImportError as error:
    raise MissingExtraError("Drawing diagrams", "diagrams") from error

_FONT = "Helvetica"
_MOST_REGIONS = 4  # in one picture
_TWO_COLUMNS = ("turn", "queue")  # narrow enough to fit a page that way
_APART = ("announcer",)  # with its regions together, its long arrows would leave the page
_PART_COLOURS = {"history": "#dcf5e3", "delivery": "#e7effc", "playback": "#fbe4f0"}
_GREY, _RED, _GREEN = "#6e7781", "#b3261e", "#116329"


def _lines(text: str, width: int, colour: str = "#1f2328", indent: int = 0) -> str:
    lines = textwrap.wrap(text, width, break_long_words=False)
    return "".join(
        f'{"&nbsp;" * indent}<font color="{colour}">{html.escape(line)}</font><br align="left"/>'
        for line in lines
    )


def condition_of(driver: type[Machine], rule: Rule) -> str:
    names = {guard: name for name, guard in driver.chart.named_guards.items()}
    return names.get(rule.guard, rule.condition)


def raised_by(driver: type[Machine], rule: Rule) -> list[str]:
    """Its chart's own events in lower case, and reports to the router in CamelCase."""
    events = [action.removeprefix(RAISE) for action in rule.actions if action.startswith(RAISE)]
    return [*(name for action in rule.actions for name in reports_of(driver, action)), *events]


def _label(driver: type[Machine], rules: Iterable[Rule], width: int) -> str:
    """Events that do the same share their lines."""
    alike: dict[tuple[str, tuple[str, ...]], list[Rule]] = defaultdict(list)
    for rule in rules:
        alike[rule.guard, rule.actions].append(rule)
    label = ""
    for same in alike.values():
        rule = same[0]
        label += f"<b>{_lines(', '.join(each.event for each in same), width)}</b>"
        if rule.guard:
            label += _lines(f"[{condition_of(driver, rule)}]", width, _GREEN, 2)
        if actions := [action for action in rule.actions if not action.startswith((RAISE, TELL))]:
            label += _lines(f"/ {', '.join(actions)}", width, indent=2)
        if raised := raised_by(driver, rule):
            label += _lines(f"raises {', '.join(raised)}", width, _RED, 2)
    return label


def _state_label(driver: type[Machine], state: State, declared: list[Rule]) -> str:
    """Self-loops are folded into the state's box; those that never do anything share one grey line."""
    loops = [rule for rule in declared if rule.target == state.id]
    rows = f'<tr><td><font point-size="14"><b>{state.id}</b></font></td></tr>'
    if acting := [rule for rule in loops if rule.actions or rule.guard]:
        rows += f'<hr/><tr><td align="left">{_label(driver, acting, 30)}</td></tr>'
    guarded = {rule.event for rule in declared if rule.guard}
    if ignored := [rule.event for rule in loops if not rule.actions and rule.event not in guarded]:
        grey = _lines(f"ignores {', '.join(ignored)}", 32, _GREY)
        rows += f'<tr><td align="left"><font point-size="9">{grey}</font></td></tr>'
    return f'<<table border="0" cellspacing="0" cellpadding="3">{rows}</table>>'


def _draw_region(graph: graphviz.Digraph, driver: type[Machine], states: list[State]) -> None:
    """A label is a box that its arrows run through, so that it cannot be taken for another's."""
    order = [state.id for state in states]
    by_edge: dict[tuple[str, str], list[Rule]] = defaultdict(list)
    for state in states:
        declared = [rule for rule in map(rule_of, state.transitions) if rule.possible]
        marks = {"peripheries": "2"} if state.final else {"penwidth": "3"} if state.initial else {}
        graph.node(state.id, _state_label(driver, state, declared), **marks)
        for rule in declared:
            if rule.target != state.id:
                by_edge[state.id, rule.target].append(rule)
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (source, target), rules in by_edge.items():
        shared[_label(driver, rules, 24), target].append(source)
    for (label, target), sources in shared.items():
        box = f"{'+'.join(sources)} to {target}"
        graph.node(box, f"<{label}>", style="filled", fillcolor="white", color="#d0d7de", margin="0.05,0.03")
        # Arrows are laid out in the order of declaration, so that a chart reads from the top.
        if order.index(sources[0]) < order.index(target):
            graph.edge(box, target)
            for source in sources:
                graph.edge(source, box, arrowhead="none")
        else:
            graph.edge(target, box, dir="back")
            for source in sources:
                graph.edge(box, source, arrowhead="none")


def _new_graph(name: str, **attributes: str) -> graphviz.Digraph:
    spacing = {"pad": "0.15", "nodesep": "0.18", "ranksep": "0.3"}
    box = {"shape": "box", "style": "rounded,filled", "fillcolor": "#e7effc", "height": "0.2"}
    return graphviz.Digraph(
        name,
        graph_attr={"fontname": _FONT, "bgcolor": "white", **spacing, **attributes},
        node_attr={"fontname": _FONT, "fontsize": "10", **box},
        edge_attr={"fontname": _FONT, "fontsize": "10", "color": "#57606a", "arrowsize": "0.8"},
    )


def _draw(name: str, driver: type[Machine], parts: dict[str, list[State]]) -> graphviz.Digraph:
    graph = _new_graph(name, pack="8", packmode=f"array_ult{2 if name in _TWO_COLUMNS else 1}")
    for region, states in parts.items():
        with graph.subgraph(name=f"cluster_{region}") as cluster:
            title = name_of(driver.chart) + f": {region}" * (len(regions(driver.chart)) > 1)
            cluster.attr(label=title, labeljust="l", style="rounded,dashed", color="#8c959f", fontsize="16")
            _draw_region(cluster, driver, states)
    return graph


def _draw_guards(driver: type[Machine]) -> graphviz.Digraph:
    """The named guards as a table: what each asks of each region."""
    guards = driver.chart.named_guards
    rows = [["<b>region</b>", *(f"<b>{'<br/>'.join(textwrap.wrap(name, 14))}</b>" for name in guards)]]
    for region, states in regions(driver.chart).items():
        asked = [
            [
                "not " * (f"not In('{state.id}')" in guard) + state.id
                for state in states
                if f"In('{state.id}')" in guard
            ]
            for guard in guards.values()
        ]
        if any(asked):
            rows.append([f"<b>{region}</b>", *(", ".join(cell) or " " for cell in asked)])
    cells = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    graph = _new_graph(name_of(driver.chart))
    table = (
        f'<<table border="0" cellborder="1" cellspacing="0" cellpadding="6" color="#8c959f">{cells}</table>>'
    )
    graph.node("guards", table, shape="plain", style="filled", fontsize="13")
    return graph


def pictures(driver: type[Machine]) -> Iterator[graphviz.Digraph]:
    name, parts = name_of(driver.chart), regions(driver.chart)
    if len(parts) <= _MOST_REGIONS and name not in _APART:
        yield _draw(name, driver, parts)
        return
    if driver.chart.named_guards:
        yield _draw_guards(driver)
    for region, states in parts.items():
        yield _draw(f"{name}-{region}", driver, {region: states})


def overview(stories: Iterable[Story]) -> graphviz.Digraph:
    """Each chart that has moved another in these stories, and those that the two ends move."""
    graph = _new_graph("overview", ranksep="0.5", nodesep="0.22")
    graph.attr("node", fontsize="13")
    pairs = dict.fromkeys(
        (each.source, each.target) for story in stories for each in story.arrows if each.states
    )
    named = {name for pair in pairs for name in pair}
    for end in (PROVIDER, APPLICATION):
        graph.node(end, fillcolor="#fff1c2")
    for part, colour in _PART_COLOURS.items():
        for name in (name_of(driver.chart) for driver in PARTS[part]):
            if name in named:
                graph.node(
                    name, f'<{name}<br/><font point-size="9" color="{_GREY}">{part}</font>>', fillcolor=colour
                )
    for source, target in pairs:
        if source != target:
            graph.edge(source, target, color="#c9a227" if source in (PROVIDER, APPLICATION) else "#57606a")
    return graph


def svg(source: str) -> bytes:
    rendered: bytes = graphviz.pipe("dot", "svg", source.encode())
    return rendered
