"""`make load`: many attached conversations in one event loop, and one very long call."""

import asyncio
import gc
import resource
import statistics
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

from turnkeeper import Conversation, NotificationChanged, ToolCall, attach
from turnkeeper.testing import FakeClock
from turnkeeper.wire import GeminiWire, wire_for

SECONDS, TICK = 10, 0.02
FRAME = bytes(640)  # 20 ms of the microphone


def cycle(wire):
    """Ten seconds of a call, as the events of each 20 ms: 3 s of speech, a 5 s reply, and pauses."""
    steps = [[] for _ in range(500)]
    steps[0], steps[150], steps[430] = wire.speech_starts(), wire.speech_stops(), wire.reply_ends()
    for step in range(10, 150, 15):
        steps[step] = wire.hears(" word")
    for step in range(180, 430):
        steps[step] = wire.audio() + wire.says(" word") * (step % 15 == 0)
    return steps


class MemorySession:
    """Has the three methods of a Gemini session that these calls use."""

    def __init__(self):
        self.incoming = asyncio.Queue()

    async def receive(self):
        while True:
            yield await self.incoming.get()

    async def send_client_content(self, **content):
        pass

    send_realtime_input = send_client_content


async def agent(session, lateness, index):
    conversation = Conversation("gemini", max_history=20)
    conversation.set_held(True)  # so that each notification expires, on the shell's timer

    def arm(delay):
        conversation.notify("probe", expires_in=delay)
        return time.monotonic() + delay

    async with attach(conversation, session, grace=0) as call:
        session.call = call
        due = arm(2 + index % 500 / 100)
        async for event in call:
            if type(event) is NotificationChanged and event.state == "expired":
                lateness.append(time.monotonic() - due)
                due = arm(5)


async def load(calls):
    steps, lateness = cycle(GeminiWire()), []
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    sessions = [MemorySession() for _ in range(calls)]
    agents = [asyncio.create_task(agent(session, lateness, index)) for index, session in enumerate(sessions)]
    await asyncio.sleep(0)
    began, cpu, tick, events = time.monotonic(), time.process_time(), 0, 0
    while time.monotonic() - began < SECONDS:
        for index, session in enumerate(sessions):
            for event in steps[(tick + index) % len(steps)]:
                session.incoming.put_nowait(event)
                events += 1
            await session.call.send_audio(FRAME)
        tick += 1
        await asyncio.sleep(max(0, began + tick * TICK - time.monotonic()))
    wall, cpu = time.monotonic() - began, time.process_time() - cpu
    kilobytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / (
        1024 if sys.platform == "darwin" else 1
    )
    late = statistics.quantiles(lateness, n=100)
    for task in agents:
        task.cancel()
    await asyncio.wait(agents)
    cells = [
        f"{calls:,}",
        f"{events / wall:,.0f}",
        f"{min(tick * TICK / wall, 1):.0%}",
        f"{cpu / wall:.0%}",
    ]
    return (
        "| "
        + " | ".join([*cells, f"{kilobytes / calls:.0f}", f"{late[49] * 1e3:.0f}, {late[98] * 1e3:.0f}"])
        + " |"
    )


def run_load(calls):
    return asyncio.run(load(calls))


def long_call(wire):
    conversation, sizes = Conversation(wire.provider, clock=(clock := FakeClock()), max_history=100), []

    def play(events):
        for event in events:
            conversation.receive(event)

    def answer():
        request = conversation.data_to_send()[-1]
        play(wire.reply_starts(request) + wire.says("An answer.") + wire.reply_ends())
        clock.advance(1, conversation)

    tracemalloc.start()
    for turn in range(1, 25_001):
        play(wire.speech_starts() + wire.speech_stops() + wire.transcribes("A question?"))
        play(wire.reply_starts() + wire.calls(f"call {turn}") + wire.reply_ends())
        (call,) = [event for event in conversation.events() if isinstance(event, ToolCall)]
        conversation.answer_tool(call.call_id, "started")
        answer()
        notification = conversation.notify("A result.", tool_call_id=call.call_id)
        answer()
        assert notification.state == "delivered"
        clock.advance(5, conversation)
        if turn in (1_000, 15_000, 20_000, 25_000):
            gc.collect()
            sizes.append(f"{tracemalloc.get_traced_memory()[0] / 1e6:.1f}")
    return f"| {wire.provider} | {' | '.join(sizes)} |"


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1) as pool:
        print(pool.submit(function, *arguments).result(), flush=True)


def run_long_call(provider):
    return long_call(wire_for(provider))


if __name__ == "__main__":
    print("| calls | server events/s | of real time | CPU | KB each | timer lateness, ms (median, p99) |")
    print("| ---: " * 6 + "|")
    for calls in (100, 200, 400, 600, 800):
        in_new_process(run_load, calls)
    print("\n| MB after turn | 1,000 | 15,000 | 20,000 | 25,000 |\n| --- " + "| ---: " * 4 + "|")
    for name in ("gemini", "openai"):
        in_new_process(run_long_call, name)
