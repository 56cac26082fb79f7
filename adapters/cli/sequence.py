"""Draws a story as a sequence picture. Graphviz has no layout for one, so each piece is given its place."""

from itertools import count

from ..errors import MissingExtraError
from ..verify.catalog import CHART_NAMES
from .story import APPLICATION, PROVIDER, Arrow, Story

try:
    import graphviz
except ImportError as error:
    raise MissingExtraError("Drawing diagrams", "diagrams") from error

# These sizes are in points.
_WIDTH, _ROW, _LINE = 650, 18, 11
# A character is about this wide.
_CHARACTER = 5.2
_BLUE, _YELLOW, _GREY, _RED = "#e7effc", "#fff1c2", "#57606a", "#b3261e"


def lanes_of(story: Story) -> list[str]:
    """The provider, the charts that take part in the order of the gallery, and the application."""
    named = {name for arrow in story.arrows for name in (arrow.source, arrow.target)}
    return [PROVIDER, *(name for name in CHART_NAMES if name in named), APPLICATION]


class _Canvas:
    def __init__(self, name: str) -> None:
        self.graph = graphviz.Digraph(
            name,
            graph_attr={"layout": "neato", "inputscale": "72", "bgcolor": "white", "pad": "0.1"}
            | {"outputorder": "edgesfirst", "splines": "false"},
            node_attr={"fontname": "Helvetica", "fontsize": "9", "shape": "plain"},
            edge_attr={"arrowsize": "0.6", "headclip": "false", "tailclip": "false"},
        )
        self._names = map(str, count())

    def text(self, x: float, y: float, label: str, **style: str) -> None:
        self.graph.node(next(self._names), graphviz.nohtml(label), pos=f"{x:.0f},{-y:.0f}!", **style)

    def box(self, x: float, y: float, label: str, fill: str, **style: str) -> None:
        box = {"shape": "box", "style": "rounded,filled", "margin": "0.04,0.015", "height": "0", "width": "0"}
        self.text(x, y, label, fillcolor=fill, **box | style)

    def line(self, start: tuple[float, float], end: tuple[float, float], **style: str) -> None:
        ends = next(self._names), next(self._names)
        for name, (x, y) in zip(ends, (start, end), strict=True):
            self.graph.node(name, "", pos=f"{x:.0f},{-y:.0f}!")
        self.graph.edge(*ends, **style)


def _draw_arrow(canvas: _Canvas, arrow: Arrow, places: dict[str, float], y: float) -> None:
    """The label stands on its own arrow, at the head. A chart's new states are a box on its lane."""
    source, target = places[arrow.source], places[arrow.target]
    half_box = max(map(len, arrow.states), default=0) * _CHARACTER / 2 + 6 * bool(arrow.states)
    is_output = arrow.target in (PROVIDER, APPLICATION)
    half_label, colour = len(arrow.label) * _CHARACTER / 2, _RED if is_output else "#1f2328"
    side = -1 if source < target else 1
    head = target + side * half_box
    # The event came from the chart's own timer, or the chart raised it.
    if source == target:
        canvas.text(head + half_label + 10, y, f"↻ {arrow.label}")
    else:
        canvas.line((source, y), (head, y), color=_RED if is_output else _GREY)
        middle = max(head + side * (half_label + 9), half_label - 30)
        canvas.text(middle, y - 6, arrow.label, fontcolor=colour)
    if arrow.states:
        canvas.box(target, y, "\\n".join(arrow.states), _BLUE, color="#8c959f")


def picture(story: Story) -> graphviz.Digraph:
    canvas, lanes = _Canvas(f"story-{story.name}"), lanes_of(story)
    places = {lane: _WIDTH * number / (len(lanes) - 1) for number, lane in enumerate(lanes)}
    y = 8.0
    for line in story.lines:
        if isinstance(line, str):
            band = {
                "width": f"{(_WIDTH + 50) / 72:.2f}",
                "penwidth": "0",
                "fontsize": "11",
                "style": "filled",
            }
            canvas.box(_WIDTH / 2, y := y + _ROW, line, "#eaeef2", **band)
            y += 3
        else:
            extra = max(len(line.states) - 1, 0) * _LINE / 2
            _draw_arrow(canvas, line, places, y := y + _ROW + extra)
            y += extra
    for lane, x in places.items():
        canvas.line((x, 0), (x, y + _ROW), color="#d0d7de", arrowhead="none")
        fill = _YELLOW if lane in (PROVIDER, APPLICATION) else "white"
        canvas.box(x, 0, lane, fill, fontsize="10", margin="0.04,0.05")
    return canvas.graph
