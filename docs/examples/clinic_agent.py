"""A clinic's phone line, on OpenAI or Gemini. try_clinic_agent.py calls it with no key."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

from google import genai
from openai import AsyncOpenAI

from turnkeeper import (
    Audio,
    Conversation,
    MessageCommitted,
    Status,
    StopAudio,
    ToolCall,
    stay_attached,
)

DISCLAIMER = "This call is recorded. In an emergency, hang up and call for an ambulance."
SUMMARY_EVERY = 40  # messages
TRIAGE = (
    "You are the clinic's triage nurse.",
    {
        "check_insurance": "Start a check of the caller's cover.",
        "to_billing": "Hand the call over to billing.",
        "hang_up": "Call it when the caller is done.",
    },
)
BILLING = ("You are the clinic's billing clerk.", {"hang_up": "Call it when the caller is done."})


@asynccontextmanager
async def connect_openai(agent, handle):
    instructions, tools = agent
    session = {
        "type": "realtime",
        "instructions": instructions,
        "audio": {"input": {"transcription": {"model": "gpt-transcribe"}}},
        "tools": [{"type": "function", "name": name, "description": text} for name, text in tools.items()],
    }
    async with AsyncOpenAI() as client, client.realtime.connect(model="gpt-realtime-2.1") as connection:
        await connection.session.update(session=session)
        yield connection


def connect_gemini(agent, handle):
    instructions, tools = agent
    declared = [{"name": name, "description": text, "behavior": "BLOCKING"} for name, text in tools.items()]
    config = {
        "system_instruction": instructions,
        "input_audio_transcription": {},
        "output_audio_transcription": {},
        "session_resumption": {"handle": handle},
        "tools": [{"function_declarations": declared}],
    }
    return genai.Client().aio.live.connect(model="gemini-3.8-live", config=config)


async def answer(provider, connect, sound, page, clinic):
    """`sound` plays and records 24 kHz PCM16, `page` takes captions and status, and `clinic` is your code."""

    async def send_audio():
        async for chunk in sound.microphone():
            await call.send_audio(chunk, sample_rate=24_000)

    async def prune(through):
        conversation.condense(await clinic.summarise(conversation.chat_messages()), through=through)
        call.renew()

    conversation = Conversation(provider, captions="heard", status_events=True)
    conversation.add_context(clinic.last_call)
    conversation.say(DISCLAIMER, audio=clinic.disclaimer, interruptible=False)
    conversation.generate_reply("Greet the caller, and ask how they have been since their last call.")
    messages = 0
    async with stay_attached(conversation, partial(connect, TRIAGE)) as call, asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(send_audio())
        async for event in call:
            match event:
                case Audio(data):
                    sound.play(data)
                case StopAudio():
                    sound.stop()
                case Status() | {"type": "transcript"}:
                    page(event)
                case ToolCall(call_id, "check_insurance"):
                    conversation.answer_tool(call_id, "Checking. The result will follow.")
                    call.run_in_background(clinic.check_insurance(), name="The insurance check")
                case ToolCall(call_id, "to_billing"):
                    call.renew(partial(connect, BILLING))  # first, so that billing gets the answer
                    conversation.answer_tool(call_id, "You have taken over the call. Introduce yourself.")
                case ToolCall(call_id, "hang_up"):
                    conversation.answer_tool(call_id, "Say that you will end the call.")
                    conversation.hang_up("Goodbye. At night, go to the hospital.")
                case ToolCall(call_id):
                    conversation.answer_tool(call_id, "No such tool.")
                case MessageCommitted(message) if (messages := messages + 1) % SUMMARY_EVERY == 0:
                    tasks.create_task(prune(message.id))
        sending.cancel()
    return conversation
