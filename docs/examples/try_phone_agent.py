"""Calls phone_agent.py through a fake phone leg and the fake provider, with no key, and prints the call."""

import asyncio
import json
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing, suppress

import phone_agent
from twilio.request_validator import RequestValidator
from websockets import ConnectionClosed, connect

from turnkeeper.testing import FakeProvider

TOKEN, URL = "a token for this trial", "wss://phone.example/call"


async def phone_leg(caller, port, keys=None, **parameters):
    """Twilio's side. It returns each mark once the audio before it has played, or been cleared.

    `keys` is a list. Whatever is put there is pressed.
    """
    heard_in, marks, cleared = 0, set(), asyncio.Event()

    async def send(event, **fields):
        with suppress(ConnectionClosed):
            await socket.send(json.dumps({"event": event, "streamSid": "MZ1", **fields}))

    async def return_mark(mark, seconds, cleared):
        with suppress(TimeoutError):
            await asyncio.wait_for(cleared.wait(), seconds)
        await send("mark", mark=mark)

    async def speak():
        await send("connected")
        await send("start", start={"streamSid": "MZ1", "callSid": "CA1", "customParameters": parameters})
        async for chunk in caller.microphone(800):
            if keys:
                await send("dtmf", dtmf={"track": "inbound_track", "digit": keys.pop(0)})
            await send("media", media={"payload": b64encode(chunk).decode()})
        await send("stop")

    signature = {"X-Twilio-Signature": RequestValidator(TOKEN).compute_signature(URL, {})}
    async with connect(f"ws://127.0.0.1:{port}", additional_headers=signature) as socket:
        speaking = asyncio.create_task(speak())
        async for message in socket:
            match json.loads(message):
                case {"streamSid": "MZ1", "event": "media", "media": {"payload": audio}}:
                    heard_in = caller.play(b64decode(audio))
                case {"streamSid": "MZ1", "event": "mark", "mark": mark}:
                    marks.add(asyncio.create_task(return_mark(mark, heard_in, cleared)))
                case {"streamSid": "MZ1", "event": "clear"}:
                    caller.stop()
                    cleared.set()
                    cleared = asyncio.Event()
                case other:
                    raise ValueError(f"Twilio would not take {other}")
    caller.hangs_up()
    await asyncio.gather(speaking, *marks)


def call(fake, script=None, redirect=None, **leg):
    """Returns the rows that the agent stored."""

    async def agent():
        is_twilio = phone_agent.signed_by(TOKEN, URL)
        async with phone_agent.server(database, 0, is_twilio=is_twilio, redirect=redirect) as server:
            await phone_leg(fake.caller, server.sockets[0].getsockname()[1], **leg)

    with closing(sqlite3.connect(":memory:")) as database:
        fake.run(agent, script)
        return database.execute("SELECT id, start, end, role, text, interrupted FROM messages").fetchall()


def booking(fake):
    model, caller = fake.model, fake.caller
    model.replies("Good evening! How can I help?", to="Greet")
    model.calls("opening_hours", to="open")
    model.replies("We are open from five to eleven.", to="From five")
    model.calls("find_table", {"time": "seven"}, to="seven")
    model.replies("I'm looking for a table at seven.", to="Searching")
    model.calls("find_table", {"time": "eight"}, to="eight")
    model.replies("Eight it is. One moment.", to="Searching")
    model.replies("I'm still looking.", to="still looking")
    model.replies("You have a table at eight, and your confirmation code is X42.", to="X42")
    model.replies("You're welcome.", to="Great")
    model.replies("And your code is X42.", to="X42")
    model.replies("Are you still there?", to="still there")
    model.calls("hang_up", to="all")
    model.replies("Goodbye!", to="goodbye")

    async def script():
        await caller.says("When are you open?")
        await caller.says("A table at seven, please.")
        await caller.says("Sorry, make that eight.")  # replaces the first search
        await caller.hears("still looking")
        await caller.listens()
        fake.drop()  # the search goes on, and a new session is given the call so far
        await caller.breaks_in("Great!", after=1.9)  # before the code, so it is told again
        await caller.hears("still there?")
        await caller.says("Yes. That's all, thanks.")
        await caller.hears("Goodbye!")

    return script


if __name__ == "__main__":
    fake = FakeProvider("openai", strict=True)
    for number, start, end, role, text, interrupted in call(fake, booking(fake)):
        print(f"{number:3} {start:5.1f} to {end:4.1f} s  {role:9}  {text}{' [cut off]' * interrupted}")
    print(f"\nThe call took {len(fake.model.sessions)} sessions, and the agent hung up after its goodbye.")
