"""The translators against the SDKs' own types, and against malformed events."""

import io
import json
import subprocess
import sys

import pytest
from google.genai import types
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types import realtime
from openai.types.beta import realtime as beta
from pydantic import TypeAdapter
from rig import Rig
from samples import damaged, sample_events

from turnkeeper import EventError, LimitError, providers
from turnkeeper.wire import OpenAIWire


def sdk_object(provider, event):
    if provider == "openai":
        return TypeAdapter(realtime.RealtimeServerEvent).validate_python(event)
    if "voiceActivity" in event:  # the SDK's converter renames this field
        event = {"voiceActivity": {"voiceActivityType": event["voiceActivity"]["type"]}}
    return types.LiveServerMessage.model_validate_json(json.dumps(event))


def outcome(provider, events):
    call = Rig(provider)
    call.feed(events)
    call.close()
    return call.seen


def test_sdk_objects_and_their_dumps_mean_the_same_as_wire_dicts(provider):
    events = sample_events(provider)
    objects = [sdk_object(provider, event) for event in events]
    expected = outcome(provider, events)
    assert len(expected) > 30
    assert outcome(provider, objects) == expected
    assert outcome(provider, [each.model_dump(mode="json") for each in objects]) == expected


def test_beta_names_mean_the_same():
    assert outcome("openai", sample_events("openai", OpenAIWire(beta=True))) == outcome(
        "openai", sample_events("openai")
    )


@pytest.mark.parametrize(
    "options", [{"provider": "openai"}, {"provider": "gemini"}, {"provider": "gemini", "realtime_text": True}]
)
def test_every_kind_of_frame_is_valid_for_the_sdk_with_no_field_to_spare(options):
    call = Rig(**options)
    call.send_text("typed")
    call.reply_starts()
    for call_id, result in [("c1", "text"), ("c2", {"a_b": [1]}), ("c3", None)]:
        call.calls(call_id)
        call.answer_tool(call_id, result)
    call.notify("urgent", priority="high")
    call.reply_ends()
    call.wait(100)
    assert call.sent("urgent") == 2
    for frame in call.frames:
        if call.provider == "gemini":
            parsed = [types.LiveClientMessage.model_validate(frame)]
        else:
            parsed = [
                TypeAdapter(kind.RealtimeClientEvent).validate_python(frame) for kind in (realtime, beta)
            ]
            assert not any(
                each.model_extra or getattr(getattr(each, "item", None), "model_extra", 0) for each in parsed
            )
        assert all(
            each.model_dump(mode="json", by_alias=True, exclude_unset=True) == frame for each in parsed
        )


@pytest.mark.parametrize(
    ("provider", "event", "cause"),
    [
        ("gemini", {"serverContent": []}, "serverContent must be an object, not list"),
        ("gemini", {"serverContent": {"outputTranscription": {"text": 5}}}, "text must be a string, not int"),
        (
            "gemini",
            {"serverContent": {"inputTranscription": {"text": "ok"}, "turnComplete": "yes"}},
            "turnComplete",
        ),
        (
            "gemini",
            {"toolCall": {"functionCalls": [{"id": "a", "name": "ok"}, {"id": "b"}]}},
            "name must be a string",
        ),
        ("openai", {}, "type must be a string, not missing"),
        ("openai", {"type": "response.output_text.delta", "delta": "x"}, "item_id must be a string"),
        ("openai", {"type": "response.done", "response": {"id": "r", "output": [1]}}, "each of output"),
    ],
)
def test_a_malformed_event_names_its_field_and_changes_nothing(provider, event, cause):
    call = Rig(provider)
    with pytest.raises(EventError, match=cause):
        call.receive(event)
    assert (call.seen, call.lines, call.next_deadline) == ([], [], None)


def test_unknown_events_and_fields_are_ignored(call):
    call.receive({"type": "response.hologram.delta", "delta": 7, "hologram": {}})
    call.feed([event | {"novel": [1]} for event in call.wire.reply_starts() + call.wire.says("Hi")])
    assert call.lines == ["a:Hi?"]


SAMPLES = {name: sample_events(name) for name in providers.NAMES}


@settings(max_examples=300)
@given(data=st.data(), name=st.sampled_from(sorted(SAMPLES)))
def test_damaged_events_are_refused_or_taken_and_the_conversation_goes_on(data, name):
    events = SAMPLES[name]
    victims = data.draw(st.sets(st.integers(0, len(events) - 1), min_size=1, max_size=8))
    call, twin = Rig(name, record=io.StringIO()), Rig(name)
    for index, event in enumerate(events):
        event = damaged(data, event) if index in victims else event
        try:
            call.receive(event)
        except (EventError, LimitError):
            continue
        twin.receive(event)
    assert call.seen == twin.seen, "a refused event changed something"
    call.wait(1_000)
    call.wire.numbers = iter(range(10_000, 20_000))
    notification = call.notify("result")
    call.announces("Still here.")
    assert (notification.state, call.committed[-1]) == ("delivered", "a:Still here.")


@pytest.mark.structure
def test_importing_and_using_turnkeeper_imports_no_extra():
    code = (
        "import sys, turnkeeper, turnkeeper.cli\n"
        "for name in ('gemini', 'openai'): turnkeeper.Conversation(name).notify('x')\n"
        "print(list({'graphviz', 'hypothesis', 'google.genai', 'openai'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
