"""`turnkeeper verify` passes on the real charts, and each property fails on a broken one."""

import pytest
from mutants import Mutant, running

from turnkeeper import verify
from turnkeeper.cli import main
from turnkeeper.conversation.delivery.announcer import Announcer
from turnkeeper.conversation.delivery.briefing import Briefing
from turnkeeper.conversation.delivery.floor import Floor
from turnkeeper.conversation.delivery.interruption import Interruption
from turnkeeper.conversation.delivery.notification import NotificationMachine
from turnkeeper.conversation.delivery.outbox import Outbox
from turnkeeper.conversation.history.history import History
from turnkeeper.conversation.history.slots import AgentMessage
from turnkeeper.conversation.routes import phone
from turnkeeper.conversation.status import Reporter
from turnkeeper.conversation.user_turn import UserTurn
from turnkeeper.machines.documented.queue import QueueChart
from turnkeeper.machines.runtime import explorer
from turnkeeper.machines.runtime.table import table_of
from turnkeeper.text.reply import ReplyText
from turnkeeper.verify import SCOPES, check, properties, unused
from turnkeeper.verify.catalog import CHARTS

pytestmark = pytest.mark.structure


def scope(name, bounds=""):
    return next(each for each in SCOPES if each.name == name and bounds in each.bounds)


MANAGER, FLOOR, THREE = (
    scope("TranscriptManager"),
    scope("delivery, openai"),
    scope("delivery, gemini", "3 alive"),
)
WHOLE = scope("whole call, gemini")
BROKEN = {
    "no-send-while-held": (FLOOR, Mutant("floor", "open --pause", target="open"), 2),
    "no-send-over-the-user": (
        scope("delivery, openai", "application speech"),
        Mutant("floor", "open --offer [", unguarded="not user_speaking"),
        5,
    ),
    "no-send-while-busy": (
        scope("delivery, openai", "application playback"),
        Mutant("floor", "open --offer [", unguarded="not audio_playing"),
        2,
    ),
    "no-needless-cancel": (
        FLOOR,
        Mutant("interruption", "ready --urgent_waits [", unguarded="not tool_blocking"),
        3,
    ),
    "no-idle-wait": (FLOOR, Mutant("floor", "paused --resume", target="paused"), 3),
    "delivered-means-told": (FLOOR, Mutant("notification", "sent --missed_last", target="delivered"), 2),
    "delivered-means-heard": (
        scope("playback, openai"),
        Mutant("notification", "sent --missed_last", target="delivered"),
        2,
    ),
    "only-heard-words": (
        scope("playback, openai"),
        Mutant("agent_message", "playing --cut", dropped="trim"),
        3,
    ),
    "one-stop-a-cut": (
        scope("playback, openai"),
        Mutant("hearing", "generating --interruption / cut_all", target="generating"),
        3,
    ),
    "cancelled-is-not-sent": (
        scope("delivery, gemini", "cancel"),
        Mutant("notification", "sent --cancel", target="sent"),
        6,
    ),
    "no-result-lost": (
        scope("sessions, openai"),
        Mutant("tool_call", "answered --refused", dropped="notify"),
        5,
    ),
    "goodbye-is-told": (
        scope("sessions, gemini", "goodbye"),
        Mutant("floor", "moved --goodbye_put_off", target="moved"),
        3,
    ),
    "nothing-doubled": (
        scope("sessions, openai", "given again"),
        Mutant("replays", "live --socket_gone", target="live"),
        2,
    ),
    "every-turn-is-answered": (
        scope("cascade", "max_attempts=1"),
        Mutant("user_turn", "blank --words--", target="blank"),
        2,
    ),
    "held-leaves-no-trace": (scope("held replies"), Mutant("hold", "free --review [", target="free"), None),
    "every-word-in-order": (
        scope("held replies"),
        Mutant("hold", "paused --review /", dropped="tell_Released"),
        None,
    ),
    "sealed-once": (MANAGER, Mutant("reservation", "sealing --transcript", target="reserved"), 3),
    "authoritative-wins": (MANAGER, Mutant("turn", "authoritative --provider_text", target="provisional"), 3),
    "locked-stays-final": (MANAGER, Mutant("turn", "locked --provider_text", target="provisional"), 4),
    "no-text-lost": (MANAGER, Mutant("turn", "speaking --tool_call", target="silent"), 3),
    "spoken-order": (
        scope("history, gemini"),
        Mutant("by_order", "none --unsignalled_speech [no_answer]", unguarded="no_answer"),
        2,
    ),
    "every-slot-seals": (
        scope("history, gemini", "application speech"),
        Mutant("user_message", "speaking --speech_ended [", dropped="start_timer"),
        1,
    ),
    "every-notification-ends": (
        scope("delivery, openai", "refused text"),
        Mutant("announcer", "none --dispatch", dropped="ask"),
        1,
    ),
    "protected-is-not-cut": (WHOLE, Mutant("interruption", "muted --poll--", target="unmuted"), None),
    "nothing-after-renew": (
        WHOLE,
        Mutant("session", "same_session --renew /", target="same_session"),
        None,
    ),
    "no-unexpected-event": (MANAGER, Mutant("turn", "flushing --begin_flush", target="live"), 1),
}


# Each replaces a method: with the real one, and its arguments.
PLANTED = {
    "never-stays-muted": (Announcer, "is_on_air", lambda real, self: True),
    "each-context-once": (
        Briefing,
        "for_session",
        lambda real, self, known: real(self, known) + real(self, known),
    ),
    "frames-in-order": (Outbox, "put_first", lambda real, self, first: self.waiting.extend(first)),
    "own-attempts": (
        NotificationMachine,
        "start_waiting",
        lambda real, self: (setattr(self, "max_attempts", 1), real(self)),
    ),
    "text-and-unheard": (
        AgentMessage,
        "trim",
        lambda real, self, played: (real(self, played), setattr(self, "unheard", "")),
    ),
    "snapshot-is-a-drop": (AgentMessage, "as_if_cut", lambda real, self, played: self.message()),
    "what-is-shown": (Reporter, "report", lambda real, self, **_: None),
    "no-send-while-held": (
        Interruption,
        "fire",
        lambda real, self, event, data=None: (
            self.tell("Overruled")
            if event == "urgent_waits" and self.facts.notifications_paused and not self.facts.renewing
            else real(self, event, data)
        ),
    ),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_walk_catches_a_planted_bug(name, monkeypatch):
    owner, method, planted = PLANTED[name]
    real = getattr(owner, method)
    monkeypatch.setattr(owner, method, lambda *arguments, **named: planted(real, *arguments, **named))
    assert verdict(scope("whole call, openai")) == name


ON_A_PHONE = {
    "private-keys-stay-private": (UserTurn, "public_keys", lambda self: self._keys),
    "spoken-once": (Announcer, "spend", lambda self, _: None),
    "hang-up-is-final": (Floor, "start_leave_timer", lambda self, seconds: None),
    "listening-is-silent": (phone, "set_answering", lambda *_: None),
}


@pytest.mark.parametrize("name", ON_A_PHONE)
def test_a_walk_on_a_phone_line_catches_a_planted_bug(name, monkeypatch):
    monkeypatch.setattr(*ON_A_PHONE[name])
    assert verdict(scope("phone line")) == name


def verdict(model):
    verify.empty_tables()  # which hold the methods that were there before
    found = check(model).exploration.counterexample
    return found and found.name


def test_a_late_question_stored_after_its_answer_is_caught(monkeypatch):
    opens = History.open_utterance
    monkeypatch.setattr(History, "open_utterance", lambda self, before=None, late=False: opens(self))
    assert verdict(scope("history, gemini")) == "spoken-order"


@pytest.mark.parametrize(
    "model", [MANAGER, scope("history, gemini"), scope("history, openai")], ids=lambda each: each.name
)
def test_a_reply_that_keeps_only_its_last_delta_is_caught(model, monkeypatch):
    def add_reply(self, delta):
        self.reply = delta if delta.strip() else self.reply + delta
        return self.reply.strip()

    monkeypatch.setattr(ReplyText, "add_reply", add_reply)
    assert verdict(model) == "no-text-lost"


def test_a_failed_reply_that_counts_as_delivered_is_caught(monkeypatch):
    ends = Announcer.reply_ended
    monkeypatch.setattr(
        Announcer,
        "reply_ended",
        lambda self, outcome, *rest: ends(self, outcome.replace("failed", "completed"), *rest),
    )
    assert verdict(FLOOR) == "delivered-means-told"


def test_a_reply_that_counts_as_told_before_it_is_heard_is_caught(monkeypatch):
    ends = Announcer.reply_ended
    monkeypatch.setattr(
        Announcer, "reply_ended", lambda self, outcome, empty, *_: ends(self, outcome, empty, None, False)
    )
    assert verdict(scope("playback, openai")) == "delivered-means-heard"


def test_a_floor_that_is_free_while_a_reply_is_wanted_is_caught():
    with running(Mutant("floor", "open --offer [", unguarded="not reply_wanted")):
        assert verdict(FLOOR) in ("no-send-while-busy", "no-send-over-the-user")


def test_two_in_flight_are_caught(monkeypatch):
    sends = Announcer.send_text

    def send_both(self, _):
        sends(self, None)
        first, self.batch = self.batch, []
        sends(self, None)
        self.batch += first

    monkeypatch.setattr(Announcer, "send_text", send_both)
    assert verdict(THREE) == "one-in-flight"


@pytest.fixture(autouse=True)
def forget_planted_actions():
    yield
    for chart in CHARTS:
        table_of(chart).load(chart)


def test_a_pass_prints_each_property_and_exits_zero(monkeypatch, capsys):
    """`make verify` explores every model; here one stands for all."""
    monkeypatch.setattr(verify, "SCOPES", [scope("queue"), scope("queue", "message_truncation")])
    monkeypatch.setattr(verify, "EXPLORED", [QueueChart])
    assert main(["verify"]) == 0
    assert capsys.readouterr().out.count("\nholds ") == len(properties.ALL)


def test_every_property_has_a_test_here():
    assert {each.name for each in properties.ALL} == {
        *BROKEN,
        *PLANTED,
        *ON_A_PHONE,
        "one-in-flight",
        "bounded",
        "no-unreachable-state",
        "no-dead-transition",
    }


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_chart_violates_the_property_with_a_shortest_trace(name):
    model, mutant, moves = BROKEN[name]
    with running(mutant):
        found = check(model).exploration.counterexample
    assert (found.name, moves and len(found.trace)) == (name, moves), found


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
