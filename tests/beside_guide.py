"""Runs the guide "Beside a framework" on the fake provider. `.ci/check-install` runs this file too."""

import asyncio
from contextlib import redirect_stdout
from io import StringIO

from agents.realtime import RealtimeAgent, RealtimeRunner
from google.adk.agents import LiveRequestQueue, LlmAgent
from google.adk.runners import InMemoryRunner
from pages import load

from turnkeeper.testing import FakeProvider


async def after_hanging_up(fake, close):
    async for _ in fake.caller.microphone():
        pass
    await close()


async def on_agents_sdk(fake, code):
    settings = {"url": fake.url, "api_key": "none", "initial_model_settings": {"tracing": None}}
    runner = RealtimeRunner(RealtimeAgent(name="shop"), config={"tracing_disabled": True})
    session = await runner.run(model_config=settings)
    talking = code["on_agents_sdk"](session, fake.caller.play, fake.caller.stop)
    await asyncio.gather(talking, after_hanging_up(fake, session.close))


async def on_adk(fake, code):
    runner, queue = (
        InMemoryRunner(LlmAgent(name="shop", model="gemini-3.1-flash-live-preview")),
        LiveRequestQueue(),
    )
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="caller")

    async def close():
        queue.close()

    talking = code["on_adk"](runner, session.id, queue, fake.caller.play, fake.caller.stop)
    await asyncio.gather(talking, after_hanging_up(fake, close))


def check(provider):
    fake, host = FakeProvider(provider), on_adk if provider == "gemini" else on_agents_sdk
    fake.model.replies("Hello, and welcome to the shop that has a bike for everyone.", to="Greet")
    with redirect_stdout(StringIO()) as printed:
        fake.run(
            lambda: host(fake, load("beside-a-framework")), lambda: fake.caller.breaks_in("Hi.", after=1.55)
        )
    greeting, reply = fake.caller.heard
    assert "everyone" not in greeting
    assert printed.getvalue() == f"assistant: {greeting}\nuser: Hi.\nassistant: {reply}\n", printed.getvalue()


if __name__ == "__main__":
    check("openai")
    check("gemini")
