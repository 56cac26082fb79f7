"""`make bench`: the cost of a turn, beside the least that any implementation must do."""

import asyncio
import gc
import json
import platform
import statistics
import subprocess
import sys
import time
import tracemalloc
from contextlib import suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path

from turnkeeper import Audio, BackgroundNotificationQueue, Conversation, Pipeline, TranscriptManager, attach
from turnkeeper.machines.call.speakers import SpeakersChart
from turnkeeper.machines.items.agent_message import AgentMessageChart
from turnkeeper.testing import FakeClock, FakeProvider
from turnkeeper.wire import GeminiWire, OpenAIWire

sys.path.insert(0, str(Path(__file__).parents[1]))

from interpreter import Interpreter

HEARD = [f" heard{number}" for number in range(10)]
SAID = [f" said{number}" for number in range(40)]
TURNS, ROUNDS = 40, 31


class NullSink:
    def send_to_client(self, frame):
        pass

    add_user_message = add_assistant_message = send_to_client


class Minimum:
    """Appends each delta and shows the line. It keeps no rule."""

    def __init__(self, sink):
        self.sink, self.heard, self.said = sink, "", ""

    def handle_input(self, delta):
        self.heard = line = self.heard + delta
        self.sink.send_to_client(
            {"type": "transcript", "role": "user", "text": line.strip(), "partial": True}
        )

    def handle_output(self, delta):
        self.said = line = self.said + delta
        self.sink.send_to_client(
            {"type": "transcript", "role": "assistant", "text": line.strip(), "partial": True}
        )

    def flush(self):
        for add, line in [
            (self.sink.add_user_message, self.heard),
            (self.sink.add_assistant_message, self.said),
        ]:
            add(line.strip())
        self.heard = self.said = ""


# A workload is called before each round, untimed, and returns what is timed.


def deltas_into(subject):
    def turn(_):
        for delta in HEARD:
            subject.handle_input(delta)
        for delta in SAID:
            subject.handle_output(delta)
        subject.flush()

    return lambda: (turn, range(TURNS))


def wire_turn(wire):
    tagged = wire.provider == "openai"
    events = wire.speech_starts() + wire.speech_stops() if tagged else []
    events += [event for delta in HEARD for event in wire.hears(delta)]
    events += wire.transcribes("".join(HEARD)) + wire.reply_starts() if tagged else []
    events += [event for delta in SAID for event in wire.says(delta)]
    return events + (wire.reply_ends() if tagged else wire.turn_completes())


def audio_chunks(wire):
    return wire.reply_starts() + wire.audio()[:-1] + [wire.audio()[-1] for _ in range(50)] + wire.reply_ends()


def events_into(wire, make_turn, convert=lambda event: event):
    conversation = Conversation(wire.provider, max_history=0)

    def turn(events):
        for event in events:
            conversation.receive(event)
        conversation.events()

    return lambda: (turn, [[convert(event) for event in make_turn(wire)] for _ in range(TURNS)])


def sdk_objects(provider):
    if provider == "gemini":
        from google.genai.types import LiveServerMessage

        return lambda event: LiveServerMessage.model_validate_json(json.dumps(event))
    from openai.types.realtime import RealtimeServerEvent
    from pydantic import TypeAdapter

    return TypeAdapter(RealtimeServerEvent).validate_python


def interpreted():
    """Only the chart steps that 50 deltas need, through python-statemachine itself."""
    reply, floor = Interpreter(AgentMessageChart).machine, Interpreter(SpeakersChart).machine

    def turn(_):
        for _ in range(50):
            reply.send("delta")
            floor.send("output")

    return lambda: (turn, range(2))


def peer():
    """pydantic-ai's session core, given the same turn as its own already translated events."""
    from pydantic_ai.realtime import _lifecycle as life
    from pydantic_ai.realtime._core import SessionCore
    from pydantic_ai.realtime.codec import InputTranscript, OutputTranscript

    names = dict.fromkeys(["provider_name", "provider_url", "conversation_id", "run_id"])

    def events(user, reply):
        yield life.UserTurnStarted(turn_id=user)
        yield from (InputTranscript(delta, item_id=user) for delta in HEARD)
        yield from (life.UserTurnEnded(turn_id=user), life.UserTurnClosed(turn_id=user))
        yield life.ResponseStarted(response_id=reply)
        yield from (OutputTranscript(delta, response_id=reply) for delta in SAID)
        yield life.ResponseEnded(response_id=reply, status="completed")

    def workload():
        core, ids = SessionCore(model_name=lambda: None, **names), map(str, count())

        def turn(prepared):
            for event in prepared:
                core.apply(event)
            core.take_effects()

        turn(events(next(ids), next(ids)))
        assert len(core.all_messages()) == 2, "the peer did not record the turn"
        return turn, [list(events(next(ids), next(ids))) for _ in range(TURNS)]

    return workload


def seconds_each(workload):
    turn, inputs = workload()
    began = time.perf_counter()
    for each in inputs:
        turn(each)
    return (time.perf_counter() - began) / len(inputs)


def turn_table():
    minimum = deltas_into(Minimum(NullSink()))
    rows = {"the minimum": minimum, "`TranscriptManager`": deltas_into(TranscriptManager(NullSink()))}
    for wire in (GeminiWire(), OpenAIWire()):
        name = f"`Conversation`, {wire.provider}"
        rows[f"{name}, wire dicts"] = events_into(wire, wire_turn)
        rows[f"{name}, SDK objects"] = events_into(wire, wire_turn, sdk_objects(wire.provider))
        rows[f"{name}, a reply of 50 audio chunks"] = events_into(wire, audio_chunks)
    rows["python-statemachine's interpreter, chart steps alone"] = interpreted()
    with suppress(ImportError):
        rows[f"pydantic-ai {version('pydantic-ai-slim')} session core"] = peer()
    print("| one turn | µs | times the minimum |\n| --- | ---: | ---: |")
    rounds = [{name: seconds_each(workload) for name, workload in rows.items()} for _ in range(ROUNDS)]
    least = statistics.median(each["the minimum"] for each in rounds)
    for name in rows:
        seconds = statistics.median(each[name] for each in rounds)
        print(f"| {name} | {seconds * 1e6:,.0f} | {seconds / least:,.1f} |", flush=True)
    if not any("pydantic" in name for name in rows):
        print("\nThe peer is left out; `make bench PEER=1` installs it.")


def overlap_table():
    print("\n| one word, repeated around a tool call | ms as one delta | µs a word | µs a word, no call |")
    print("| --- | ---: | ---: | ---: |")
    for words in (10_000, 40_000, 160_000):
        cells = []
        for deltas, tool_call in [
            (["la " * words + "y"], True),
            (["la "] * 2_000, True),
            (["la "] * 2_000, False),
        ]:
            manager = TranscriptManager(NullSink())
            manager.handle_output("la " * words + "x" * (len(deltas) == 1))
            if tool_call:
                manager.save_output_prefix()
            cells.append(seconds_each(lambda manager=manager, deltas=deltas: (manager.handle_output, deltas)))
        print(f"| {words:,} words | {cells[0] * 1e3:.0f} | {cells[1] * 1e6:.0f} | {cells[2] * 1e6:.0f} |")


async def expire_under_attach(number):
    class Socket:
        async def send(self, frame): ...

        async def __aiter__(self):
            yield await asyncio.Future()

    clock = FakeClock()
    conversation = Conversation("openai", clock=clock)
    conversation.set_held(True)
    async with attach(conversation, Socket(), grace=0) as call:
        began = time.perf_counter()
        for seconds in range(number):
            conversation.notify("result", expires_in=1 + seconds)
            await anext(call)
        for _ in range(number):
            clock.advance(1, conversation)
            await anext(call)
        return time.perf_counter() - began


def expiry_table():
    print("\n| notifications that expire one by one, under `attach` | µs each |\n| --- | ---: |")
    for number in (100, 1_000, 10_000):
        seconds = statistics.median(asyncio.run(expire_under_attach(number)) for _ in range(5))
        print(f"| {number:,} | {seconds / number * 1e6:.0f} |")


def heard_captions(words):
    """Plays one reply, whose caption grows ten times a second."""
    call = Conversation("cascade", clock=(clock := FakeClock()), captions="heard", audio_format="audio/pcmu")
    call.notify("Read it out.")
    reply = call.data_to_send()[-1]["id"]
    for number in range(words):
        call.receive({"type": "reply_text", "reply": reply, "text": " word", "start": number / 5})
    call.receive({"type": "reply_audio", "reply": reply, "data": bytes(1_600 * words)})
    call.receive({"type": "reply_ended", "reply": reply, "outcome": "completed"})
    return seconds_each(lambda: (lambda _: clock.advance(words / 5, call), [None]))


def signed_calls(calls):
    call = Conversation("cascade", playback=None, portable_prompts=False)
    for _ in range(calls):
        call.send_text("Look it up.")
        reply = call.data_to_send()[-1]["id"]
        made = {"name": "lookup", "arguments": {}, "call_id": "call_0", "extra_content": {"signature": "x"}}
        call.receive({"type": "tool_called", "reply": reply, **made})
        call.receive({"type": "reply_ended", "reply": reply, "outcome": "completed"})
        call.answer_tool("call_0", "found", reply=False)
        call.events()
    return seconds_each(lambda: (lambda _: call.chat_messages(), [None]))


def linear_table():
    sizes = (250, 1_000, 2_000)
    print(
        f"\n| µs for each | {' | '.join(f'of {size:,}' for size in sizes)} |\n| --- |{' ---: |' * len(sizes)}"
    )
    for name, seconds in {
        'word of a reply, with `captions="heard"`': heard_captions,
        "call with `extra_content`, in `chat_messages()`": signed_calls,
    }.items():
        print(f"| {name} | {' | '.join(f'{seconds(size) / size * 1e6:.0f}' for size in sizes)} |")


def phone_call_table():
    sys.path.insert(0, str(Path(__file__).parents[2] / "docs" / "examples"))
    from try_phone_agent import booking, call

    def once(_):
        lengths.append(call(fake := FakeProvider("openai"), booking(fake))[-1][2])

    lengths = []
    seconds = statistics.median(seconds_each(lambda: (once, [None])) for _ in range(5))
    print(f"\nThe phone agent's call of {lengths[0]:.0f} s runs in {seconds:.1f} s on the fake provider.")


def size_table():
    print("\n| idle | KB |\n| --- | ---: |")
    sink = NullSink()
    for name, build in {
        "`TranscriptManager` and queue": lambda: (
            TranscriptManager(sink),
            BackgroundNotificationQueue(print),
        ),
        "`Conversation`": lambda: Conversation("openai"),
    }.items():
        gc.collect()
        tracemalloc.start()
        alive = [build() for _ in range(2_000)]
        print(f"| {name} | {tracemalloc.get_traced_memory()[0] / len(alive) / 1024:.1f} |")
        tracemalloc.stop()


def pipeline_table():
    async def reply(sentences):
        """Returns the seconds from each sentence to `speak`, from each audio to its event, and in all."""
        whole, spoken, given, heard = [], [], [], asyncio.Event()

        async def listen(microphone):
            yield {"type": "user_text", "text": "Hello?", "mode": "final"}
            await asyncio.Future()

        async def think(messages):
            for _ in range(sentences):
                for word in ("This", " is", " one", " more."):
                    yield word
                whole.append(time.perf_counter())
                yield " "
                await heard.wait()
                heard.clear()

        async def speak(sentence):
            spoken.append(time.perf_counter())
            yield bytes(480)

        conversation, began = Conversation("cascade"), time.perf_counter()
        async with attach(conversation, Pipeline(listen, think, speak), grace=0) as call:
            async for event in call:
                if isinstance(event, Audio):
                    given.append(time.perf_counter())
                    heard.set()
                if len(given) == sentences:
                    break
        gaps = ([b - a for a, b in zip(*pair, strict=True)] for pair in ((whole, spoken), (spoken, given)))
        return *map(statistics.median, gaps), (given[-1] - began) / sentences

    print(
        "\n| a reply through `Pipeline`, µs | sentence to `speak` | audio to `Audio` | each sentence in all |"
    )
    print("| --- | ---: | ---: | ---: |")
    asyncio.run(reply(5))
    for sentences in (50, 200, 800):
        figures = " | ".join(f"{each * 1e6:.0f}" for each in asyncio.run(reply(sentences)))
        print(f"| {sentences} sentences | {figures} |")


def start_table():
    print("\n| a new process | ms |\n| --- | ---: |")
    for code in ["import statemachine", "import turnkeeper; turnkeeper.Conversation('gemini').notify('x')"]:
        times = [
            seconds_each(lambda code=code: (subprocess.check_call, [[sys.executable, "-c", code]]))
            for _ in range(15)
        ]
        print(f"| `{code}` | {statistics.median(times) * 1e3:.0f} |")


if __name__ == "__main__":
    print(f"Python {platform.python_version()} on {platform.machine()}\n")
    tables = (
        turn_table,
        overlap_table,
        linear_table,
        pipeline_table,
        expiry_table,
        size_table,
        start_table,
        phone_call_table,
    )
    for table in tables:
        table()
