"""Runs the code samples of the README and docs/, and checks the pages against the code."""

import re
import unittest
from pathlib import Path

import pytest
from loopback import run, server
from rig import Rig

import turnkeeper
import turnkeeper.testing
from turnkeeper import Conversation, MessageCommitted, limits
from turnkeeper.cli import main
from turnkeeper.testing.scenario import ACTS, QUIRKS

pytestmark = pytest.mark.structure
ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def samples(page):
    return re.findall(r"```python\n(.*?)```", text_of(page), re.S)


def load(page, change=("", "")):
    names = {"__name__": "sample"}
    for sample in samples(page):
        exec(compile(sample.replace(*change), page, "exec"), names)
    return names


def test_every_page_with_samples_is_run_here():
    assert {page for page in PAGES if samples(page)} == {"README", "getting-started", "testing", "log-format"}


def test_the_readme_prints_what_its_comments_say(capsys):
    load("README")
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", samples("README")[0])


def test_the_ten_line_agents(provider, capsys):
    async def search(city):
        return f"fog in {city}"

    async def script(peer):
        await peer.reply_starts()
        await peer.calls("c1", "search", {"city": "Oslo"})
        await peer.reply_ends()
        await peer.replies("Looking.", await peer.expect_prompt("Started."))
        await peer.replies("Foggy.", await peer.expect_prompt("fog in Oslo"))

    async def call():
        async with server(provider, script) as loopback:
            await load("getting-started")[f"{provider}_agent"](loopback.client, "test", search)

    run(call())
    assert capsys.readouterr().out == "assistant Looking.\nassistant Foggy.\n"


def test_the_reconnecting_sample(provider):
    events = []

    async def first(peer):
        await peer.replies("One.")
        await peer.drop()

    async def call():
        async with server(provider, first, lambda peer: peer.replies("Two.")) as loopback:
            await load("getting-started")["keep_going"](
                Conversation(provider), loopback.connect, events.append
            )

    run(call())
    assert [event.message.text for event in events if isinstance(event, MessageCommitted)] == ["One.", "Two."]


def test_the_testing_samples_pass_and_the_faulty_variant_fails():
    names = load("testing")
    names["test_my_agent"]()
    names["test_a_stale_result_expires"]()
    assert names["TestStore"]().run(unittest.TestResult()).wasSuccessful()
    faulty = load("testing", ("if text and text.strip():", "if text is not None:"))
    with pytest.raises(AssertionError, match="the sink holds"):
        faulty["TestStore"]().runTest()


def test_the_recording_sample_replays(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    load("log-format")
    assert main(["replay", "call.jsonl"]) == 0
    assert "failed after 1 attempt" in capsys.readouterr().out


def test_every_public_name_is_documented():
    classes = [getattr(turnkeeper, name) for name in turnkeeper.__all__ if "Error" not in name]
    members = [name for each in classes if type(each) is type for name in vars(each) if name[0] != "_"]
    assert [
        name for name in [*turnkeeper.__all__, *members] if not re.search(rf"\b{name}\b", text_of("api"))
    ] == []
    assert [
        name for name in [*turnkeeper.testing.__all__, *ACTS, *QUIRKS] if f"`{name}" not in text_of("testing")
    ] == []


def test_the_limits_page_has_each_limit():
    stated = [int(value.replace(",", "")) for value in re.findall(r"\| ([\d,]+) \|", text_of("limits"))]
    declared = [value for name, value in vars(limits).items() if name.isupper() and isinstance(value, int)]
    assert sorted(stated) == sorted(declared)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_trace_in_the_theory_of_operation_is_what_replay_prints(tmp_path, capsys):
    with (tmp_path / "call.jsonl").open("w") as log:
        call = Rig("gemini", record=log)
        call.hears("Open?")
        call.says("Until nine.")
        call.notify("A table is free.")
        call.turn_completes()
    assert main(["replay", log.name, "--trace"]) == 0
    assert re.search(r"```text\n(.*?)```", text_of("machines"), re.S)[1] in capsys.readouterr().out
