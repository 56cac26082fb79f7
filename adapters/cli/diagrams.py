"""Draws a chart from its declaration."""

import html
import textwrap
from collections import defaultdict
from collections.abc import Iterable

from statemachine import State

from .._errors import MissingExtraError
from ..machines import CHARTS, CONNECTIONS
from ..machines.chart import Chart, Rule, name_of, regions, rule_of, rules

try:
    import graphviz
except ImportError as error:
    raise MissingExtraError("Drawing diagrams", "diagrams") from error

_FONT = "Helvetica"
_REGIONS_A_ROW = 3
_BREAK = '<br align="left"/>'


def _lines(labels: Iterable[str], width: int) -> str:
    wrapped = (line for label in labels for line in textwrap.wrap(label, width, subsequent_indent="    "))
    return "".join(html.escape(line).replace("    ", "&nbsp;" * 4) + _BREAK for line in wrapped)


def _state_label(state: State, declared: list[Rule]) -> str:
    """Self-loops are folded into the state's box; those that do nothing share one grey line."""
    loops = [rule for rule in declared if rule.target == state.id]
    rows = f'<tr><td><font point-size="13"><b>{state.id}</b></font></td></tr>'
    if acting := [rule.label for rule in loops if rule.actions]:
        rows += f'<hr/><tr><td align="left">{_lines(acting, 44)}</td></tr>'
    guarded = {rule.event for rule in declared if rule.guard}
    if ignored := [rule.event for rule in loops if not rule.actions and rule.event not in guarded]:
        grey = _lines([f"ignores {', '.join(ignored)}"], 40)
        rows += f'<tr><td align="left"><font color="#6e7781" point-size="9">{grey}</font></td></tr>'
    return f'<<table border="0" cellspacing="0" cellpadding="3">{rows}</table>>'


def _draw_region(graph: graphviz.Digraph, name: str, states: list[State]) -> None:
    graph.node(f"start_{name}", label="", shape="point", width="0.12", fillcolor="#1f2328")
    edges: dict[tuple[str, str], list[str]] = defaultdict(list)
    for state in states:
        declared = [rule for rule in map(rule_of, state.transitions) if rule.possible]
        graph.node(state.id, _state_label(state, declared), peripheries="2" if state.final else "1")
        if state.initial:
            graph.edge(f"start_{name}", state.id)
        for rule in declared:
            if rule.target != state.id:
                edges[state.id, rule.target].append(rule.label)
    for (source, target), labels in edges.items():
        graph.edge(source, target, f"<{_lines(labels, 34)}>")


def _new_graph(name: str, **attributes: str) -> graphviz.Digraph:
    return graphviz.Digraph(
        name,
        graph_attr={"fontname": _FONT, "bgcolor": "white", "pad": "0.2", "nodesep": "0.4", **attributes},
        node_attr={
            "fontname": _FONT,
            "fontsize": "10",
            "shape": "box",
            "style": "rounded,filled",
            "fillcolor": "#e7effc",
        },
        edge_attr={"fontname": _FONT, "fontsize": "10", "color": "#57606a", "arrowsize": "0.8"},
    )


def draw(chart: type[Chart]) -> graphviz.Digraph:
    parts = regions(chart)
    graph = _new_graph(name_of(chart))
    if len(parts) == 1:
        _draw_region(graph, *parts.popitem())
    for name, states in parts.items():
        with graph.subgraph(name=f"cluster_{name}") as cluster:
            cluster.attr(label=name, labeljust="l", style="rounded,dashed", color="#8c959f", fontsize="14")
            _draw_region(cluster, name, states)
    # Invisible edges wrap the regions into rows. Graphviz's own packing drops edge labels.
    by_size = sorted(parts, key=lambda name: -len(parts[name]))
    for above, below in zip(by_size, by_size[_REGIONS_A_ROW:], strict=False):
        for state in parts[above]:
            graph.edge(state.id, f"start_{below}", style="invis", weight="0")
    return graph


def overview() -> graphviz.Digraph:
    graph = _new_graph("overview", ranksep="0.6")
    charts = {name_of(chart): chart for chart in CHARTS}
    for name in dict.fromkeys(end for source, target, _ in CONNECTIONS for end in (source, target)):
        if name in charts:
            states = sum(map(len, regions(charts[name]).values()))
            size = f"{states} states, {sum(rule.possible for rule in rules(charts[name]))} transitions"
            graph.node(name, f'<<font point-size="13"><b>{name}</b></font><br/>{size}>')
        else:
            graph.node(name, style="filled", fillcolor="#fff1c2", fontsize="13")
    for source, target, what in CONNECTIONS:
        graph.edge(source, target, f"<{_lines([what], 24)}>")
    return graph


def svg(source: str) -> bytes:
    rendered: bytes = graphviz.pipe("dot", "svg", source.encode())
    return rendered
