"""Pictures of the charts, drawn from their declarations. Needs the `diagrams` extra."""

from .. import checks
from ..conversation.conversation import Conversation
from ..documented.queue import BackgroundNotificationQueue
from ..documented.transcript import TranscriptManager
from ..errors import ArgumentValueError
from ..machines.runtime.declaring import name_of, regions
from . import charts, guards
from .style import Digraph, new_graph

__all__ = ["draw"]


def draw(
    thing: Conversation | TranscriptManager | BackgroundNotificationQueue, chart: str | None = None
) -> Digraph:
    """Draw this object's charts, or the one named, as they stand. A notebook shows the result by itself.

    The active states are yellow, and each fact that a guard reads is marked true or false.
    """
    if not isinstance(thing, Conversation | TranscriptManager | BackgroundNotificationQueue):
        raise checks.wrong_type(
            "thing", "a Conversation, TranscriptManager or BackgroundNotificationQueue", thing
        )
    machines = {name_of(each.chart): each for each in thing._machines()}
    if chart is not None and chart not in machines:
        raise ArgumentValueError(f"chart must be one of {', '.join(machines)}, not {chart!r:.50}")
    graph = new_graph(chart or type(thing).__name__, pack="8", packmode="array_ult1")
    for machine in machines.values() if chart is None else [machines[chart]]:
        driver = type(machine)
        charts.add_regions(graph, driver, regions(machine.chart), machine)
        if events := guards.guarded_events(driver):
            guards.add_table(graph, driver, events, machine)
    return graph
