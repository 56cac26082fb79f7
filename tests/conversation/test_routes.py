"""The wiring against itself: each report has a route, each name exists, and the rule of order holds."""

import ast
import linecache
import random
import sys
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from disorder import SIGNALS, drawn_provider
from rig import Rig
from samples import sample_events

from turnkeeper import Conversation, TurnkeeperError
from turnkeeper.conversation import routes
from turnkeeper.conversation.conversation import core_of
from turnkeeper.conversation.routes import ROUTES, table
from turnkeeper.machines.runtime.declaring import TELL, actions_of, name_of, rules
from turnkeeper.machines.runtime.table import table_of
from turnkeeper.testing import FakeClock, Scenario, simulate
from turnkeeper.testing.scenario import PROVIDERS
from turnkeeper.verify.catalog import CHARTS

pytestmark = pytest.mark.structure
SOURCE = Path(__file__).parents[2] / "adapters"
TREES = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")}
STORIES = {
    path: tree for path, tree in TREES.items() if path.parent.name == "routes" and path.stem != "table"
}
BY_NAME = {name_of(chart): chart for chart in CHARTS}


def calls_of(method, trees=TREES):
    for tree in trees.values():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == method:
                yield node


def test_each_signal_and_report_has_a_route_and_no_route_is_spare():
    told = {each.args[0].value for each in calls_of("tell") if isinstance(each.args[0], ast.Constant)}
    told |= {
        each.removeprefix(TELL) for chart in CHARTS for each in actions_of(chart) if each.startswith(TELL)
    }
    signals = {table.name_of(signal) for each in SIGNALS.values() for signal in each}
    assert told | signals | {"Settle", "SendFrame"} == set(ROUTES)


def test_each_route_says_when_it_runs():
    functions = [node for tree in STORIES.values() for node in tree.body if isinstance(node, ast.FunctionDef)]
    assert len(functions) > 100
    assert [each.name for each in functions if not ast.get_docstring(each)] == []


def test_no_route_asks_a_state_or_assigns_a_field():
    assert list(map(ast.unparse, calls_of("is_in", STORIES))) == []
    nodes = [node for tree in STORIES.values() for node in ast.walk(tree)]
    assigned = [each for each in nodes if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store)]
    assert list(map(ast.unparse, assigned)) == []


def test_each_state_that_is_asked_for_exists():
    anywhere = {state for chart in CHARTS for state in table_of(chart).states}
    asked = [each for each in calls_of("is_in") if isinstance(each.args[0], ast.Constant)]
    assert len(asked) > 100
    for call in asked:
        chart = BY_NAME.get(getattr(call.func.value, "attr", "").lstrip("_"))
        assert call.args[0].value in (table_of(chart).states if chart else anywhere), ast.unparse(call)


def test_a_route_gives_each_part_only_its_own_charts_events():
    fired = [each.args for each in calls_of("fire", STORIES) if ast.unparse(each.args[0]).startswith("r.")]
    assert len(fired) > 100
    for part, event, *_ in fired:
        for each in [event.body, event.orelse] if isinstance(event, ast.IfExp) else [event]:
            if isinstance(each, ast.Name):  # its caller names the event
                continue
            assert each.value.id == part.attr, ast.unparse(each)
            assert each.attr.lower() in {rule.event for rule in rules(BY_NAME[part.attr])}


@contextmanager
def steps_taken_before_a_drain():
    """Collects each line of a route that begins while a report is waiting."""
    found, folder = set(), str(Path(routes.__file__).parent)

    def in_a_route(frame, event, _):
        if event == "line" and frame.f_locals["r"].reports:
            line = linecache.getline(frame.f_code.co_filename, frame.f_lineno).strip()
            if line not in ("r.drain()", "if r.reports:", "if traits.loses_ends:", "return"):
                found.add(f"{frame.f_code.co_name}: {line}")
        return in_a_route

    before = sys.gettrace()
    sys.settrace(
        lambda frame, *_: (
            in_a_route if frame.f_code.co_filename.startswith(folder) and "r" in frame.f_locals else None
        )
    )
    try:
        yield found
    finally:
        sys.settrace(before)


def disorderly_call(chance):
    clock, playback = FakeClock(), chance.choice([None, "realtime"])
    call = Conversation(
        drawn_provider(chance), clock=clock, playback=playback, barge_in_after=chance.choice([0, 1])
    )
    acts = [call.interrupt, lambda: call.notify("news"), lambda: call.send_text("typed")]
    acts += [lambda: call.set_connected(chance.random() < 0.7), lambda: core_of(call).carry_on(False)]
    signals = [
        *chance.choices(
            [
                each
                for kind in chance.sample(list(SIGNALS), 12)
                for each in chance.choices(SIGNALS[kind], k=9)
            ],
            k=60,
        )
    ]
    for signal in signals:
        with suppress(TurnkeeperError):
            chance.choice(acts)() if chance.random() < 0.2 else call.receive(signal)
        call.data_to_send()
        clock.advance(chance.choice([0, 0, 0.3, 4]), call)
    call.close()


def test_what_a_step_reports_is_routed_before_the_next_step():
    with steps_taken_before_a_drain() as found:
        for seed in range(100):
            simulate(replace(Scenario.from_seed(seed, everything=True), provider=PROVIDERS[seed % 5]))
            disorderly_call(random.Random(seed))
    assert found == set()


def test_a_missing_drain_is_found(monkeypatch):
    call = Rig("gemini")
    monkeypatch.setattr(
        type(core_of(call.conversation).router), "fire", lambda _, machine, *event: machine.fire(*event)
    )
    with steps_taken_before_a_drain() as found:
        call.says("Hello.")
        call.turn_completes()
    assert "response_ended: r.requester.reply_ended(outcome, empty)" in found


def test_reading_an_event_changes_nothing_in_the_conversation(call):
    core, before = core_of(call.conversation), call.snapshot()
    for event in sample_events(call.provider):
        assert bool(list(core.provider.read(event))) >= core.provider.pass_delta(event, Mock())
    assert (call.snapshot(), call.seen) == (before, [])
