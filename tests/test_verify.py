"""`turnkeeper verify` passes on the real charts, and each property fails on a broken one."""

import pytest
from mutants import Mutant, running

from turnkeeper import verify
from turnkeeper.cli import main
from turnkeeper.machines import explorer
from turnkeeper.machines.queue import QueueChart
from turnkeeper.machines.table import table_of
from turnkeeper.verify import SCOPES, check, properties, unused

pytestmark = pytest.mark.structure


def scope(name, bounds=""):
    return next(each for each in SCOPES if each.name == name and bounds in each.bounds)


MANAGER, FLOOR, THREE = (
    scope("TranscriptManager"),
    scope("delivery, openai"),
    scope("delivery, gemini", "3 alive"),
)
DISPATCH = "queued --dispatch / leave_queue, send_text, ask, report--> asked"
BROKEN = {
    "no-send-while-held": (FLOOR, Mutant("queue", "released --hold--> held", target="released"), 2),
    "no-send-over-the-user": (
        scope("delivery, openai", "application speech"),
        Mutant("floor", "user_speaking --speech_started--> user_speaking", target="quiet"),
        4,
    ),
    "no-send-while-busy": (
        FLOOR,
        Mutant("floor", "silent --playback_started--> playing", target="silent"),
        2,
    ),
    "one-in-flight": (THREE, Mutant("notification", DISPATCH, dropped="ask"), 2),
    "no-idle-wait": (FLOOR, Mutant("queue", "held --release--> released", target="held"), 3),
    "delivered-means-told": (
        FLOOR,
        Mutant("notification", "missed --give_up / report--> failed", target="delivered"),
        2,
    ),
    "sealed-once": (MANAGER, Mutant("reservation", "sealed --transcript--> sealed", target="reserved"), 3),
    "authoritative-wins": (
        MANAGER,
        Mutant("input", "authoritative --provider_text--> authoritative", target="provisional"),
        3,
    ),
    "locked-stays-final": (
        MANAGER,
        Mutant("input", "locked --provider_text--> locked", target="provisional"),
        4,
    ),
    "no-text-lost": (MANAGER, Mutant("reply", "speaking --tool_call--> paused", target="silent"), 3),
    "every-slot-seals": (
        scope("history, gemini", "application speech"),
        Mutant("reservation", "open --reserve / start_waiting--> reserved", dropped="start_waiting"),
        2,
    ),
    "every-notification-ends": (
        scope("delivery, openai", "expiring"),
        Mutant("floor", "clear --launch / start_flight_timer--> in_flight", dropped="start_flight_timer"),
        1,
    ),
    "no-unexpected-event": (
        MANAGER,
        Mutant("turn", "flushing --flush / commit_turn--> flushing", target="live"),
        1,
    ),
}


def test_every_property_holds(capsys):
    assert main(["verify"]) == 0
    assert capsys.readouterr().out.count("\nholds ") == len(properties.ALL)


def test_every_property_has_a_test_here():
    assert {each.name for each in properties.ALL} == {
        *BROKEN,
        "bounded",
        "no-unreachable-state",
        "no-dead-transition",
    }


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_chart_violates_the_property_with_a_shortest_trace(name):
    model, mutant, moves = BROKEN[name]
    with running(mutant):
        found = check(model).exploration.counterexample
    assert (found.name, len(found.trace)) == (name, moves), found


def test_a_chart_that_lets_state_pile_up_is_not_bounded(monkeypatch):
    model = scope("queue")
    monkeypatch.setattr(explorer, "MAX_STATES", check(model).exploration.states)
    assert check(model).exploration.counterexample is None
    with running(Mutant("queue", "quiet --reset_audio--> quiet", target="audible")):
        assert check(model).exploration.counterexample.name == "bounded"


def test_an_unreachable_state_and_its_dead_transitions_are_found():
    with running(Mutant("queue", "intact --interrupt--> interrupted", target="intact")):
        result = check(scope("queue"))
        found = {
            (each.name, each.detail) for each in unused(table_of(QueueChart).chart, result.taken["queue"])
        }
    assert ("no-unreachable-state", "queue: interrupted") in found
    assert ("no-dead-transition", "queue: interrupted --turn_complete--> intact") in found


def test_a_failure_prints_its_trace_and_exits_non_zero(monkeypatch, capsys):
    monkeypatch.setattr(verify, "check_all", lambda: [check(FLOOR)])
    with running(BROKEN["no-send-while-held"][1]):
        assert main(["verify"]) == 1
    printed = " ".join(capsys.readouterr().out.split())
    assert "FAILS no-send-while-held" in printed
    assert "delivery, openai: sent while held 1. hold 2. notify normal undecided" in printed


class Loop:
    """Unfinished for ever, though a quiet move is always possible."""

    position = 0

    def key(self):
        return self.position

    def moves(self):
        return ["tick"]

    def apply(self, move):
        self.position = 1 - self.position

    def unfinished(self):
        return "ends"

    def is_quiet(self, move):
        return True


def test_the_explorer_finds_a_loop_that_never_finishes():
    found = explorer.explore(Loop)
    assert (found.states, found.counterexample.detail) == (2, "time can pass for ever without finishing it")
