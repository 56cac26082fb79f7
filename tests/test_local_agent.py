"""docs/examples/local_agent.py with stand-ins for its models, and a call that it recorded on real ones."""

import asyncio
import io
import json

import pytest
from examples import EXAMPLES, example
from rig import brief

from turnkeeper import Word
from turnkeeper.cli.replay import replay
from turnkeeper.clock import FakeClock
from turnkeeper.testing.fake.virtual_time import VirtualLoop

local = example("local_agent")


def call(speeches, replies, seconds=20):
    """`speeches` are by tenth of a second, and each lasts three. A word takes half a second to say."""
    prompts = []

    class Sound:
        async def microphone(self):
            for tenth in range(10 * seconds):
                yield b"<" if tenth in speeches else speeches.get(tenth - 3, "-").encode()
                await asyncio.sleep(0.1)

        def play(self, data): ...
        def stop(self): ...

    async def transcribe(speech):
        return speech.decode()

    async def think(messages):
        prompts.append(messages[-1]["content"])
        for piece in replies.pop(0):
            await asyncio.sleep(0.01)
            if piece is OSError:
                raise piece
            yield piece

    async def speak(sentence):
        for count, word in enumerate(sentence.split()):
            yield Word(word, count / 2, count / 2 + 0.4)
            yield bytes(100)

    async def run():
        conversation = local.new_conversation(100, clock=asyncio.get_running_loop().time)
        detect = lambda chunk: {b"<": [None], b"-": []}.get(chunk, [chunk])  # noqa: E731
        await local.talk(
            conversation, local.Pipeline(local.listening(lambda: detect, transcribe), think, speak), Sound()
        )
        return [brief(each) for each in conversation.history], prompts

    with asyncio.Runner(loop_factory=lambda: VirtualLoop(FakeClock())) as runner:
        return runner.run(run())


def test_a_cut_in_the_second_sentence_is_timed_from_the_start_of_the_reply():
    lines, _ = call({0: "When?", 23: "Thanks."}, [["At ni", "ne. Or a", " little later."], ["Bye."]])
    assert lines == ["u:When?", "a:At nine. Or a/", "u:Thanks.", "a:Bye."]


@pytest.mark.parametrize("sound", ["Mm-hm.", " "])
def test_it_goes_on_after_a_sound_with_no_words(sound):
    lines, prompts = call({0: "When?", 10: sound}, [["At nine or ten or later."]])
    assert (lines[:2], prompts) == (["u:When?", "a:At nine or ten or later."], ["When?"])


def test_a_model_that_fails_is_asked_again_and_a_timer_is_told():
    part = {"index": 0, "id": "c", "function": {"name": "set_timer", "arguments": '{"seconds": 5}'}}
    timer = {"choices": [{"delta": {"tool_calls": [part]}}]}
    lines, prompts = call({0: "Five seconds."}, [[OSError], ["Sure", timer], ["Set."], ["Time."]])
    assert lines == ["u:Five seconds.", "a:Sure", "a:Set.", "a:Time."]
    assert prompts[2:] == ["It is set.", "<system>The timer finished.</system>"]


def test_the_rules_give_the_recorded_call_from_its_inputs_alone():
    """An independent transcriber heard the same, and one word more at each cut."""
    lines = [json.loads(line) for line in (EXAMPLES / "local_call.jsonl").read_text().splitlines()]
    inputs = (
        {name: value for name, value in line.items() if name not in ("committed", "outcomes")}
        for line in lines
    )
    found = replay(io.BytesIO("".join(json.dumps(each) + "\n" for each in inputs).encode()))
    assert [brief(each) for each in found.messages[:6]] == [
        "u:Tell me about night trains.",
        "a:Night trains are a type of high-speed train/",
        "u:Sorry, what is the capital of France?",
        "a:The capital of France is Paris.",
        "a:I'm ready to/",
        "u:Sorry.",
    ]
    assert [(each.state, each.attempts) for each in found.fates] == [("delivered", 2)]
