"""`beside`, with the real Agents SDK and ADK against the fake provider."""

import asyncio
import io
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager
from types import SimpleNamespace

import pytest
from rig import Rig

from turnkeeper import Conversation, StopAudio, TurnkeeperError, beside
from turnkeeper.cli.replay import replay
from turnkeeper.conversation.conversation import core_of
from turnkeeper.testing import FakeProvider

pytest.importorskip("agents")
pytest.importorskip("google.adk")

from agents import function_tool
from agents.realtime import RealtimeAgent, RealtimeRunner
from google.adk.agents import LiveRequestQueue, LlmAgent, RunConfig
from google.adk.models import BaseLlm, FallbackModel, Gemini
from google.adk.runners import InMemoryRunner
from google.adk.tools import LongRunningFunctionTool
from google.adk.workflow import Workflow
from google.genai import types

LONG = "We stock road bikes, gravel bikes, folding bikes and a few cargo bikes for families."


async def new_session(fake, tools=()):
    agent = RealtimeAgent(name="shop", tools=[function_tool(each) for each in tools])
    settings = {"url": fake.url, "api_key": "none", "initial_model_settings": {"tracing": None}}
    return await RealtimeRunner(agent, config={"tracing_disabled": True}).run(model_config=settings)


async def play(fake, session):
    async def send_audio():
        async for chunk in fake.caller.microphone():
            await session.send_audio(chunk)
        await session.close()

    sending = asyncio.create_task(send_audio())
    async for event in session:
        if event.type == "audio":
            fake.caller.play(event.audio.data)
        elif event.type == "audio_interrupted":
            fake.caller.stop()
    await sending


async def on_agents_sdk(fake, app):
    app.host = await new_session(fake, app.tools)
    async with beside(app.conversation, app.host, app.events.append) as app.call, app.host:
        app.types = app.host.send_message
        await play(fake, app.host)


def new_runner(tools=()):
    return InMemoryRunner(LlmAgent(name="shop", model="gemini-3.1-flash-live-preview", tools=list(tools)))


async def on_adk(fake, app):
    runner, queue = getattr(app, "runner", None) or new_runner(app.tools), LiveRequestQueue()
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="caller")

    def on_event(event):
        app.events.append(event)
        if isinstance(event, StopAudio):
            fake.caller.stop()

    async def send_audio():
        async for chunk in fake.caller.microphone():
            queue.send_realtime(types.Blob(data=chunk, mime_type="audio/pcm;rate=16000"))
        queue.close()

    async def type_text(text):
        queue.send_content(types.Content(role="user", parts=[types.Part(text=text)]))

    config, app.types = RunConfig(session_resumption=types.SessionResumptionConfig()), type_text
    async with beside(app.conversation, runner, on_event) as app.call:
        sending = asyncio.create_task(send_audio())
        live = runner.run_live(
            user_id="caller", session_id=session.id, live_request_queue=queue, run_config=config
        )
        async with aclosing(live):
            async for event in live:
                for part in (event.content and event.content.parts) or ():
                    if part.inline_data:
                        fake.caller.play(part.inline_data.data)
        await sending


HOSTS = {"openai": on_agents_sdk, "gemini": on_adk}


def run(fake, provider, script, tools=(), app=None):
    app = app or SimpleNamespace()
    app.tools, app.events, app.log = tools, [], io.StringIO()

    async def agent():
        app.conversation = Conversation(provider, playback="realtime", record=app.log)
        await HOSTS[provider](fake, app)

    fake.run(agent, lambda: script(app))
    app.replies = [each.text for each in app.conversation.history if each.role == "assistant"]
    assert replay(io.BytesIO(app.log.getvalue().encode())).warnings == []
    return app


def test_a_slow_tool_a_barge_in_and_a_result_that_is_told_again(provider):
    fake, app = FakeProvider(provider), SimpleNamespace()
    fake.model.calls("weather", {"city": "Oslo"}, to="weather")
    fake.model.replies("One moment, I am looking that up for you right now.", to="Started")
    fake.model.replies("In Oslo today it is foggy, and your code is X42.", to="fog")
    fake.model.replies("It is foggy, code X42.", to="fog")

    async def weather(city: str) -> str:
        """The weather in a city."""
        app.job = app.call.run_in_background(asyncio.sleep(1, "fog, X42"), name="The forecast")
        await asyncio.sleep(3)
        return "Started."

    async def script(app):
        await fake.caller.says("What is the weather?")
        await fake.caller.hears("In Oslo")
        await fake.caller.breaks_in("Sorry?", after=1)
        await fake.caller.hears("code X42")

    run(fake, provider, script, [weather], app)
    assert (app.replies, app.replies[0][:10]) == (fake.caller.heard, "One moment")
    assert (app.job.result().state, app.job.result().attempts) == ("delivered", 2)
    [result] = [each["content"] for each in app.conversation.chat_messages() if each["role"] == "tool"]
    assert "Started." in result
    assert "Started." in app.log.getvalue()


def test_a_greeting_waits_for_the_host_and_typed_text_is_kept(provider):
    fake = FakeProvider(provider)
    fake.model.replies("Hello.", to="Greet")
    fake.model.replies("Until nine.", to="open")

    async def script(app):
        app.conversation.add_context("The caller is a member.")
        app.conversation.notify("Greet the caller.", max_attempts=1)
        await fake.caller.hears("Hello.")
        await app.types("Are you open?")
        await fake.caller.hears("Until nine.")

    app = run(fake, provider, script)
    assert [each.text for each in app.conversation.history] == ["Hello.", "Are you open?", "Until nine."]
    assert str(fake.model.frames).count("is a member") == 1


@pytest.mark.parametrize("how", ["the host's interrupt", "our interrupt", "high priority"])
def test_a_cut_stops_the_agents_sdks_player_and_the_history(how):
    fake = FakeProvider("openai")
    fake.model.replies(LONG, to="stock")

    async def script(app):
        await fake.caller.says("What do you stock?")
        await fake.caller.hears("gravel")
        if how == "high priority":
            app.conversation.notify("The shop is on fire.", priority="high")
        else:
            app.conversation.interrupt() if how == "our interrupt" else await app.host.interrupt()

    app = run(fake, "openai", script)
    assert (app.replies, "cargo" in app.replies[0]) == (fake.caller.heard, False)
    kinds = [frame["type"] for frame in fake.model.frames]
    assert (kinds.count("conversation.item.truncate"), kinds.count("response.create")) == (
        1,
        how == "high priority",
    )


def test_adks_own_reconnect_loses_and_doubles_nothing():
    fake = FakeProvider("gemini")
    fake.model.replies("Until nine.", to="open")
    fake.model.replies("Your parcel has come, and it is at the desk.", to="parcel")

    async def script(app):
        await fake.caller.says("Are you open?")
        await fake.caller.hears("Until nine.")
        await fake.caller.listens()
        fake.end_session()
        app.result = app.conversation.notify("The parcel has come.")
        await fake.caller.hears("at the desk")

    app = run(fake, "gemini", script)
    assert (app.replies, app.result.state) == (fake.caller.heard, "delivered")
    assert [each.text for each in app.conversation.history if each.role == "user"] == ["Are you open?"]
    assert sum("setup" in frame for frame in fake.model.frames) == 2


def test_two_calls_on_one_adk_agent_do_not_mix():
    """The fake provider takes one call, so here the client's sessions are played by hand."""
    sent = {}

    class Session:
        session_id = None

        async def send_client_content(self, turns, turn_complete):
            sent[self] = name = turns[0]["parts"][0]["text"]
            self.said.put_nowait(types.LiveServerContent(output_transcription={"text": f"For {name}"}))
            self.said.put_nowait(types.LiveServerContent(turn_complete=True))

        async def receive(self):
            while True:
                yield types.LiveServerMessage(server_content=await self.said.get())

        async def close(self): ...

    @asynccontextmanager
    async def connect(**_):
        session = Session()
        session.said = asyncio.Queue()
        yield session

    async def call(runner, name):
        conversation = Conversation("gemini", playback="realtime")
        session = await runner.session_service.create_session(app_name=runner.app_name, user_id=name)
        async with beside(conversation, runner):
            conversation.notify(name)
            live = runner.run_live(user_id=name, session_id=session.id, live_request_queue=LiveRequestQueue())
            async with aclosing(live):
                async for event in live:
                    if event.turn_complete:
                        break
        return [each.text for each in conversation.history]

    async def both():
        from google.adk.models import Gemini
        from google.genai import Client

        client = Client(api_key="none")
        client.aio.live.connect = connect
        runner = InMemoryRunner(LlmAgent(name="shop", model=Gemini(model="gemini-live", client=client)))
        return await asyncio.wait_for(asyncio.gather(call(runner, "one"), call(runner, "two")), 20)

    assert asyncio.run(both()) == [["For one"], ["For two"]]
    assert sorted(sent.values()) == ["one", "two"]


@pytest.mark.parametrize("audio_format", [None, "audio/pcm;rate=24000"])
def test_entering_late_needs_the_audio_format(audio_format):
    fake = FakeProvider("openai")

    async def agent():
        async with await new_session(fake) as session:
            await asyncio.sleep(0.5)
            conversation = Conversation("openai", playback="realtime", audio_format=audio_format)
            async with beside(conversation, session):
                await play(fake, session)
        return len(conversation.history)

    if audio_format:
        assert fake.run(agent, lambda: fake.caller.says("Hello?")) == 2
    else:
        with pytest.raises(TurnkeeperError, match="audio_format"):
            fake.run(agent, lambda: fake.caller.says("Hello?"))


def test_a_session_that_is_open_and_silent_is_still_told():
    fake = FakeProvider("openai")
    fake.model.replies("Hello.", to="Greet")

    async def agent():
        async with await new_session(fake) as session:
            await asyncio.sleep(5)
            async with beside(conversation := Conversation("openai", playback="realtime"), session):
                greeting = conversation.notify("Greet the caller.")
                await play(fake, session)
        return greeting.state

    assert fake.run(agent, lambda: fake.caller.hears("Hello.")) == "delivered"


def test_what_a_host_cannot_do_is_refused_with_the_reason():
    async def main():
        runner = new_runner()
        with pytest.raises(ValueError, match="playback"):
            beside(Conversation("gemini", playback=None), runner)
        with pytest.raises(ValueError, match="'gemini'"):
            beside(Conversation("openai", playback="realtime"), runner)
        with pytest.raises(TypeError, match="RealtimeSession"):
            beside(Conversation("openai", playback="realtime"), object())
        async with beside(conversation := Conversation("gemini", playback="realtime"), runner) as call:
            for refused, reason in (
                (lambda: conversation.notify("Hi.", audio=bytes(2)), "its player"),
                (lambda: conversation.answer_tool("c1", 1), "its own tools"),
                (call.renew, "keeps the socket"),
                (lambda: aiter(call), "on_event"),
            ):
                with pytest.raises(TurnkeeperError, match=reason):
                    refused()

    asyncio.run(main())


@pytest.mark.structure
def test_neither_framework_is_imported_until_it_is_used():
    code = "import sys; from turnkeeper import beside; print({'agents', 'google.adk'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def on_adk_with(agent, fake, script):
    return run(fake, "gemini", script, app=SimpleNamespace(runner=InMemoryRunner(agent)))


class OwnConnect(Gemini):
    @asynccontextmanager
    async def connect(self, llm_request):
        async with super().connect(llm_request) as connection:
            yield connection


OLDER, NEWER = "gemini-2.5-flash-native-audio-latest", "gemini-3.8-live"


@pytest.mark.parametrize(
    "model",
    [lambda: OLDER, lambda: OwnConnect(model=NEWER), lambda: FallbackModel(models=[NEWER, OLDER])],
    ids=["audio in mediaChunks", "subclass", "fallback"],
)
def test_adks_models_are_followed_and_left_as_they_were(model):
    fake, agent = FakeProvider("gemini", strict=True), LlmAgent(name="shop", model=model())
    before = agent.model, Gemini.connect, OwnConnect.connect
    fake.model.replies("Until nine.", to="open")

    async def script(app):
        await fake.caller.says("Are you open?")
        await fake.caller.hears("nine.")

    assert on_adk_with(agent, fake, script).replies == ["Until nine."]
    assert (agent.model, Gemini.connect, OwnConnect.connect) == before


def test_a_live_model_that_is_no_gemini_is_refused_even_in_a_workflow():
    class Other(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            yield

        def connect(self, llm_request): ...

    agent = LlmAgent(name="shop", model=FallbackModel(models=[NEWER, Other(model="other")]))
    with pytest.raises(ValueError, match="only Gemini Live, and an agent uses Other"):
        beside(Conversation("gemini"), Workflow(name="flow", edges=[("START", agent)]))


@pytest.mark.parametrize(
    ("model", "field"), [("gemini-3.1-flash-live-preview", "realtimeInput"), (NEWER, "clientContent")]
)
def test_the_models_name_says_how_text_is_sent(model, field):
    fake = FakeProvider("gemini")
    fake.model.replies("It has come.", to="parcel")

    async def script(app):
        app.conversation.notify("The parcel has come.")
        await fake.caller.hears("come.")

    on_adk_with(LlmAgent(name="shop", model=model), fake, script)
    assert [list(each) for each in fake.model.frames if "parcel" in str(each)] == [[field]]


def test_a_result_that_sets_off_a_transfer_uses_its_attempt():
    fake = FakeProvider("gemini")
    fake.model.calls("transfer_to_agent", {"agent_name": "billing"}, to="overdue")

    async def script(app):
        app.result = app.conversation.notify("The bill is overdue.", max_attempts=1)
        await asyncio.sleep(60)

    on_adk_with(LlmAgent(name="shop", model=NEWER, sub_agents=[LlmAgent(name="billing")]), fake, script)
    assert sum("overdue" in str(each) for each in fake.model.frames) == 1


def test_a_long_running_tool_keeps_no_result_back():
    async def approve() -> None:
        """Asks a person."""

    fake = FakeProvider("gemini")
    fake.model.calls("approve", to="Refund")

    async def script(app):
        await fake.caller.says("Refund me.")
        await asyncio.sleep(3)
        app.waits = app.conversation.notify("A manager is checking.").waiting_for

    app = on_adk_with(
        LlmAgent(name="shop", model=NEWER, tools=[LongRunningFunctionTool(approve)]), fake, script
    )
    assert "tool call" not in app.waits


def test_a_silent_result_is_kept_and_owed_no_reply():
    call = Rig("gemini", background_tools=["log"])
    call.asks("Note it.")
    call.calls("c1", "log")
    call.replies("Noted.")
    core_of(call.conversation).host_result("c1", "logged", reply=False)
    assert (call.notify("News.").state, "logged" in str(call.chat_messages())) == ("sent", True)


def test_an_unknown_tool_keeps_no_result_back_in_the_agents_sdk():
    fake = FakeProvider("openai")
    fake.model.calls("no_such_tool", to="Refund")

    async def script(app):
        await fake.caller.says("Refund me.")
        await asyncio.sleep(3)
        app.state = app.conversation.notify("A manager is checking.").state

    assert run(fake, "openai", script).state == "sent"
