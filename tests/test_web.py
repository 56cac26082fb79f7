"""docs/examples/web_agent.py in a real Chromium, with a file as its microphone and the scripted models."""

import asyncio
import json
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
import wave
from array import array
from contextlib import contextmanager

import pytest
from examples import EXAMPLES, example
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from turnkeeper.testing import FakeProvider

pytestmark = pytest.mark.structure
expect.set_options(timeout=30_000)
web_models = example("web_models")
STOCK, SUNDAY, SORRY = web_models.SCRIPT

# Notes, by the audio clock, when each chunk was to start and was stopped. It knows nothing of the player.
TAP = """
window.chunks = [];
window.contexts = [];
window.AudioContext = class extends AudioContext {
  constructor(options) {
    super(options);
    contexts.push([options?.sampleRate ?? null, window.event?.type === "click"]);
  }
};
const { start, stop } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function (at) {
  chunks.push((this.noted = { start: at, end: at + this.buffer.duration }));
  start.call(this, at);
};
AudioBufferSourceNode.prototype.stop = function () {
  this.noted.stopped = this.context.currentTime;
  stop.call(this);
};
"""


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, EXAMPLES / "web_agent.py", "--scripted", "--port", str(port)]
    with subprocess.Popen(command) as process:
        for _ in range(300):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        process.url = f"http://127.0.0.1:{port}"
        yield process
        process.kill()


def write_sounds(path, sounds):
    """`sounds` are (start, seconds) of noise, in a minute of silence."""
    chance, samples = random.Random(0), array("h", bytes(2 * 16_000 * 60))
    for start, seconds in sounds:
        for at in range(int(start * 16_000), int((start + seconds) * 16_000)):
            samples[at] = chance.randint(-20_000, 20_000)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(samples)


@contextmanager
def page_of(url, microphone=None, width=900):
    """With no file for the microphone, the browser refuses it."""
    flags = ["--use-fake-device-for-media-stream", "--disable-background-networking"]
    if microphone:
        flags += ["--use-fake-ui-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}%noloop"]
    else:
        flags += ["--use-fake-ui-for-media-stream=deny"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": width, "height": 820})
        page.add_init_script(TAP)
        page.goto(url)
        page.click("#start")
        yield page
        browser.close()


def runs_of(chunks):
    """The seconds that each unbroken stretch of audio played. A gap between chunks would begin another."""
    runs, ends = [], None
    for chunk in chunks:
        played = max(min(chunk["end"], chunk.get("stopped", chunk["end"])) - chunk["start"], 0)
        if ends is None or abs(chunk["start"] - ends) > 1e-6:
            runs.append(0)
        runs[-1], ends = runs[-1] + played, chunk["end"]
    return runs


def test_a_turn_a_pause_a_barge_in_and_a_result_that_is_told_again(server, tmp_path):
    write_sounds(tmp_path / "caller.wav", [(2, 0.8), (5.5, 0.15), (8.5, 0.8), (13.5, 0.8)])
    with page_of(server.url, tmp_path / "caller.wav") as page:
        page.click("#set-timer")
        expect(page.locator("#timer li").last).to_have_text("Heard to the end", timeout=60_000)
        page.screenshot(path=tmp_path / "web.png")
        lines = page.eval_on_selector_all("#lines li:visible", "all => all.map(each => each.firstChild.data)")
        unheard, steps = (
            page.locator("#lines del").all_inner_texts(),
            page.locator("#timer li").all_inner_texts(),
        )
        before_pause, after_pause, *_ = runs_of(page.evaluate("chunks"))

    question, stock, hum, sunday, until_four, cut_off, sorry, moment, told = lines
    assert (question, hum, sunday, sorry) == (STOCK, "Mm-hm.", SUNDAY, SORRY)
    assert [f"{stock} {unheard[0]}", until_four, moment] == list(web_models.SCRIPT.values())
    assert (f"{cut_off} {unheard[1]}", told) == (web_models.TIME_IS_UP,) * 2
    # After the pause it went on from the start of its word. The last report is a little behind the clock.
    played = before_pause // web_models.WORD_SECONDS + after_pause / web_models.WORD_SECONDS
    assert min(before_pause, after_pause) > 1
    assert played - 3 < len(stock.split()) <= played
    assert steps[1:-1] == [
        "Done. Waiting for a quiet moment",
        "Being told",
        "Cut off, so it waits again",
        "Being told again",
    ]


def test_each_problem_gets_a_plain_message_and_text_stays_text(server):
    with page_of(server.url, width=360) as page:
        problem = page.locator("#problem")
        expect(problem).to_contain_text("The microphone was refused")
        page.fill("#text", markup := "<img src=x onerror=alert(1)>" + "x" * 80)
        page.click("#send")
        expect(page.locator("#lines li")).to_have_text([markup, "I only know my script."])
        assert page.evaluate("[document.images.length, document.documentElement.scrollWidth]") == [0, 360]
        page.fill("#text", "Now fail.")
        page.click("#send")
        expect(problem).to_contain_text("The model gave no answer")
        server.kill()
        expect(problem).to_contain_text("The server cannot be reached")
        expect(page.locator("#start")).to_be_visible()


def ask(page, text):
    page.fill("#text", text)
    page.click("#send")


def captions(page):
    return page.eval_on_selector_all("#lines li:visible", "all => all.map(each => each.firstChild.data)")


def test_typing_stops_an_answer_or_the_timer_and_the_timer_is_told_afterwards(server):
    with page_of(server.url) as page:
        ask(page, STOCK)
        expect(page.locator("#lines")).to_contain_text("We stock road")
        page.click("#set-timer")
        ask(page, SORRY)
        expect(page.locator("#lines del")).to_contain_text("that go with them.")
        expect(page.locator("#lines")).to_contain_text("Your timer has")
        ask(page, SUNDAY)
        expect(page.locator("#timer li").last).to_have_text("Heard to the end")
        assert captions(page)[-3:] == [SUNDAY, "Yes, until four.", web_models.TIME_IS_UP]
        assert page.locator("#lines del").count() == 2
        assert sum("stopped" in each for each in page.evaluate("chunks")) >= 2


def test_a_failure_is_shown_until_the_next_answer_and_a_frozen_server_until_it_wakes(server):
    with page_of(server.url) as page:
        problem = page.locator("#problem")
        ask(page, "fail")
        expect(problem).to_contain_text("The model gave no answer")
        ask(page, SUNDAY)
        expect(problem).to_be_hidden()
        server.send_signal(signal.SIGSTOP)
        expect(problem).to_contain_text("not responding", timeout=10_000)
        server.send_signal(signal.SIGCONT)
        expect(problem).to_be_hidden()


def test_starting_and_hanging_up(server):
    with page_of(server.url) as page:
        expect(page.locator("#hint")).to_contain_text(SUNDAY)
        assert [page.get_attribute(each, "aria-live") for each in ("#lines", "#status")] == ["polite"] * 2
        expect(page.locator("#hang-up")).to_be_focused()
        ask(page, STOCK)
        expect(page.locator("#lines")).to_contain_text("We stock road")
        page.click("#set-timer")
        expect(page.locator("#timer")).to_contain_text("Running")
        page.fill("#text", "a draft")
        page.dblclick("#hang-up")
        expect(page.locator("#lines del")).to_contain_text("that go with them.")
        expect(page.locator("#timer li").last).to_contain_text("the call ended")
        expect(page.locator("#start")).to_be_focused()
        page.dblclick("#start")
        expect(page.locator("#status")).to_have_text("Listening")
        expect(page.locator("#text")).to_have_value("")
        # Both audio contexts were made in the click, and the microphone's at the device's own rate.
        assert page.evaluate("contexts") == [[24_000, True], [None, True]] * 2


def test_a_new_timer_shows_nothing_of_an_earlier_one(server):
    with page_of(server.url) as page:
        page.click("#set-timer")
        expect(page.locator("#lines")).to_contain_text("Your timer has finished, so whatever you were")
        page.click("#set-timer")
        expect(page.locator("#lines")).to_contain_text("by now.")
        expect(page.locator("#timer li").nth(1)).to_contain_text("Done.")


def test_captions_can_be_scrolled_back_during_an_answer(server):
    with page_of(server.url, width=360) as page:
        for _ in range(3):
            ask(page, "word " * 100)
        ask(page, STOCK)
        expect(page.locator("#lines")).to_contain_text("We stock")
        assert page.eval_on_selector("#lines", "lines => lines.scrollTop") > 0
        page.eval_on_selector("#lines", "lines => lines.scrollTop = 0")
        expect(page.locator("#lines")).to_contain_text("folding bikes")
        assert page.eval_on_selector("#lines", "lines => lines.scrollTop") == 0


def test_other_origins_are_refused_and_bad_messages_end_no_call(server):
    url = server.url.replace("http", "ws") + "/call"
    for origin in ("http://example.test", None):
        with pytest.raises(InvalidStatus):
            connect(url, origin=origin, proxy=None)
    with (
        connect(url, origin=server.url, proxy=None) as bad,
        connect(url, origin=server.url, proxy=None) as good,
    ):
        for message in (
            "{",
            "[]",
            b"\x01",
            {"type": "played", "mark": 10**9},
            {"type": "played", "mark": "x"},
        ):
            bad.send(json.dumps(message) if isinstance(message, dict) else message)
        for each in (good, bad):
            each.send(json.dumps({"type": "text", "text": "Hello?"}))
            assert "audio" in (json.loads(each.recv(30))["type"] for _ in range(20))


@pytest.mark.parametrize("types", [False, True])
def test_with_a_key_it_talks_to_that_service_and_typing_stops_the_timer(provider, types, monkeypatch):
    web_agent, fake, shown = example("web_agent"), FakeProvider(provider, strict=True), []
    fake.model.replies("Until four.", to="Sunday")
    fake.model.calls("set_timer", {"seconds": 1}, to="timer")
    fake.model.replies("It is set.", to="is set")
    for _ in range(2):
        fake.model.replies(web_models.TIME_IS_UP, to="time is up")

    class Page:
        inbox = asyncio.Queue()

        async def receive(self):
            return await self.inbox.get()

        async def send_json(self, message):
            shown.append(message)
            if message["type"] == "audio":
                heard_in = fake.caller.play(web_agent.base64.b64decode(message["data"]))
                played = {"type": "websocket.receive", "text": json.dumps(message | {"type": "played"})}
                reports.append(asyncio.get_running_loop().call_later(heard_in, self.inbox.put_nowait, played))
            elif message["type"] == "stop_audio":
                fake.caller.stop()
                [each.cancel() for each in reports]

    reports = []

    async def agent():
        monkeypatch.delenv("OPENAI_API_KEY" if provider == "gemini" else "GEMINI_API_KEY")
        running = asyncio.create_task(web_agent.Call(page := Page(), web_models.choose(False, None)).run())
        async for chunk in fake.caller.microphone():
            page.inbox.put_nowait({"type": "websocket.receive", "bytes": chunk})
        page.inbox.put_nowait({"type": "websocket.disconnect"})
        await running
        monkeypatch.undo()

    async def script():
        await fake.caller.says("Set a timer.")
        if types:
            await fake.caller.hears("timer has finished")
            typed = json.dumps({"type": "text", "text": SUNDAY})
            Page.inbox.put_nowait({"type": "websocket.receive", "text": typed})
        await fake.caller.hears("by now.")

    fake.run(agent, script)
    said = [each["text"] for each in shown if each["type"] == "committed" and not each["unheard"]]
    assert said == ["Set a timer.", "It is set.", *[SUNDAY, "Until four."] * types, web_models.TIME_IS_UP]
    assert sum(bool(each.get("unheard")) for each in shown) == types
