"""Runs each guide's code in a call on the fake provider."""

import asyncio
from functools import partial
from types import SimpleNamespace

import beside_guide
import pytest
from pages import load, samples
from rig import Rig
from small_agents import Agent, later

from turnkeeper import Audio, Conversation, StopAudio, stay_attached
from turnkeeper.testing import FakeProvider

pytestmark = pytest.mark.structure
LONG = "We are open from nine until five on every day but Sunday."


def guide(page):
    return SimpleNamespace(**load(page))


def test_playback(provider, capsys):
    agent, code = Agent(provider), guide("playback")
    player = SimpleNamespace(
        play=lambda data, when_played: later(agent.caller.play(data), when_played), stop=agent.caller.stop
    )
    agent.start = lambda: setattr(agent, "conversation", code.new_conversation(provider))
    agent.play = lambda event: code.handle(agent.conversation, player, event)
    agent.model.replies(LONG)

    async def script():
        await agent.caller.says("When?")
        await agent.caller.breaks_in("Thanks.", after=1.2)

    agent.run(script)
    assert agent.caller.heard[0] == "We are open from"
    assert capsys.readouterr().out.startswith("heard: We are open from | not heard: nine")


def test_background_results(provider):
    agent, code = Agent(provider), guide("background-results")
    agent.handle = lambda event: code.handle(agent.conversation, agent.call, event)
    for city in ("Oslo", "Rome"):
        agent.model.calls("weather", {"city": city}, to=city)

    async def script():
        await agent.caller.says("Oslo?")
        await agent.caller.says("No, Rome.")
        await agent.caller.hears("fog in")

    agent.run(script)
    assert [each for each in agent.model.given if "fog" in each] == ["The forecast finished: fog in Rome"]


def test_long_calls(provider):
    agent, code = Agent(provider), guide("long-calls")

    async def summarise(messages):
        return f"{len(messages)} messages."

    async def script():
        await agent.caller.listens()
        code.begin(agent.conversation, [{"role": "user", "content": "My knee."}])
        await agent.caller.says("Hello.")
        await agent.caller.listens()
        await code.prune(agent.conversation, agent.call, agent.conversation.history[-1].id, summarise)
        await agent.caller.says("Again.")

    agent.run(script)
    assert agent.model.sessions[1] == [
        "My knee.",
        "The caller is allergic to penicillin.",
        "4 messages.",
        "Again.",
    ]


def test_hand_offs(provider):
    agent, code, used = Agent(provider), guide("hand-offs"), []
    agent.tools = ["to_billing"]
    agent.handle = lambda event: code.handle(
        agent.conversation, agent.call, lambda handle: used.append(handle) or agent.connect(handle), event
    )
    agent.model.calls("to_billing", saying="One moment.")
    agent.model.replies("Billing here.", to="taken over")

    async def script():
        await agent.caller.says("My bill.")
        await agent.caller.hears("Billing here.")

    agent.run(script)
    assert (used, ["taken over" in str(each) for each in agent.model.sessions]) == ([None], [False, True])


def test_disclaimers_and_goodbyes(provider):
    agent, code = Agent(provider), guide("disclaimers-and-goodbyes")
    start, agent.handle = agent.start, lambda event: code.handle(agent.conversation, event)
    agent.start = lambda: (start(), code.begin(agent.conversation, bytes(3 * 48_000)))

    async def script():
        await agent.caller.breaks_in("Yes, yes.", after=1)
        await agent.caller.hears("Say")
        await agent.caller.breaks_in("No!")
        await asyncio.sleep(6)
        assert agent.conversation.closed

    agent.run(script)
    said = [
        "This call is recorded.",
        "Greet the caller.",
        "Ask if the caller is still there.",
        "Say the following to the user word for word, and add nothing: Goodbye.",
    ]
    assert agent.lines == [f"a:{text}" for text in said]


def play_at_once(agent, event):
    if isinstance(event, Audio):
        agent.caller.play(event.data)
    elif isinstance(event, StopAudio):
        agent.caller.stop()


def test_captions_status_usage(provider):
    agent, code, page = Agent(provider), guide("captions-status-usage"), []
    agent.start = lambda: setattr(agent, "conversation", code.new_conversation(provider))
    agent.play = partial(play_at_once, agent)
    agent.handle = lambda event: code.handle(agent.conversation, page.append, event)
    agent.model.replies("Until nine.")
    agent.run(lambda: agent.caller.says("When?"))
    assert [each["text"] for each in page if each.get("role") == "assistant"][:2] == ["Until", "Until nine."]
    assert {each["agent"] for each in page if "agent" in each} == {"listening", "thinking", "speaking"}
    assert [each["output_tokens"] > 0 < each["latency"] for each in page if each["type"] == "meter"] == [True]


def test_the_gpt_live_sample_gives_a_new_session_the_call():
    agent, code = Agent("gpt-live"), guide("getting-started")

    async def stay():
        agent.start()
        async with stay_attached(agent.conversation, partial(code.connect_live, agent.conversation)) as call:
            await agent.follow(call)

    async def script():
        await agent.caller.says("Hello")
        await agent.caller.listens(4)
        agent.fake.end_session()
        await agent.caller.says("Again")
        await agent.caller.listens(4)

    agent.fake.run(stay, script)
    assert agent.model.sessions == [["Hello"], ["Hello", "Okay.", "Again"]]
    assert agent.lines == ["u:Hello", "a:Okay.", "u:Again", "a:Okay."]


def test_beside_a_framework(provider):
    """The page is "beside-a-framework"."""
    beside_guide.check(provider)


@pytest.mark.parametrize(("at_last", "requests"), [("Four, two.", 2), ("Four two one.", 3)])
def test_take_turns_naturally(at_last, requests):
    code, call = guide("take-turns-naturally"), Rig("cascade")
    code.new_conversation.__globals__["Conversation"] = partial(code.Conversation, clock=call.clock)
    call.conversation = code.new_conversation()
    for kind, text in [
        ("started", ""),
        ("probably finished", "four"),
        ("resumed", ""),
        ("update", "four two"),
    ]:
        code.on_turn_event(call.conversation, kind, "t1", text)
        call.wait(0.5)
        assert call.sent("request_reply") <= 1
    code.on_turn_event(call.conversation, "probably finished", "t1", "four two")
    call.starts_announcing("Thanks.")
    call.audio(bytes(4_800))
    call.calls("c1")
    call.reply_ends()
    assert call.of_type(Audio) == []
    code.on_turn_event(call.conversation, "finished", "t1", at_last)
    assert (call.sent("request_reply"), len(call.of_type(Audio))) == (requests, 3 - requests)
    if requests == 2:
        code.on_tool_call(call.conversation, "c1", bytes(4_800))
        call.wait(2)
        assert call.lines == ["u:Four, two.", "a:Thanks.", "a:One moment."]


@pytest.mark.parametrize("name", ["gemini", "openai", "xai", "gpt-live"])
def test_the_first_example_is_right_with_no_options_through_a_barge_in(name, capsys):
    page, fake = load("getting-started"), FakeProvider(name, strict=name in ("gemini", "openai"))
    assert "Conversation(provider)\n" in samples("getting-started")[0]
    whole = "We have soup, a pie of the day, grilled fish, two salads and three kinds of cake."
    fake.model.replies(whole, to="menu")
    fake.model.replies("Carrot and lemon.", to="cake")
    made = []

    def noted(provider):
        made.append(Conversation(provider))
        return made[-1]

    page["Conversation"] = noted
    connect = {
        "gemini": page["connect_gemini"],
        "openai": page["connect_openai"],
        "xai": page["connect_openai"],
        "gpt-live": lambda handle: page["connect_live"](made[0], handle),
    }[name]

    async def script():
        await fake.caller.says("What is on the menu?")
        await fake.caller.breaks_in("Sorry to stop you, but which cake is there?", after=2)
        await fake.caller.listens()
        await asyncio.sleep(5)

    fake.run(lambda: page["agent"](name, connect, fake.caller, None), script)
    stored = [line.partition(" ")[2] for line in capsys.readouterr().out.splitlines()]
    assert stored[::2] == ["What is on the menu?", "Sorry to stop you, but which cake is there?"]
    assert stored[1::2] == fake.caller.heard
    assert (stored[1][:12], "kinds" in stored[1]) == ("We have soup", False)
