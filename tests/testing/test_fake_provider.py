"""The fake provider catches what it says it catches, and keeps a test off the real one."""

import asyncio
import os
import socket
import time

import pytest
from small_agents import Agent

from turnkeeper import Conversation, TurnkeeperError
from turnkeeper.testing import FakeProvider, Scenario

BARGE_IN = ((0, "speak"), (1.2, "speak"), (0.7, "speak"), (1.2, "speak"))


@pytest.mark.parametrize("provider", ["gemini", "openai", "xai"])
def test_an_agent_that_plays_on_over_the_caller_is_caught(provider):
    Agent(Scenario(provider, BARGE_IN)).run()
    agent = Agent(Scenario(provider, BARGE_IN))
    agent.caller.stop = lambda: None
    with pytest.raises(AssertionError, match="the history is wrong"):
        agent.run()


def test_an_agent_that_forgets_a_tool_call_is_caught(provider, monkeypatch):
    monkeypatch.setattr(Conversation, "answer_tool", lambda *arguments: None)
    scenarios = [Scenario(provider, ((0, "speak"),), ("tool calls",), seed) for seed in range(20)]
    with pytest.raises(AssertionError, match=r"never answered call_\d+, a call to lookup"):
        [Agent(scenario).run() for scenario in scenarios]


def test_a_move_waits_for_its_cue_and_is_used_once(provider):
    agent = Agent(provider)
    agent.model.replies("Second.", to="two")
    agent.model.replies("First.")
    agent.model.calls("weather", {"town": "Oslo"}, to="three", saying="Wait.")

    async def script():
        for words in ("one", "two", "two", "three"):
            await agent.caller.says(words)

    agent.run(script)
    assert " ".join(agent.caller.heard) == "First. Second. Okay. Wait. Foggy."
    assert agent.model.given == ["one", "two", "two", "three", "Foggy."]


def test_time_is_virtual_but_waits_for_a_thread():
    async def agent():
        loop = asyncio.get_running_loop()
        await asyncio.sleep(3600)
        async with asyncio.timeout(30):
            await asyncio.to_thread(time.sleep, 0.01)
        return loop.time()

    assert 3600 < FakeProvider("openai").run(agent, lambda: asyncio.sleep(3700)) < 3630


@pytest.mark.parametrize(
    ("agent", "script", "message"),
    [
        (lambda fake: asyncio.sleep(0), lambda fake: fake.caller.hears("x"), "in vain for 'x'"),
        (
            lambda fake: asyncio.sleep(0),
            lambda fake: fake.caller.says("x"),
            "in vain for the agent to connect",
        ),
        (lambda fake: asyncio.Event().wait(), lambda fake: asyncio.sleep(0), "still running a minute after"),
    ],
)
def test_nothing_waits_for_ever(agent, script, message):
    fake = FakeProvider("openai")
    with pytest.raises(AssertionError, match=message):
        fake.run(lambda: agent(fake), lambda: script(fake))


def test_real_keys_and_hosts_are_out_of_reach(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "real")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments: [])  # so that nothing can leave

    async def agent():
        assert os.environ["OPENAI_API_KEY"] == "fake"
        await asyncio.get_running_loop().getaddrinfo("provider.invalid", 443)

    with pytest.raises(OSError, match="make the client inside the agent"):
        FakeProvider("openai").run(agent)
    assert os.environ["OPENAI_API_KEY"] == "real"


def test_misuse_is_refused():
    fake = FakeProvider("openai")
    with pytest.raises(ValueError, match="not one of gemini, openai, xai"):
        FakeProvider("azure")
    with pytest.raises(TypeError, match="agent must be an async function"):
        fake.run(asyncio.sleep(0))
    with pytest.raises(ValueError, match="no other"):
        FakeProvider(Scenario("openai", ())).run(lambda: asyncio.sleep(0), lambda: asyncio.sleep(0))
    fake.run(lambda: asyncio.sleep(0))
    with pytest.raises(TurnkeeperError, match="make another"):
        fake.run(lambda: asyncio.sleep(0))
