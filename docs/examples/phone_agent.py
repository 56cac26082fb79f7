"""A phone agent for Twilio's media streams. Point `<Connect><Stream>` at it, through a proxy that adds TLS.

It needs TWILIO_ACCOUNT_SID, TWILIO_AUTH_TOKEN and OPENAI_API_KEY, and with --pipeline DEEPGRAM_API_KEY too.
"""

import argparse
import asyncio
import json
import os
import secrets
import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus

import phone_models
from twilio.request_validator import RequestValidator
from twilio.twiml.voice_response import VoiceResponse
from websockets import ConnectionClosed, serve

from turnkeeper import Audio, Idle, KeysEntered, MessageCommitted, ReplyFailed, StopAudio, ToolCall

FRONT_DESK = "+12025550100"
MOST_PIN_TRIES = 3


async def find_table(conversation, time):
    """Your booking system goes here."""
    await asyncio.sleep(8)
    conversation.notify(f"Say that you are still looking for {time}.", key="table", expires_in=5)
    await asyncio.sleep(8)
    return f"There is a table at {time}, and its code is X42."


def is_members_pin(keys):
    """Your members' database goes here."""
    return secrets.compare_digest(keys.removesuffix("#"), "5821")


class PhoneCall:
    def __init__(self, phone, start, new_call, database):
        self.phone, self.start, self.database = phone, start, database
        self.conversation, self.attachment = new_call()
        self.wants_pin = self.wants_person = False
        self.pin_tries = 0

    async def send(self, event, **fields):
        # The last messages must still be stored after the caller has gone.
        with suppress(ConnectionClosed):
            await self.phone.send(
                json.dumps({"event": event, "streamSid": self.start["streamSid"], **fields})
            )

    async def listen(self):
        with closing(self.conversation), suppress(ConnectionClosed):
            async for message in self.phone:
                match json.loads(message):
                    case {"event": "media", "media": {"payload": audio}}:
                        await self.attachment.send_audio(b64decode(audio))
                    case {"event": "mark", "mark": {"name": mark}}:
                        self.conversation.played(int(mark))
                    case {"event": "dtmf", "dtmf": {"digit": key}}:
                        self.conversation.press_key(key, private=self.wants_pin)
                    case {"event": "stop"}:
                        break
        self.wants_person = False

    def run_tool(self, call):
        answer = partial(self.conversation.answer_tool, call.call_id)
        match call.name, call.arguments:
            case "opening_hours", _:
                answer("From five to eleven.")
            case "find_table", {"time": time}:
                answer("Searching. The result will follow.")
                search = find_table(self.conversation, time)
                self.attachment.run_in_background(search, name="The search", key="table")
            case "ask_for_pin", _:
                self.wants_pin = True
                answer("Ask the caller to key in their PIN, and then the hash key.")
            case "transfer", _:
                answer("The call is being transferred.", reply=False)
                self.transfer("Transferring you now.")
            case "hang_up", _:
                answer("Say goodbye.")
                self.conversation.hang_up()
            case _:
                answer("No such tool, or an argument is missing.")

    def transfer(self, words):
        self.wants_person = True
        self.conversation.hang_up(words)

    def check_pin(self, keys):
        self.pin_tries += 1
        if is_members_pin(keys):
            self.wants_pin = False
            self.conversation.notify("The PIN is right.")
        elif self.pin_tries < MOST_PIN_TRIES:
            self.conversation.say("That PIN is wrong. Please try again.")
        else:
            self.transfer("That PIN is wrong. I will put you through to someone.")

    async def handle(self, event):
        match event:
            case Audio(data, mark):
                await self.send("media", media={"payload": b64encode(data).decode()})
                await self.send("mark", mark={"name": str(mark)})
            case StopAudio():
                await self.send("clear")
            case ToolCall():
                self.run_tool(event)
            case KeysEntered(keys, private=True):
                self.check_pin(keys)
            case ReplyFailed():
                self.conversation.say("Sorry, something went wrong. Please say that again.")
            case Idle(1):
                self.conversation.generate_reply("Ask if the caller is still there.")
            case Idle():
                self.conversation.hang_up()
            case MessageCommitted(said):
                row = (said.id, said.start, said.end, said.role, said.text, said.interrupted)
                self.database.execute(
                    "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", (self.start["callSid"], *row)
                )

    async def run(self):
        # Twilio's marks, and not the clock, say what was heard from the start.
        self.conversation.played(0)
        # For a call that you place with DetectMessageEnd, pass Twilio's AnsweredBy on as a <Parameter>.
        if self.start.get("customParameters", {}).get("answeredBy", "").startswith("machine_end"):
            self.conversation.hang_up("This is the restaurant. Please call us back about your booking.")
        else:
            self.conversation.generate_reply("Greet the caller.")
        async with self.attachment, asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(self.listen())
            async for event in self.attachment:
                await self.handle(event)
            listening.cancel()


def server(database, port, *, is_twilio, redirect, new_call=phone_models.on_openai):
    """`is_twilio(request)` admits a socket, and `redirect(call_sid, twiml)` gives a call new TwiML."""

    async def answer(phone):
        while (first := json.loads(await phone.recv()))["event"] != "start":
            pass
        call = PhoneCall(phone, first["start"], new_call, database)
        await call.run()
        # The socket is still open here, since Twilio would end the call once it closed.
        if call.wants_person:
            twiml = VoiceResponse()
            twiml.dial(FRONT_DESK)
            await redirect(call.start["callSid"], str(twiml))

    def admit(connection, request):
        return None if is_twilio(request) else connection.respond(HTTPStatus.FORBIDDEN, "Bad signature.\n")

    database.execute("CREATE TABLE IF NOT EXISTS messages (call, id, start, end, role, text, interrupted)")
    return serve(answer, "127.0.0.1", port, process_request=admit)


def signed_by(token, url):
    """Twilio signs the `wss://` address in the TwiML, which a server behind a proxy cannot see for itself."""
    validator = RequestValidator(token)

    def is_twilio(request):
        signature = request.headers.get("X-Twilio-Signature", "")
        # Twilio's guide says that it may sign a socket's address with a trailing slash.
        return any(validator.validate(each, {}, signature) for each in (url, url + "/"))

    return is_twilio


async def main(given):
    from twilio.rest import Client

    async def redirect(call_sid, twiml):
        if given.local_trial:
            print(f"{call_sid} would now get {twiml}")
        else:
            await asyncio.to_thread(Client().calls(call_sid).update, twiml=twiml)

    new_call = phone_models.on_openai
    if given.pipeline:
        from deepgram import AsyncDeepgramClient
        from openai import AsyncOpenAI

        new_call = partial(phone_models.on_a_pipeline, AsyncDeepgramClient(), AsyncOpenAI(), given.pipeline)
    is_twilio = (
        (lambda _: True) if given.local_trial else signed_by(os.environ["TWILIO_AUTH_TOKEN"], given.url)
    )
    database = sqlite3.connect("calls.db", isolation_level=None)
    async with server(
        database, given.port, is_twilio=is_twilio, redirect=redirect, new_call=new_call
    ) as running:
        await running.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="the wss:// address in your TwiML")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--pipeline", metavar="MODEL", help="use Deepgram around this Chat Completions model")
    parser.add_argument("--local-trial", action="store_true", help="check no signature")
    arguments = parser.parse_args()
    if not (arguments.local_trial or (arguments.url and os.environ.get("TWILIO_AUTH_TOKEN"))):
        parser.error("set TWILIO_AUTH_TOKEN and give --url, or anyone could call; or give --local-trial")
    asyncio.run(main(arguments))
