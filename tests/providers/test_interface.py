"""`turnkeeper.provider`, the routes behind it, and `check_provider`."""

import io
import json
import random
import re
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import get_args

import pytest
from rig import Rig, brief
from samples import sample_events

from turnkeeper import AudioFormat, Conversation, EventError, ToolCall, providers
from turnkeeper import provider as terms
from turnkeeper.cli.replay import replay
from turnkeeper.conversation.conversation import core_of
from turnkeeper.conversation.router import PARTS
from turnkeeper.conversation.routes import ROUTES, steps
from turnkeeper.conversation.translator import route_of
from turnkeeper.machines.runtime.declaring import actions_of, rules
from turnkeeper.provider import Provider, Traits, from_json, to_json
from turnkeeper.testing import FakeClock, check_provider
from turnkeeper.verify.catalog import DRIVERS, reports_of

VALUES = {
    "text": ["one ", "two.", " "],
    "item": [None, None, "i1", "i2", "i3"],
    "reply": [None, None, "r1", "r2"],
    "call_id": ["c1", "c2"],
    "data": [bytes(4800)],
    "arguments": [{}, "{"],
    "role": ["user", "assistant"],
    "seconds": [1],
    "start": [None, 0.5, 3, 9],
    "barge_in": [None, True, False],
    "format": [None, AudioFormat("pcmu", 8000)],
    **{name: ["x"] for name in ("name", "handle", "cause")},
}


def signals_of(kind):
    options = [
        (
            get_args(each.type)
            if each.name in ("mode", "how", "stage", "why", "outcome")
            else VALUES.get(each.name)
        )
        or [each.default]
        for each in fields(kind)
    ]
    needed = [each.name == "item" and each.type is str for each in fields(kind)]
    options = [
        [value for value in each if value or not need] for each, need in zip(options, needed, strict=True)
    ]
    return [kind(*values) for values in product(*options)]


SIGNALS = {kind: signals_of(kind) for kind in get_args(terms.Signal)}


class Plain(Provider):
    def read(self, event):
        return [event]

    def write(self, command):
        return [to_json(command)]


def with_traits(**traits):
    return type("Mine", (Plain,), {"traits": Traits(**traits)})


@pytest.mark.parametrize("kind", SIGNALS, ids=lambda kind: kind.__name__)
def test_every_signal_has_a_route_and_one_json_form(kind):
    for signal in SIGNALS[kind]:
        assert route_of(signal)[0] in ROUTES
        written = to_json(signal)
        assert to_json(from_json(json.loads(json.dumps(written)))) == written


@pytest.mark.structure
def test_every_route_is_used_and_fires_only_events_that_its_chart_has():
    source = "".join(path.read_text() for path in (Path(__file__).parents[2] / "adapters").rglob("*.py"))
    named = {*re.findall(r'"then (\w+)', source), *re.findall(r'(?:follow|tell)\(\s*"(\w+)', source)}
    named |= set(re.findall(r'"(\w+)" if speaking else "(\w+)"', source)[0])
    named |= {
        name for each in DRIVERS for action in actions_of(each.chart) for name in reports_of(each, action)
    }
    named |= {route_of(signal)[0] for each in SIGNALS.values() for signal in each}
    assert named == set(ROUTES)
    routers = [
        core_of(Conversation(name, idle_after=1, playback="realtime", barge_in_after=1)).router
        for name in providers.SHIPPED
    ]
    routers[0].need("protection")
    routers[0].need("renewal")
    for head, written in ROUTES.values():
        assert {*steps.fields_of(head), *(steps.parse(each).result for each in written)}.isdisjoint(PARTS)
        for part, event in re.findall(
            r"(\w+) <- (\w+)", " ".join(steps.parse(each).action for each in written)
        ):
            machines = [each for router in routers if (each := getattr(router, part, None))]
            assert part == "slot" or any(
                rule.event == event for each in machines for rule in rules(each.chart)
            ), event


@pytest.mark.structure
def test_the_core_names_no_provider():
    root = Path(__file__).parents[2]
    for path in [*(root / "machines").rglob("*.py"), *(root / "adapters" / "conversation").rglob("*.py")]:
        assert not re.search("gemini|openai|xai|gpt.live|cascade", path.read_text(), re.I), path


@pytest.mark.parametrize("playback", [None, "realtime"])
def test_the_fast_path_is_the_same_as_signals(provider, playback):
    fast, slow = Rig(provider, playback=playback), Rig(provider, playback=playback)
    for name in ("just_user_text", "just_reply_text", "just_reply_audio"):
        delattr(core_of(slow.conversation).provider, name)
    for event in sample_events(provider):
        for call in (fast, slow):
            call.receive(event)
            call.wait(0.1)
        assert fast.conversation.events() == slow.conversation.events()
    assert len(fast.history) > 5


def drawn_provider(chance):
    while True:
        drawn = with_traits(**{name: chance.random() < 0.5 for name in Traits._fields[:-1]})
        try:
            return providers.load(drawn)
        except ValueError:
            continue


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
