"""GPT-Live through real clients, judged by the SDK's own types."""

import io

import pytest
from pydantic import TypeAdapter
from small_agents import Agent

from turnkeeper.cli.replay import replay
from turnkeeper.testing import Scenario, simulate

types = pytest.importorskip("openai.types.live", reason="the oldest SDK has no GPT-Live")


@pytest.mark.parametrize("client", ["sdk", "websockets"])
def test_a_call_with_a_tool_a_barge_in_and_a_new_session(client):
    agent = Agent("gpt-live", client, record=(log := io.StringIO()))
    agent.model.calls("weather", to="weather")
    agent.model.replies("It is foggy in the north and it will rain in the south all day.", to="Foggy")

    async def script():
        await agent.caller.says("The weather")
        await agent.caller.breaks_in("That is enough for me thanks", after=1.5)
        await agent.caller.listens(5)
        agent.fake.end_session()
        await agent.caller.listens()
        agent.conversation.add_context("Be brief.")
        agent.conversation.notify("Found it.")
        await agent.caller.listens(5)

    agent.run(script)
    question, cut, *rest = agent.lines
    assert (question, cut[:13], cut[-1]) == ("u:The weather", "a:It is foggy", "/")
    assert rest == ["u:That is enough for me thanks", "a:Okay.", "a:Found it."]
    assert (agent.model.sessions[1][0], agent.conversation.usage.seconds > 5) == ("The weather", True)
    replayed = replay(io.BytesIO(log.getvalue().encode()))
    assert (replayed.messages, replayed.warnings) == (agent.conversation.history, [])
    for frame in agent.model.frames:
        assert TypeAdapter(types.ClientEvent).validate_python(frame).type == frame["type"]
    for event in agent.events:
        if isinstance(event, dict) and event["type"] != "transcript":
            assert TypeAdapter(types.ServerEvent).validate_python(event).type == event["type"]


@pytest.mark.parametrize(("reason", "closes"), [("content", True), ("connection_lost", False)])
def test_only_some_closes_end_the_call(reason, closes):
    agent = Agent("gpt-live")
    agent.start()
    agent.conversation.receive({"type": "session.closed", "reason": reason, "usage": {"seconds": 7}})
    assert (agent.conversation.closed, agent.conversation.usage.seconds) == (closes, 7)


def test_simulated_calls_keep_what_was_said():
    scenarios = (Scenario.from_seed(seed, everything=True) for seed in range(60))
    calls = [simulate(Scenario("gpt-live", each.acts, each.quirks, each.seed)) for each in scenarios]
    assert sum(len(each.conversation.history) for each in calls) > 200
