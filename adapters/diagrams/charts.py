"""Draws a chart from its declaration."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from statemachine import State

from ..machines.runtime.declaring import RAISE, TELL, Rule, name_of, regions, rule_of
from ..machines.runtime.machine import Machine
from ..verify.catalog import reports_of
from . import guards
from .style import ACTIVE, GREEN, GREY, RED, Digraph, lines, new_graph

_MOST_REGIONS = 4
_MOST_LINES = 6
_TABLE = '<<table border="0" cellspacing="0" cellpadding="{}" color="#d0d7de">{}</table>>'
# These two are narrow enough to fit a page side by side.
_TWO_COLUMNS = ("turn", "queue")
# With their regions together, the long arrows of these charts would leave the page.
_APART = ("announcer", "hold", "speakers")


def condition_of(driver: type[Machine], rule: Rule) -> str:
    names = {guard: name for name, guard in driver.chart.named_guards.items()}
    return names.get(rule.guard, rule.condition)


def raised_by(driver: type[Machine], rule: Rule) -> list[str]:
    """Its chart's own events in lower case, and reports to the router in CamelCase."""
    events = [action.removeprefix(RAISE) for action in rule.actions if action.startswith(RAISE)]
    return [*(name for action in rule.actions for name in reports_of(driver, action)), *events]


def _labels(driver: type[Machine], rules: Iterable[Rule], guarded: set[str], width: int) -> list[str]:
    """Events that do the same share a label, and short labels are joined. `guarded` events have an else."""
    alike: dict[tuple[str, tuple[str, ...]], list[Rule]] = defaultdict(list)
    for rule in rules:
        condition = condition_of(driver, rule) or "else" * (rule.event in guarded)
        alike[condition, rule.actions].append(rule)
    labels: list[str] = []
    for (condition, _), same in alike.items():
        label = f"<b>{lines(', '.join(each.event for each in same), width)}</b>"
        if condition:
            label += lines(f"[{condition}]", width, GREEN, 2)
        if actions := [action for action in same[0].actions if not action.startswith((RAISE, TELL))]:
            label += lines(f"/ {', '.join(actions)}", width, indent=2)
        if raised := raised_by(driver, same[0]):
            label += lines(f"raises {', '.join(raised)}", width, RED, 2)
        if labels and (labels[-1] + label).count("<br") <= _MOST_LINES:
            labels[-1] += label
        else:
            labels.append(label)
    return labels


def _state_label(driver: type[Machine], state: State, declared: list[Rule], guarded: set[str]) -> str:
    """Self-loops are folded into the state's box; those that never do anything share one grey line."""
    loops = [rule for rule in declared if rule.target == state.id]
    rows = f'<tr><td><font point-size="14"><b>{state.id}</b></font></td></tr>'
    if labels := _labels(driver, [rule for rule in loops if rule.actions or rule.guard], guarded, 30):
        rows += f"<hr/>{_rows(labels)}"
    if ignored := [rule.event for rule in loops if not rule.actions and rule.event not in guarded]:
        listed = ", ".join(ignored) if len(ignored) <= 2 * _MOST_LINES else f"{len(ignored)} other events"
        rows += _rows([f'<font point-size="9">{lines(f"ignores {listed}", 32, GREY)}</font>'])
    return _TABLE.format(3, rows)


def _rows(labels: list[str]) -> str:
    return "<hr/>".join(f'<tr><td align="left">{label}</td></tr>' for label in labels)


def _draw_region(graph: Digraph, driver: type[Machine], states: list[State], live: Machine | None) -> None:
    """A label is a box that its arrows run through, so that it cannot be taken for another's."""
    order, prefix = [state.id for state in states], f"{name_of(driver.chart)}."
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for state in states:
        declared = [rule for rule in map(rule_of, state.transitions) if rule.possible]
        guarded = {rule.event for rule in declared if rule.guard}
        marks = {"peripheries": "2"} if state.final else {"penwidth": "3"} if state.initial else {}
        marks |= {"fillcolor": ACTIVE} if live and live.is_in(state.id) else {}
        label = _state_label(driver, state, declared, guarded)
        graph.node(prefix + state.id, label, id=prefix + state.id, **marks)
        for target in dict.fromkeys(rule.target for rule in declared if rule.target != state.id):
            labels = _labels(driver, [rule for rule in declared if rule.target == target], guarded, 24)
            shared[_rows(labels), target].append(state.id)
    for (rows, target), sources in shared.items():
        box, label = f"{prefix}{'+'.join(sources)} to {target}", _TABLE.format(1, rows)
        graph.node(box, label, style="filled", fillcolor="white", color="#d0d7de", margin="0.05,0.03")
        # Arrows are laid out in the order of declaration, so that a chart reads from the top.
        if order.index(sources[0]) < order.index(target):
            graph.edge(box, prefix + target)
            for source in sources:
                graph.edge(prefix + source, box, arrowhead="none")
        else:
            graph.edge(prefix + target, box, dir="back")
            for source in sources:
                graph.edge(box, prefix + source, arrowhead="none")


def add_regions(
    graph: Digraph, driver: type[Machine], names: Iterable[str], live: Machine | None = None
) -> None:
    chart, parts = name_of(driver.chart), regions(driver.chart)
    for region in names:
        with graph.subgraph(name=f"cluster_{chart}_{region}") as cluster:
            title = chart + f": {region}" * (len(parts) > 1)
            cluster.attr(label=title, labeljust="l", style="rounded,dashed", color="#8c959f", fontsize="16")
            _draw_region(cluster, driver, parts[region], live)


def pictures(driver: type[Machine]) -> Iterator[Digraph]:
    """The chart's regions, together if they fit a page, and then any guards in full."""
    name, parts = name_of(driver.chart), list(regions(driver.chart))
    is_whole = len(parts) <= _MOST_REGIONS and name not in _APART
    for title, names in {name: parts}.items() if is_whole else ((f"{name}-{each}", [each]) for each in parts):
        graph = new_graph(title, pack="8", packmode=f"array_ult{2 if name in _TWO_COLUMNS else 1}")
        add_regions(graph, driver, names)
        yield graph
    if events := guards.guarded_events(driver):
        yield guards.picture(f"{name}-guards", (driver, events))
