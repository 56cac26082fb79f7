"""One call over many sockets, through the real clients and the fake provider."""

import asyncio
from itertools import pairwise

import pytest
from small_agents import Agent

from turnkeeper import ConnectionLostError, Conversation, TurnkeeperError, stay_attached

LONG = "Your table is booked for seven, and the confirmation code is X42, which we will also send by text."


@pytest.fixture(params=["gemini", "openai", "xai"])
def agent(request):
    return Agent(request.param)


def test_a_result_cut_in_playback_is_told_again_and_only_heard_words_are_stored(agent):
    agent.model.replies("Your table is booked for seven, and the code is X42.", to="Booked")
    agent.model.replies("The code is X42.", to="Booked")

    async def script():
        await agent.caller.listens()
        result = agent.conversation.notify("Booked; the code is X42.")
        await agent.caller.breaks_in("Great!", after=1.65)
        assert (await result.outcome(), result.attempts) == ("delivered", 2)

    agent.run(script)
    assert agent.caller.heard == ["Your table is booked for", "Okay.", "The code is X42."]
    assert agent.lines == ["a:Your table is booked for/", "u:Great!", "a:Okay.", "a:The code is X42."]


def test_a_drop_mid_reply_loses_neither_the_history_nor_the_announcement_nor_a_job(agent):
    agent.model.replies(LONG, to="Booked")

    async def script():
        await agent.caller.says("Hello")
        await agent.caller.listens()
        job = agent.call.run_in_background(asyncio.sleep(9, "sunny"), name="The forecast")
        result = agent.conversation.notify("Booked.")
        await agent.caller.hears("Your")
        agent.fake.forget_session()
        agent.fake.drop()
        assert [await result.outcome(), await (await job).outcome()] == ["delivered"] * 2
        assert result.attempts == 1

    agent.run(script)
    assert agent.model.sessions[-1][:2] == ["Hello", "Okay."]
    assert agent.lines[:2] == ["u:Hello", "a:Okay."]
    assert agent.lines[3:] == ["a:Booked.", "a:The forecast finished: sunny"]
    assert agent.lines[2].endswith("/")


def test_many_new_sessions_double_nothing(agent):
    async def script():
        for word in ("one", "two", "three"):
            await agent.caller.says(word)
            await agent.caller.listens()
            agent.fake.forget_session()
            agent.fake.drop(1011)

    agent.run(script)
    assert agent.lines == ["u:one", "a:Okay.", "u:two", "a:Okay.", "u:three", "a:Okay."]
    assert agent.model.sessions[-1] == [line[2:] for line in agent.lines]


def test_a_tool_that_outlasts_its_session_is_told(agent):
    agent.model.calls("weather", {"seconds": 8})

    async def script():
        await agent.caller.says("Weather?")
        await agent.caller.listens()
        agent.fake.forget_session()
        agent.fake.drop()
        await agent.caller.hears("Foggy.")

    agent.run(script)
    assert agent.model.sessions[-1] == ["Weather?", "The result of your earlier call to weather: Foggy."]


def test_the_sessions_limit_is_no_hang_up(agent):
    async def script():
        await agent.caller.says("one")
        await agent.caller.listens()
        agent.fake.end_session()
        await agent.caller.says("two")

    agent.run(script)
    assert (agent.lines, len(agent.handles)) == (["u:one", "a:Okay.", "u:two", "a:Okay."], 2)


@pytest.mark.parametrize(("notice", "whole"), [(30, True), (1.5, False)])
def test_after_go_away_it_resumes_at_the_first_quiet_moment_or_before_the_time_is_up(notice, whole):
    agent = Agent("gemini")
    agent.model.replies(LONG * 2, to="two")

    async def script():
        await agent.caller.says("one")
        await agent.caller.says("two")
        await agent.caller.hears("Your")
        began = asyncio.get_running_loop().time()
        agent.fake.end_session(notice=notice)
        await agent.caller.listens()
        assert agent.opened_at[1] < began + min(notice, 10)

    agent.run(script)
    assert (agent.conversation.history[-1].interrupted, len(agent.model.sessions)) == (not whole, 1)
    lacking = [] if whole else ["two", agent.conversation.history[-1].text]  # the handle is older than these
    assert agent.model.given == ["one", "two", *lacking]
    assert agent.handles[1] is not None


def test_a_refused_handle_is_forgotten_and_the_history_restored():
    agent = Agent("gemini")

    async def script():
        await agent.caller.says("one")
        await agent.caller.listens()
        agent.fake.forget_session()
        agent.fake.drop()

    agent.run(script)
    assert [handle is None for handle in agent.handles] == [True, False, True]
    assert agent.model.sessions[1] == ["one", "Okay."]


def test_a_server_that_stays_down_is_given_up_with_the_conversation_open(agent):
    async def script():
        await agent.caller.says("one")
        await agent.caller.listens()
        agent.fake.go_down(1000)
        await asyncio.sleep(1000)

    with pytest.raises(ConnectionLostError, match="6 failures in a row"):
        agent.run(script)
    waits = [round(later - earlier, 1) for earlier, later in pairwise(agent.opened_at[1:])]
    assert (waits, agent.conversation.closed) == (pytest.approx([0.25, 0.5, 1, 2, 4], abs=0.11), False)


def test_cancelling_during_a_reconnect_leaves_nothing_behind(agent):
    async def main():
        task = asyncio.create_task(agent.stay())
        await agent.caller.listens()
        agent.fake.go_down(1000)
        await asyncio.sleep(3)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert agent.fake.run(main, lambda: asyncio.sleep(10))


def test_a_frame_that_kills_sockets_uses_up_its_attempts(agent):
    async def script():
        await agent.caller.says("one")
        await agent.caller.listens()
        poison = agent.conversation.notify("POISON")
        for count in (1, 2):
            while agent.model.given.count("POISON") < count:
                await asyncio.sleep(0.01)
            agent.fake.drop(1007)
        assert await poison.outcome() == "failed"
        await agent.caller.says("two")

    agent.run(script)
    assert (agent.lines[-2:], agent.model.given.count("POISON")) == (["u:two", "a:Okay."], 2)


@pytest.mark.parametrize(("gap", "arrives"), [(0, 30_000), (2, 30_000), (7, 0)])
def test_microphone_audio_waits_a_few_seconds_for_the_next_socket(agent, gap, arrives):
    async def script():
        await agent.caller.says("one")
        agent.fake.go_down(gap)
        await asyncio.sleep(0.1)
        for _ in range(10):
            await agent.call.send_audio(bytes(3_000))
        await asyncio.sleep(10)

    agent.run(script)
    assert agent.audio_bytes == arrives


def test_the_audio_kept_across_a_gap_is_bounded(agent):
    async def script():
        await agent.caller.says("one")
        agent.fake.go_down(1)
        await asyncio.sleep(0.1)
        for _ in range(100):
            await agent.call.send_audio(bytes(10_000))
        with pytest.raises(TypeError, match="data must be bytes"):
            await agent.call.send_audio("text")

    agent.run(script)
    assert agent.audio_bytes == 240_000


@pytest.mark.parametrize(
    ("connect", "message"),
    [
        (lambda handle: "a string", "async context manager"),
        (lambda: None, "positional"),
        (None, "connect must"),
    ],
)
def test_a_mistake_in_connect_is_raised_at_once(connect, message):
    async def main():
        async with stay_attached(Conversation("openai"), connect):
            pass

    with pytest.raises(TypeError, match=message):
        asyncio.run(main())


@pytest.mark.parametrize("warned", [False, True])
def test_a_handle_outlives_the_rejection_of_a_socket_that_worked(warned):
    agent = Agent("gemini")
    agent.model.replies(LONG, to="two")

    async def script():
        await agent.caller.says("one")
        await agent.caller.says("two")
        await agent.caller.hears("Your")
        if warned:
            agent.fake.end_session(notice=30)
            await asyncio.sleep(0.1)
        agent.fake.drop(1008)

    agent.run(script)
    assert (len(agent.handles), len(agent.model.sessions)) == (2, 1)


def test_a_drop_after_go_away_reconnects():
    agent = Agent("gemini")

    async def script():
        await agent.caller.says("one")
        await agent.caller.hears("Okay")
        agent.fake.send({"serverContent": {"outputTranscription": {"text": "And"}}})
        agent.fake.end_session(notice=30)
        await asyncio.sleep(0.1)
        agent.fake.drop()
        await agent.caller.says("two")

    agent.run(script)
    assert agent.lines[-2:] == ["u:two", "a:Okay."]


def test_a_server_that_refuses_from_the_start_is_named(agent):
    agent.fake.go_down(1000)
    with pytest.raises(ConnectionLostError, match=r"6 failures in a row.*503"):
        agent.run(lambda: asyncio.sleep(1000))


def test_an_attachment_is_entered_once(agent):
    async def main():
        async with (call := stay_attached(Conversation(agent.provider), agent.connect, keep_open=True)):
            assert agent.handles == [None]  # entering waited for the socket
        with pytest.raises(TurnkeeperError, match="already attached"):
            await call.__aenter__()

    agent.fake.run(main)
