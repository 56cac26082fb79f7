"""Where Hugging Face's speech-to-speech 0.2.10 differs from OpenAI, as a call to it showed."""

import io
import json

import pytest
from rig import Rig

from turnkeeper.cli.replay import replay

CREATED = {"type": "session.created", "session": {"type": "realtime", "audio": {"input": {}, "output": {}}}}


@pytest.fixture
def call():
    (call := Rig("openai")).receive(CREATED)
    return call


def test_each_transcript_of_an_item_adds_to_the_last(call):
    for item, texts in (("a", ["One. Two.", "Three."]), ("b", ["Four."])):
        for text in texts:
            call.event(
                "response.output_audio_transcript.done", item_id=item, response_id=item, transcript=text
            )
        call.event("response.done", response={"id": item, "status": "completed"})
    assert call.lines == ["a:One. Two. Three.", "a:Four."]


def test_an_items_id_says_what_it_is_and_its_echo_is_known(call):
    call.send_text("Hi")
    call.event("conversation.item.created", item=call.frames[0]["item"])
    call.reply_starts(call.request)
    call.calls("call_1")
    call.reply_ends()
    call.answer_tool("call_1", "Fog.")
    call.replies("Hello.", to=call.request)
    call.notify("Parcel")
    call.announces()
    call.set_connected(True, restore=True)
    prefixes = [each["item"].get("id", "").partition("_")[0] for each in call.frames if "item" in each]
    assert prefixes == ["msg", "", "msg", "msg", "fc", "fco", "msg", "msg", "msg"]
    assert (call.sent('"role": "system"'), call.sent("<system>Parcel</system>")) == (0, 2)
    assert call.lines == ["u:Hi", "a:Hello.", "a:Here it is."]


def test_text_that_an_error_only_quotes_is_not_delivered_live_or_in_a_replay():
    call = Rig("openai", record=(log := io.StringIO()), max_attempts=1)
    result = call.notify("Parcel")
    message = f"ID must start with 'sys_', got '{call.frames[0]['item']['id']}'"
    call.event("error", error={"type": "invalid_conversation_item", "message": message})
    call.announces("Paris.")
    assert (result.state, replay(io.BytesIO(log.getvalue().encode())).warnings) == ("failed", [])
    assert "must start" not in json.dumps(log.getvalue())
