"""Talk to turnkeeper in a browser: `make web`, then open http://127.0.0.1:8765.

With OPENAI_API_KEY or GEMINI_API_KEY it uses that service, and otherwise models on this machine.
"""

import argparse
import asyncio
import base64
import json
import logging
from contextlib import suppress
from pathlib import Path

import uvicorn
import web_models
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocketDisconnect

import turnkeeper

HOST = "127.0.0.1"
TIMER_SECONDS = 5
FOR_THE_PAGE = {"captions": "heard", "frame_ids": True, "status_events": True}


def for_the_page(event):
    """The message that shows one of the conversation's events, if the page shows it."""
    match event:
        case turnkeeper.Audio(data, mark, _, format):
            return {"type": "audio", "data": base64.b64encode(data).decode(), "mark": mark, "rate": format[1]}
        case turnkeeper.StopAudio():
            return {"type": "stop_audio"}
        case {"type": "transcript", "id": int(), "after": _}:
            return event
        case turnkeeper.MessageCommitted(message):
            fields = {name: getattr(message, name) for name in ("id", "role", "text", "unheard")}
            return {"type": "committed", **fields}
        case turnkeeper.Status(agent, user, connected):
            return {"type": "status", "agent": agent, "user": user, "connected": connected}
        case turnkeeper.NotificationChanged(notification, state):
            return {"type": "timer", "state": state, "attempts": notification.attempts}
        case turnkeeper.ReplyFailed():
            return {"type": "no_answer"}
    return None


class Call:
    """One browser's call. Nothing that goes wrong in it reaches another."""

    def __init__(self, socket, models):
        self.socket, self.timer = socket, None
        self.conversation, self.attachment = models.new_call(**FOR_THE_PAGE)

    async def set_timer(self, seconds):
        work = asyncio.sleep(seconds, "Tell the caller that the time is up.")
        self.timer = self.attachment.run_in_background(work, name="The timer", key="timer", max_attempts=3)
        await self.socket.send_json({"type": "timer", "state": "running", "seconds": seconds})

    def is_latest_timers(self, notification):
        return self.timer.done() and not self.timer.cancelled() and self.timer.result() is notification

    async def take(self, message):
        if (audio := message.get("bytes")) is not None:
            await self.attachment.send_audio(audio)
            return
        match json.loads(message["text"]):
            case {"type": "played", "mark": mark}:
                self.conversation.played(mark)
            case {"type": "text", "text": text}:
                self.conversation.send_text(text)
            case {"type": "timer"}:
                await self.set_timer(TIMER_SECONDS)
            case {"type": "ping"}:
                await self.socket.send_json({"type": "pong"})
            case {"type": "hang_up"}:
                self.conversation.close()
            case _:
                raise ValueError("unknown message")

    async def listen(self):
        while (message := await self.socket.receive())["type"] == "websocket.receive":
            try:
                await self.take(message)
            except (ValueError, TypeError, RecursionError, turnkeeper.TurnkeeperError) as error:
                logging.warning("ignored a message from the page: %s", type(error).__name__)
        self.conversation.close()

    async def show(self):
        async for event in self.attachment:
            match event:
                case turnkeeper.ToolCall(call_id, "set_timer", {"seconds": int(seconds) | float(seconds)}):
                    self.conversation.answer_tool(call_id, "It is set.")
                    await self.set_timer(seconds)
                case turnkeeper.ToolCall(call_id):
                    self.conversation.answer_tool(call_id, "No such tool, or wrong arguments.")
                case turnkeeper.NotificationChanged(notification) if not self.is_latest_timers(notification):
                    continue
            if message := for_the_page(event):
                await self.socket.send_json(message)

    async def run(self):
        async with self.attachment:
            await self.socket.send_json({"type": "ready"})
            listening = asyncio.create_task(self.listen())
            try:
                await self.show()
            finally:
                listening.cancel()


def new_app(models):
    async def call(socket):
        # Otherwise any site that the user visits could talk on their key.
        port = socket.scope["server"][1]
        if socket.headers.get("origin") not in (f"http://{HOST}:{port}", f"http://localhost:{port}"):
            await socket.close(1008)
            return
        await socket.accept()
        with suppress(WebSocketDisconnect, RuntimeError):  # the page has gone
            try:
                await Call(socket, models).run()
            except turnkeeper.ConnectionLostError as error:
                logging.error("%s", error)
                problem = f"{models.name} cannot be reached, or refused the call. See the server's log."
                await socket.send_json({"type": "problem", "text": problem})
            await socket.close()

    def settings(request):
        return JSONResponse({name: getattr(models, name) for name in ("name", "rate", "voice_rate", "hint")})

    page = StaticFiles(directory=Path(__file__).with_name("web"), html=True)
    return Starlette(routes=[WebSocketRoute("/call", call), Route("/settings", settings), Mount("/", page)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scripted", action="store_true", help="stand-ins for the models, with no download")
    parser.add_argument("--model", help="the service's, or a chat model on the Hugging Face hub")
    parser.add_argument("--port", type=int, default=8765)
    given = parser.parse_args()
    app = new_app(web_models.choose(given.scripted, given.model))
    print(f"Open http://{HOST}:{given.port}", flush=True)
    uvicorn.run(app, host=HOST, port=given.port, log_level="warning", ws_max_size=1_000_000)
