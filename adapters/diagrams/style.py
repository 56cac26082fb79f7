"""What every picture shares: the font, the colours, and text in a label."""

import html
import textwrap

from ..errors import MissingExtraError

try:
    from graphviz import Digraph as Digraph
    from graphviz import pipe
except ImportError as error:
    raise MissingExtraError("Drawing diagrams", "diagrams") from error


FONT = "Helvetica"
INK, GREY, RED, GREEN, ACTIVE = "#1f2328", "#6e7781", "#b3261e", "#116329", "#ffd866"


def lines(text: str, width: int, colour: str = INK, indent: int = 0) -> str:
    return "".join(
        f'{"&nbsp;" * indent}<font color="{colour}">{html.escape(line)}</font><br align="left"/>'
        for line in textwrap.wrap(text, width, break_long_words=False)
    )


def new_graph(name: str, **attributes: str) -> Digraph:
    spacing = {"pad": "0.15", "nodesep": "0.18", "ranksep": "0.3"}
    box = {"shape": "box", "style": "rounded,filled", "fillcolor": "#e7effc", "height": "0.2"}
    return Digraph(
        name,
        graph_attr={"fontname": FONT, "bgcolor": "white", **spacing, **attributes},
        node_attr={"fontname": FONT, "fontsize": "10", **box},
        edge_attr={"fontname": FONT, "fontsize": "10", "color": "#57606a", "arrowsize": "0.8"},
    )


def svg(source: str) -> bytes:
    rendered: bytes = pipe("dot", "svg", source.encode())
    return rendered
