"""Draws which chart moves which in the stories, and by what events."""

from collections import defaultdict
from collections.abc import Iterable

from ..diagrams.style import GREY, Digraph, new_graph
from ..machines.runtime.declaring import name_of
from ..verify.catalog import SUBJECTS
from .story import APPLICATION, PROVIDER, Story


def picture(stories: Iterable[Story]) -> Digraph:
    graph = new_graph("overview", ranksep="0.3", nodesep="0.08")
    subjects = {name_of(driver.chart): subject for subject, drivers in SUBJECTS.items() for driver in drivers}
    events: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for arrow in (each for story in stories for each in story.arrows if each.states):
        source, target = (subjects.get(end, end) for end in (arrow.source, arrow.target))
        if source != target:
            events[source, target][arrow.label] = None
    for end in (PROVIDER, APPLICATION):
        graph.node(end, fillcolor="#fff1c2", fontsize="12")
    graph.attr("node", fontsize="12")
    for (source, target), names in events.items():
        label = next(iter(names)) + " …" * (len(names) > 1)
        colour = "#c9a227" if source in (PROVIDER, APPLICATION) else "#57606a"
        graph.edge(source, target, label, color=colour, fontcolor=GREY, fontsize="9", decorate="true")
    return graph
