"""The table against the library's interpreter, and the declarations against themselves."""

import inspect
import io
import json
import random
from functools import cache
from itertools import product
from unittest.mock import patch

import pytest
from interpreter import Interpreter
from mutants import Mutant, running
from rig import Rig
from statemachine import State

import turnkeeper
from turnkeeper.cli.call_log import apply
from turnkeeper.conversation.conversation import core_of
from turnkeeper.conversation.facts import Facts
from turnkeeper.machines import facts
from turnkeeper.machines.runtime.declaring import (
    ALLOW,
    RAISE,
    TELL,
    Chart,
    Fact,
    facts_of,
    name_of,
    never,
    regions,
    rules,
    stay,
    then,
    unaccounted,
    when,
)
from turnkeeper.machines.runtime.machine import Machine
from turnkeeper.machines.runtime.table import observing, table_of
from turnkeeper.options import options_in
from turnkeeper.testing import Scenario, simulate
from turnkeeper.verify.catalog import CHARTS, DRIVERS, reports_of

pytestmark = pytest.mark.structure
each_chart = pytest.mark.parametrize("chart", CHARTS, ids=name_of)


@each_chart
def test_every_state_says_what_it_does_with_every_event(chart):
    assert unaccounted(chart) == []


def test_a_missing_or_only_guarded_pair_is_found():
    class DoorChart(Chart):
        shut = State(initial=True)
        ajar = State()
        push = shut.to(ajar) | stay(ajar, cond=when("shut"))
        pull = ajar.to(shut)

    assert unaccounted(DoorChart) == [("shut", "pull"), ("ajar", "push")]


@each_chart
def test_the_interpreter_and_the_table_agree_step_by_step(chart):
    chance, done = random.Random(0), []
    actions = {action for rule in rules(chart) for action in rule.actions}
    methods = {action: lambda self, data, action=action: done.append(action) for action in actions}
    driver_class = type("Driver", (Machine,), methods, chart=chart)
    # Raised events are noted like actions, so that each step is compared alone.
    step_once = driver_class.fire
    driver_class.fire = lambda self, event, data: done.append(RAISE + event)
    driver_class.facts = property(lambda self: interpreter.facts)
    driver_class.tell = lambda self, report: done.append(TELL + report)
    events = sorted({rule.event for rule in rules(chart)})
    for _ in range(25):
        interpreter, driver = Interpreter(chart), driver_class()  # this interpreter is never told its state
        for event in chance.choices(events, k=40):
            if interpreter.machine.is_terminated:
                break
            vars(interpreter.facts).update(chance.choice(list(worlds(chart, event))))
            step = interpreter.send(event)
            done.clear()
            if "unexpected" in step.actions:
                with pytest.raises(AssertionError, match=f"never takes {event}"):
                    step_once(driver, event)
                interpreter.configuration = driver.configuration
            else:
                step_once(driver, event)
                assert (driver.configuration, done) == (
                    step.target,
                    [each for each in step.actions if each != ALLOW],
                )


@cache
def worlds(chart, event):
    """For each guard of the event: values of the facts that meet it, and those with each one reversed."""
    found = [{}]
    for rule in rules(chart):
        met = dict(rule.facts) if rule.event == event else {}
        found += [met | {name: not value} for name, value in met.items()] + [met] * bool(met)
    return [
        dict.fromkeys(facts_of(chart), False) | dict(each) for each in {tuple(e.items()): 0 for e in found}
    ]


def cells(chart):
    """Each event, in every combination of the regions that take it or that its guards ask about."""
    for event in dict.fromkeys(rule.event for rule in rules(chart)):
        taking = [rule for rule in rules(chart) if rule.event == event]
        named = {word for rule in taking for word in (rule.source, *rule.condition.split())}
        live = [[state.id for state in states if not state.final] for states in regions(chart).values()]
        for configuration in product(*(ids if named & {*ids} else ids[:1] for ids in live)):
            yield configuration, event


@each_chart
def test_every_cell_of_the_table_is_what_the_interpreter_does(chart):
    interpreter = Interpreter(chart)
    for configuration, event in cells(chart):
        interpreter = Interpreter(chart) if interpreter.machine.is_terminated else interpreter
        for world in worlds(chart, event):
            interpreter.configuration = configuration
            vars(interpreter.facts).update(world)
            assert table_of(chart).step(configuration, event, world.get) == interpreter.send(event)


def test_each_fact_that_a_guard_reads_exists_and_each_constant_is_read():
    read = {name for chart in CHARTS for name in facts_of(chart)}
    assert read == {each.name for each in vars(facts).values() if isinstance(each, Fact)}
    assert all(getattr(Facts, name).__doc__ for name in read)


def test_a_chart_and_its_class_have_one_name():
    for driver in DRIVERS:
        name = driver.chart.__name__.removesuffix("Chart")
        assert driver.__name__ == name + "Machine" * (name in turnkeeper.__all__ and name != "Turn")


def test_an_event_that_no_chart_declares_is_an_error():
    with pytest.raises(AssertionError, match="has no misspelt"):
        table_of(CHARTS[0]).step(table_of(CHARTS[0]).initial, "misspelt")


def test_changing_a_transition_changes_the_behaviour():
    def is_sent_during_playback():
        call = Rig("gemini")
        call.set_playing(True)
        return call.notify("result").state == "sent"

    with running(Mutant("floor", "open --offer [", unguarded="not audio_playing")):
        assert is_sent_during_playback()
    assert not is_sent_during_playback()


@each_chart
def test_a_charts_file_names_exactly_its_events(chart):
    names = vars(inspect.getmodule(chart))
    constants = {name: value for name, value in names.items() if name.isupper() and isinstance(value, str)}
    constants.pop("ALLOW", None)
    assert constants == {rule.event.upper(): rule.event for rule in rules(chart)}


class BellChart(Chart):
    still = State(initial=True)
    swinging = State()
    push = still.to(swinging, on=["creak", then("settle"), "ring"]) | never(swinging)
    settle = swinging.to(still, on="hum") | stay(still)


def test_a_driver_that_lacks_an_action_fails_when_it_is_defined():
    with pytest.raises(TypeError, match="Bell lacks methods for BellChart: hum, ring"):
        type("Bell", (Machine,), {"creak": print}, chart=BellChart)


def test_a_raised_event_waits_for_the_transition_and_an_exception_undoes_it():
    class Bell(Machine, chart=BellChart):
        def creak(self, heard):
            heard.append("creak")

        def ring(self, heard):
            heard.append(f"ring while {self.configuration[0]}")

        def hum(self, heard):
            heard.append("hum")

    bell, heard = Bell(), []
    with pytest.raises(AttributeError):
        bell.fire("push", None)
    bell.fire("push", heard)
    assert (heard, bell.configuration) == (["creak", "ring while swinging", "hum"], ("still",))


def test_the_pictures_show_every_report_given():
    stack = []

    def observer(machine, step, act):
        stack.append(machine)
        signals = core_of(conversations[-1]).context.reports
        before = len(signals)
        result = act()
        stack.pop()
        if not stack:
            drawn = {name for action in step.actions for name in reports_of(type(machine), action)}
            raised = {name for name, _ in signals[before:]}
            assert raised <= drawn | nested, step
            nested.clear()
        else:
            nested.update(name for action in step.actions for name in reports_of(type(machine), action))
        return result

    conversations, nested = [], set()
    for seed in range(200):
        scenario = Scenario.from_seed(seed, everything=True)
        simulate(scenario, record=(log := io.StringIO()))
        header, *entries = map(json.loads, log.getvalue().splitlines())
        with patch("os.urandom", return_value=bytes.fromhex(header["id_prefix"].split("_")[1])):
            call = Rig(scenario.provider, **options_in(header["options"]))
        conversations.append(call.conversation)
        with observing(observer):
            for entry in entries:
                call.clock.now = entry["t"]
                apply(call.conversation, entry)
