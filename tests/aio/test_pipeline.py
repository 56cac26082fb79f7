"""`Pipeline`, on the fake provider's models and on broken ones."""

import asyncio

import pytest

from turnkeeper import (
    Audio,
    Blocked,
    Conversation,
    Pipeline,
    ReplyFailed,
    StopAudio,
    ToolCall,
    attach,
    limits,
)
from turnkeeper.pipeline.completion import Completion
from turnkeeper.pipeline.listening import Listening
from turnkeeper.testing import FakeProvider


def talk(fake, script, **functions):
    events = []

    async def agent():
        async def send_audio():
            async for chunk in fake.caller.microphone():
                await call.send_audio(chunk)
            conversation.close()

        conversation = Conversation("cascade")
        pipeline = Pipeline(**{"listen": fake.listen, "think": fake.think, "speak": fake.speak} | functions)
        async with attach(conversation, pipeline) as call, asyncio.TaskGroup() as tasks:
            tasks.create_task(send_audio())
            async for event in call:
                events.append(event)
                if isinstance(event, Audio):
                    fake.caller.play(event.data)
                elif isinstance(event, StopAudio):
                    fake.caller.stop()
                elif isinstance(event, ToolCall):
                    conversation.answer_tool(event.call_id, "Nine o'clock.")
        assert not [each for each in asyncio.all_tasks() if each.get_name().startswith("turnkeeper")]
        return [each.text for each in conversation.history]

    return fake.run(agent, script), events


@pytest.mark.parametrize("strict", [False, True])
def test_a_tool_a_barge_in_and_a_recogniser_that_drops(strict):
    fake = FakeProvider("cascade", strict=strict)
    fake.model.calls("hours", to="close", saying="Let me see.")
    fake.model.replies("We close at nine. On Sundays we stay shut all day long.", to="Nine")

    async def script():
        await fake.caller.says("When do you close?")
        await fake.caller.hears("at nine.")
        fake.drop()
        await asyncio.sleep(0.5)
        await fake.caller.breaks_in("Stop there.")

    (_, before_call, cut, last, okay), _ = talk(fake, script)
    assert (before_call, last, okay) == ("Let me see.", "Stop there.", "Okay.")
    assert cut.startswith("We close at nine.")
    assert "long" not in cut


def test_a_reply_that_is_blocked_with_nothing_to_say_is_not_requested_again():
    fake = FakeProvider("cascade")
    fake.model.calls("buy", saying="Buy coins.")

    def check(sentence):
        raise Blocked

    history, events = talk(fake, lambda: fake.caller.says("Any tips?"), check=check)
    assert (history, len(fake.model.frames)) == (["Any tips?"], 1)
    assert not any(isinstance(each, ToolCall | ReplyFailed) for each in events)


def test_a_voice_that_gives_no_audio_fails_the_reply():
    async def speak(sentence):
        yield b""

    fake = FakeProvider("cascade")
    history, events = talk(fake, lambda: fake.caller.says("Hello?"), speak=speak)
    assert (history, ReplyFailed("failed") in events) == (["Hello?"], True)


@pytest.mark.parametrize("ids", [("a", "b"), (None, None)])
@pytest.mark.parametrize("index", [0, None])
def test_calls_that_share_an_index_stay_apart_and_a_running_total_counts_once(index, ids):
    completion = Completion()
    for number, (call_id, name) in enumerate(zip(ids, ("time", "date"), strict=True), 1):
        for part in (
            {"id": call_id, "function": {"name": name, "arguments": "{"}},
            {"function": {"arguments": "}"}},
        ):
            delta = {"tool_calls": [part | {"index": index}]}
            completion.read({"choices": [{"delta": delta}], "usage": {"completion_tokens": number}})
    assert [(each["name"], each["arguments"]) for each in completion.calls()] == [
        ("time", "{}"),
        ("date", "{}"),
    ]
    assert completion.usage["output_tokens"] == 2


def test_unread_microphone_audio_is_bounded_in_every_gap():
    async def main():
        listening = Listening(None, None)
        microphone, size = listening._microphone(0), limits.UNHEARD_MICROPHONE_BYTES // 2
        for _ in range(2):
            for byte in b"abc":
                listening.hear(bytes([byte]) * size)
            assert [(await anext(microphone))[:1] for _ in range(2)] == [b"b", b"c"]

    asyncio.run(main())


def test_it_needs_a_cascade():
    with pytest.raises(ValueError, match="cascade"):
        attach(Conversation("openai"), Pipeline(print, print, print))
