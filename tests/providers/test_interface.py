"""`turnkeeper.provider` and `check_provider`."""

import io
import json
import random
import re
from pathlib import Path

import pytest
from disorder import SIGNALS, Plain, drawn_provider, with_traits
from rig import Rig, brief
from samples import sample_events

from turnkeeper import Conversation, EventError, ToolCall
from turnkeeper import provider as terms
from turnkeeper.cli.replay import replay
from turnkeeper.conversation.conversation import core_of
from turnkeeper.conversation.routes import ROUTES, table
from turnkeeper.provider import Provider, SendFrame, from_json, to_json
from turnkeeper.testing import FakeClock, check_provider


@pytest.mark.parametrize("kind", SIGNALS, ids=lambda kind: kind.__name__)
def test_every_signal_has_a_route_and_one_json_form(kind):
    for signal in SIGNALS[kind]:
        assert table.name_of(signal) in ROUTES
        written = to_json(signal)
        assert to_json(from_json(json.loads(json.dumps(written)))) == written


@pytest.mark.structure
def test_the_core_names_no_provider():
    root = Path(__file__).parents[2]
    for path in [*(root / "machines").rglob("*.py"), *(root / "adapters" / "conversation").rglob("*.py")]:
        assert not re.search("gemini|openai|xai|gpt.live|cascade", path.read_text(), re.I), path


@pytest.mark.parametrize("playback", [None, "realtime"])
def test_the_fast_path_is_the_same_as_signals(provider, playback):
    fast, slow = Rig(provider, playback=playback), Rig(provider, playback=playback)
    core_of(slow.conversation).translator.read_deltas()
    for event in sample_events(provider):
        for call in (fast, slow):
            call.receive(event)
            call.wait(0.1)
        assert fast.conversation.events() == slow.conversation.events()
    assert len(fast.history) > 5


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_any_traits_take_any_signals_and_come_to_rest(first):
    for chance in map(random.Random, range(first, first + 100)):
        clock, log, results = FakeClock(), io.StringIO(), []
        playback = chance.choice([None, "realtime"])
        call, request = Conversation(drawn_provider(chance), clock=clock, playback=playback, record=log), None
        kinds = [*chance.sample(list(SIGNALS), 8), terms.ReplyText, terms.UserText, terms.ReplyEnded]
        for _ in range(60):
            signal = chance.choice(SIGNALS[chance.choice(kinds)])
            if request and hasattr(signal, "reply") and chance.random() < 0.7:
                signal = type(signal)(**vars(signal) | {"reply": request})
            try:
                call.receive(signal)
            except EventError as error:
                assert re.search("rule out|id of a request", str(error))  # noqa: PT017
            for event in call.events():
                if isinstance(event, ToolCall):
                    call.answer_tool(event.call_id, "done")
            results += [call.notify("news")] if chance.random() < 0.1 else []
            asked = [each["id"] for each in call.data_to_send() if each["type"] == "request_reply"]
            request = asked[-1] if asked else request
            clock.advance(chance.choice([0, 0, 0.3, 4]), call)
        for _ in range(100):
            call.data_to_send()
            clock.advance(200, call)
        assert {each.state for each in results} <= {"delivered", "failed"}
        assert not any(each.pending for each in call.history)
        replayed = replay(io.BytesIO(log.getvalue().encode()))
        assert ([each.text for each in replayed.messages], replayed.warnings) == (
            [each.text for each in call.history],
            [],
        )


def test_a_signal_that_the_traits_rule_out_is_named():
    with pytest.raises(EventError, match=r"rule out ItemPlaced.*needs ids=True"):
        Conversation(Plain).receive(terms.ItemPlaced("i1"))
    with pytest.raises(ValueError, match="truncates=True needs ids=True"):
        Conversation(with_traits(truncates=True))


def test_a_log_has_sizes_for_audio_and_no_handle():
    call = Conversation(Plain, record=(log := io.StringIO()))
    call.receive(terms.Resumable("SECRET"))
    call.receive(terms.ReplyAudio(b"SECRET"))
    events = [json.loads(line)["event"] for line in log.getvalue().splitlines()[1:]]
    assert events == [[{"type": "resumable", "handle": "withheld"}], [{"type": "reply_audio", "data": 6}]]


TURN = [terms.UserStarted(), terms.UserText("Hi", "final"), terms.UserStopped(), terms.ReplyText("Hello.")]
WHOLE = [*TURN, terms.ReplyEnded("completed")]


def test_check_provider_returns_each_history():
    assert [list(map(brief, each)) for each in check_provider(Plain, WHOLE, [])] == [["u:Hi", "a:Hello."], []]


@pytest.mark.parametrize(
    ("methods", "events", "rule"),
    [
        ({}, TURN, "at the end: ReplyEnded must follow"),
        ({}, TURN[:2], "at the end: UserStopped must follow"),
        ({}, [terms.UserText(4, "final")], "event 1: read must give well-formed"),
        ({}, [*WHOLE, terms.ItemPlaced("i")], "event 6: read must give well-formed signals that its traits"),
        ({"read": lambda self, event: event.clear()}, [{"a": 1}], "must not change the event"),
        ({"read": lambda self, event: [terms.Fatal(str(id(self)))]}, [{}], "no clock or shared state"),
        ({"write": lambda self, command: []}, WHOLE, "must not lose a command"),
        ({"write": lambda self, command: ["text"]}, WHOLE, "JSON objects or bytes"),
    ],
)
def test_check_provider_names_the_rule(methods, events, rule):
    with pytest.raises(AssertionError, match=rule):
        check_provider(type("Mine", (Plain,), methods), events)


class Pinged(Provider):
    def __init__(self, voice="plain"):
        self.voice = voice

    def read(self, event):
        yield SendFrame({"pong": event["ping"], "voice": self.voice})

    def write(self, command):
        return ()


def test_a_provider_with_its_own_settings_answers_a_ping_and_its_log_replays():
    call = Conversation(provider := Pinged("calm"), record=(log := io.StringIO()))
    call.receive({"ping": 7})
    assert call.data_to_send() == [{"pong": 7, "voice": "calm"}]
    assert replay(io.BytesIO(log.getvalue().encode())).sent == [{"pong": 7, "voice": "calm"}]
    call.receive({"ping": 8})
    call.set_connected(False)
    call.set_connected(True)
    assert call.data_to_send() == []
    with pytest.raises(ValueError, match="another conversation"):
        Conversation(provider)
