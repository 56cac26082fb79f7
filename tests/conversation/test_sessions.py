"""What a new socket or session does to the history and to tools' results."""

import json

import pytest
from rig import Rig

from turnkeeper import Conversation, NotificationChanged, ToolCall, limits

TOLD = "The result of your earlier call to lookup: fog"


def talk(call):
    call.asks("Weather?")
    call.replies("Foggy.")


def called(call, call_id="c1", **arguments):
    call.reply_starts()
    call.calls(call_id, "lookup", arguments)
    call.reply_ends()


def reconnect(call, *, restore=False):
    """Returns the first frames on the new socket."""
    before = len(call.frames)
    call.set_connected(False)
    call.set_connected(True, restore=restore)
    return call.frames[before:]


def texts(frames):
    turns = [turn for frame in frames for turn in frame.get("clientContent", {}).get("turns", ())]
    items = [frame["item"] for frame in frames if "item" in frame]
    return [turn["parts"][0]["text"] for turn in turns] + [
        item["content"][0]["text"] if "content" in item else item.get("output", item["type"])
        for item in items
    ]


def told(call):
    return [each.notification.text for each in call.of_type(NotificationChanged) if each.state == "queued"]


def item(role, text):
    return {
        "role": role,
        "content": [{"type": "input_text" if role == "user" else "output_text", "text": text}],
    }


def test_a_new_session_is_given_the_call_first_and_asked_for_no_reply(call):
    call.asks("Weather?")
    called(call, city="Oslo")
    call.answer_tool("c1", "fog")
    call.announces("Foggy.")
    call.notify("Parcel found")
    call.announces("Found.")
    frames = reconnect(call, restore=True)
    tool = ['[You called lookup({"city": "Oslo"}), and it returned: fog]']
    tool = tool if call.provider == "gemini" else ["function_call", "fog"]
    assert texts(frames) == ["Weather?", *tool, "Foggy.", "Parcel found", "Found."]
    assert "response.create" not in json.dumps(frames)
    assert '"turnComplete": true' not in json.dumps(frames)


def test_what_waits_goes_after_the_history_and_only_once(call):
    talk(call)
    call.set_connected(False)
    call.send_text("Typed")
    call.set_connected(True, restore=True)
    assert texts(call.frames) == ["Weather?", "Foggy.", "Typed"]


@pytest.mark.parametrize(("limit", "value"), [("RESTORED_ENTRIES", 3), ("RESTORED_CHARACTERS", 21)])
def test_the_latest_part_is_kept(call, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    for _ in range(3):
        talk(call)
    assert texts(reconnect(call, restore=True)) == ["Foggy.", "Weather?", "Foggy."]


def test_max_history_does_not_bound_it_and_a_long_entry_is_cut_short(provider):
    call = Rig(provider, max_history=1)
    call.asks("Weather?")
    call.replies("x" * 20_000)
    question, text = texts(reconnect(call, restore=True))
    assert (question, len(text), text.endswith("[cut short]")) == ("Weather?", 10_000, True)


def test_echoes_of_the_restored_history_double_nothing(openai):
    talk(openai)
    for _ in range(3):
        for frame in reconnect(openai, restore=True):
            openai.adds(frame["item"])
    assert openai.lines == ["u:Weather?", "a:Foggy."]


@pytest.mark.parametrize(
    ("items", "draws_reply", "added"),
    [
        ([("user", "Weather?"), ("assistant", "Foggy.")], True, []),
        ([("assistant", "Foggy.")], False, []),
        ([("user", "Weather?")], False, []),
        ([("user", "Weather?")], True, ["u:Weather?"]),
        ([("assistant", "Foggy."), ("user", "Weather?")], False, ["u:Weather?"]),
        ([("user", "New"), ("assistant", "Foggy.")], False, ["u:New"]),
    ],
)
def test_messages_that_come_again_under_new_ids(openai, items, draws_reply, added):
    talk(openai)
    reconnect(openai)
    for role, text in items:
        openai.adds(item(role, text))
    if draws_reply:
        openai.reply_starts()
    assert openai.lines[2:] == added


def test_after_speech_the_same_words_are_new(openai):
    talk(openai)
    reconnect(openai)
    openai.asks("Hi")
    openai.adds(item("assistant", "Foggy."))
    assert openai.lines[2:] == ["u:Hi", "a:Foggy."]


def test_a_second_session_created_is_a_drop_and_a_connection(openai):
    openai.event("session.created", session={})
    result = openai.notify("Parcel")
    openai.starts_announcing("Your par")
    openai.event("session.created", session={})
    assert (openai.lines, openai.sent("Parcel"), result.attempts) == (["a:Your par/"], 2, 1)


def test_a_call_from_an_earlier_socket_blocks_nothing(call):
    called(call)
    result = call.notify("Parcel")
    assert "tool call" in result.waiting_for
    reconnect(call)
    assert result.state == "sent"


@pytest.mark.parametrize(
    ("restore", "city", "calls"), [(False, "Oslo", 1), (False, "Rome", 2), (True, "Oslo", 2)]
)
def test_a_new_socket_may_use_an_id_again(call, restore, city, calls):
    call.set_held(True)
    called(call, city="Oslo")
    first = call.notify("One", tool_call_id="c1")
    reconnect(call, restore=restore)
    called(call, city=city)
    assert (len(call.of_type(ToolCall)), call.notify("Two", tool_call_id="c1") is first) == (
        calls,
        calls == 1,
    )


@pytest.mark.parametrize("then", ["a reply", "silence", "speech and a reply"])
def test_an_answer_on_a_later_socket_draws_a_reply_or_is_told(call, then):
    called(call)
    reconnect(call)
    call.answer_tool("c1", "fog")
    if then == "speech and a reply":
        call.asks("Hello?")
    if then != "silence":
        call.announces()
    call.wait(10)
    assert told(call) == [TOLD] * (then != "a reply")


@pytest.mark.parametrize("answered", ["before", "offline", "after"])
def test_a_new_session_gets_the_result_as_a_notification_in_place_of_the_answer(call, answered):
    called(call)
    steps = {"before": lambda: call.sent(""), "offline": lambda: call.set_connected(False)}
    steps["after"] = lambda: call.set_connected(True, restore=True)
    for moment, step in steps.items():
        step()
        if moment == answered:
            call.answer_tool("c1", "fog")
        if moment == "before":
            before = len(call.frames)
    assert (texts(call.frames[before:]), told(call)) == ([TOLD], [TOLD])
    assert call.notify("The real result", tool_call_id="c1").text == "The real result"


@pytest.mark.parametrize("named", [True, False])
def test_a_refused_answer_is_told(openai, named):
    called(openai)
    openai.answer_tool("c1", "fog")
    openai.refuses(openai.frames[0], "invalid_value") if named else openai.refuses({}, "invalid_tool_call_id")
    assert told(openai) == [TOLD]


def test_an_answer_that_needs_no_reply_is_exempt(call):
    called(call)
    reconnect(call, restore=True)
    call.answer_tool("c1", "fog", reply=False)
    call.wait(100)
    assert told(call) == []


def test_a_result_that_the_call_ends_on_has_failed(call):
    called(call)
    call.set_connected(False)
    call.answer_tool("c1", "fog")
    call.close()
    assert [(each.notification.text, each.state) for each in call.of_type(NotificationChanged)][-1] == (
        TOLD,
        "failed",
    )


def test_ids_differ_between_conversations_and_are_short():
    calls = [Conversation("openai") for _ in range(2)]
    for call in calls:
        call.notify("Parcel")
    ids = [frame["event_id"] for call in calls for frame in call.data_to_send()]
    assert (len(set(ids)), max(map(len, ids)) <= 32) == (4, True)


def test_restore_needs_a_connection(call):
    with pytest.raises(ValueError, match="restore needs connected=True"):
        call.set_connected(False, restore=True)


def test_a_reply_that_was_wanted_of_the_old_session_is_not_asked_of_the_new(openai):
    openai.set_user_speaking(True)
    openai.send_text("Typed")
    openai.sent("")
    frames = reconnect(openai, restore=True)
    openai.set_user_speaking(False)
    assert (texts(frames), openai.sent("response.create")) == (["Typed"], 0)


def test_a_further_tool_call_is_a_reply_to_the_result(gemini):
    called(gemini)
    reconnect(gemini)
    gemini.answer_tool("c1", "fog")
    gemini.calls("c2")
    gemini.wait(30)
    assert told(gemini) == []


def test_a_reply_to_a_late_answer_does_not_pass_for_an_announcement(gemini):
    called(gemini)
    reconnect(gemini)
    result = gemini.notify("Parcel")
    gemini.sent("")
    gemini.answer_tool("c1", "fog")
    gemini.replies("Foggy.")
    assert (result.state, gemini.sent("Parcel")) == ("sent", 2)
