"""Playback and keyed jobs through each real SDK client."""

import asyncio

from loopback import run, server
from small_agents import Agent

from turnkeeper import Audio, Conversation, Idle, StopAudio, attach, stay_attached

SECOND = 48_000
BOOKED = "Your table is booked for seven, and the confirmation code is X42."


async def speaks(peer, text, seconds, to=None):
    wire = peer.wire
    events = (wire.reply_starts(to) if wire.provider == "openai" else []) + wire.says(text)
    for _ in range(seconds * 2):
        events += wire.audio(bytes(SECOND // 2))
    await peer.send(events + wire.reply_ends())


def test_a_slow_handler_lets_nothing_past_unheard_audio_and_gets_the_stop_first(provider):
    conversation, go_on, seen = Conversation(provider, playback="reported"), asyncio.Event(), []

    async def script(peer):
        await speaks(peer, BOOKED, 4)
        await go_on.wait()
        await peer.speech_starts()
        await peer.socket.wait_closed()

    async def until(done):
        while not done():
            await asyncio.sleep(0.01)

    async def call():
        async with server(provider, script) as loopback, loopback.connect() as connection:
            async with attach(conversation, connection, grace=0) as attached:
                async for event in attached:
                    if isinstance(event, Audio):
                        break
                result = conversation.notify("N")
                await until(lambda: result.waiting_for == ("playback",))
                go_on.set()
                await until(lambda: "user" in result.waiting_for)
                conversation.close()
                seen.extend([event async for event in attached])

    run(call())
    assert (seen[0], [each for each in seen if isinstance(each, Audio)]) == (StopAudio(4 * SECOND), [])


def test_a_job_replaces_the_one_with_its_key_and_keeps_the_call_from_being_idle(provider):
    agent, order = Agent(provider), []

    async def find(table, seconds):
        try:
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            order.append("cancelled")  # and it returns all the same
        return table

    async def main():
        async with stay_attached(Conversation(provider, idle_after=2), agent.connect) as call:
            call.run_in_background(find("SEVEN", 9), key="table")
            await asyncio.sleep(0)
            job = call.run_in_background(find("EIGHT", 8), key="table", max_attempts=1)
            async for event in call:
                if isinstance(event, Idle):
                    return job.result().state

    assert (agent.fake.run(main, lambda: asyncio.sleep(30)), order) == ("delivered", ["cancelled"])
    assert agent.model.given == ["The background task finished: EIGHT"]


def test_a_job_withdraws_the_untold_result_of_the_one_before(provider):
    conversation = Conversation(provider)

    async def call():
        async with (
            server(provider, lambda peer: peer.socket.wait_closed()) as loopback,
            loopback.connect() as connection,
            attach(conversation, connection) as attached,
        ):
            conversation.set_held(True)
            old = await attached.run_in_background(asyncio.sleep(0, "SEVEN"), key="table")
            attached.run_in_background(asyncio.sleep(9), key="table")
            return old.state

    assert run(call()) == "cancelled"
