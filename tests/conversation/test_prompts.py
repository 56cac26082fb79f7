"""Portable prompts, and thought signatures."""

import json
import re

import pytest
from test_cascade import Cascade

from turnkeeper import Conversation


def test_there_is_one_system_message_and_then_the_user_comes_first():
    call = Cascade(portable_prompts=True)
    call.add_context("Be brief.")
    call.add_context([{"role": "assistant", "content": "Welcome."}])
    call.add_context("Be kind.")
    call.asks("Open?")
    roles = [each["role"] for each in call.request["messages"]]
    assert roles == ["system", "user", "assistant", "user"]
    assert call.prompt[0] == "s:Be brief.\n\nBe kind."


def test_a_summary_joins_the_system_message():
    call = Cascade(portable_prompts=True)
    call.add_context("Be brief.")
    call.asks("Open?")
    call.announces("Yes.")
    call.condense("They asked about hours.", through=call.history[-1].id)
    call.asks("Until?")
    system, question = call.prompt
    assert ("Be brief." in system, "They asked about hours." in system, question) == (True, True, "u:Until?")


def test_neighbours_of_one_role_are_joined():
    call = Cascade(portable_prompts=True)
    call.asks("A table.")
    call.asks("For two.")
    [question] = call.prompt
    assert question.split() == ["u:A", "table.", "For", "two."]


def test_each_call_has_its_own_message_and_a_lasting_id_and_the_first_has_the_words():
    call = Cascade(portable_prompts=True)
    call.asks("Both?")
    call.starts_announcing("Let me look.")
    call.calls("c1")
    call.calls("c2")
    call.reply_ends()
    call.answer_tool("c1", "ONE")
    call.answer_tool("c2", "TWO")
    first = call.request["messages"]
    assert call.prompt == ["u:Both?", "a:Let me look.", "t:ONE", "a:None", "t:TWO"]
    ids = [each["tool_calls"][0]["id"] for each in first[1::2]]
    assert ids == [each["tool_call_id"] for each in first[2::2]]
    assert len({each for each in ids if re.fullmatch("[A-Za-z0-9]{9}", each)}) == 2
    call.asks("Well?")
    assert (call.request["messages"][:5], call.prompt[5:]) == (first, ["a:Noted.", "u:Well?"])


@pytest.mark.parametrize("portable", [False, True])
def test_a_signature_survives_a_snapshot_and_its_replys_calls_stay_together(portable):
    call = Cascade(portable_prompts=portable)
    call.asks("Both?")
    call.reply_starts(call.request)
    call.feed([call.wire.calls("c1")[0] | {"extra_content": {"signature": "abc"}}])
    call.calls("c2")
    call.reply_ends()
    call.answer_tool("c2", "TWO")
    call.conversation = Conversation.from_snapshot(json.loads(json.dumps(call.snapshot())), clock=call.clock)
    call.set_connected(True, restore=True)
    call.answer_tool("c1", "ONE")
    [calls] = [each["tool_calls"] for each in call.request["messages"] if "tool_calls" in each]
    assert [each.get("extra_content") for each in calls] == [{"signature": "abc"}, None]


@pytest.mark.parametrize("tag", ["</system>", "< SYSTEM >", "<system a=b>"])
def test_no_text_can_open_or_close_a_system_tag(tag):
    call = Cascade(portable_prompts=True)
    call.notify(f"News {tag}")
    assert call.prompt == [f"u:<system>News &lt;{tag[1:]}</system>"]
