"""The table against the library's interpreter, and the declarations against themselves."""

import random
import sys

import pytest
from mutants import Mutant, running
from rig import Rig
from sinks import ListSink
from statemachine import State

from turnkeeper import TranscriptManager
from turnkeeper.machines import CHARTS, CONNECTIONS
from turnkeeper.machines.chart import Chart, all_of, name_of, rules, stay, unaccounted
from turnkeeper.machines.table import Interpreter, Machine, Row, table_of
from turnkeeper.testing import Scenario, simulate

pytestmark = pytest.mark.structure
each_chart = pytest.mark.parametrize("chart", CHARTS, ids=name_of)


@each_chart
def test_every_state_says_what_it_does_with_every_event(chart):
    assert unaccounted(chart) == []


def test_a_missing_or_only_guarded_pair_is_found():
    class DoorChart(Chart):
        shut = State(initial=True)
        ajar = State()
        push = shut.to(ajar) | stay(ajar, cond=all_of("shut"))
        pull = ajar.to(shut)

    assert unaccounted(DoorChart) == [("shut", "pull"), ("ajar", "push")]


@each_chart
def test_the_interpreter_and_the_table_agree_step_by_step(chart):
    chance, done = random.Random(0), []
    actions = {action for rule in rules(chart) for action in rule.actions}
    methods = {action: lambda self, data, action=action: done.append(action) for action in actions}
    driver_class = type("Driver", (Machine,), methods, chart=chart)
    events = sorted({rule.event for rule in rules(chart)})
    for _ in range(25):
        interpreter, driver = Interpreter(chart), driver_class()  # this interpreter is never told its state
        for event in chance.choices(events, k=40):
            if interpreter.machine.is_terminated:
                break
            step = interpreter.send(event)
            done.clear()
            if "unexpected" in step.actions:
                with pytest.raises(AssertionError, match=f"never takes {event}"):
                    driver.fire(event)
                interpreter.configuration = driver.row.configuration
            else:
                driver.fire(event)
                assert (driver.row.configuration, tuple(done)) == (step.target, step.actions)


def test_an_event_that_no_chart_declares_is_an_error():
    with pytest.raises(Chart.TransitionNotAllowed):
        table_of(CHARTS[0]).step(("live",), "misspelt")


def test_changing_a_transition_changes_the_behaviour():
    def is_sent_during_playback():
        call = Rig("gemini")
        call.set_playing(True)
        return call.notify("result").state == "sent"

    with running(Mutant("floor", "silent --playback_started--> playing", target="silent")):
        assert is_sent_during_playback()
    assert not is_sent_during_playback()


def test_the_overview_shows_the_events_that_charts_really_fire_at_each_other(monkeypatch):
    seen = set()

    def look_up(row, event):
        frame, target = sys._getframe(2), name_of(row.table.chart)
        while frame and not (frame.f_locals.get("act") and isinstance(frame.f_locals.get("self"), Machine)):
            frame = frame.f_back
        if frame and (source := name_of(frame.f_locals["self"].row.table.chart)) != target:
            seen.add((source, target))
        return row.get(event) or row.__missing__(event)

    monkeypatch.setattr(Row, "__getitem__", look_up)
    for seed in range(150):
        simulate(Scenario.from_seed(seed))
    manager = TranscriptManager(ListSink(), expects_authoritative_input=True, current_turn_id=int)
    manager.correct_input("text")
    manager.flush()
    charts = set(map(name_of, CHARTS))
    assert seen == {(source, target) for source, target, _ in CONNECTIONS if source in charts}
