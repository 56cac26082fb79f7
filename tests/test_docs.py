"""Runs the code samples of the README and docs/, and checks the pages against the code."""

import asyncio
import inspect
import os
import re
from pathlib import Path

import pytest
from examples import example
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test
from pages import PAGES, load, samples, text_of
from rig import Rig

import turnkeeper
import turnkeeper.testing
from turnkeeper import limits, providers
from turnkeeper.cli import main
from turnkeeper.testing.scenario import ACTS, QUIRKS

pytestmark = pytest.mark.structure


def test_every_page_with_samples_is_run_here():
    tests = "".join(Path(__file__).with_name(f"test_{name}.py").read_text() for name in ("docs", "guides"))
    assert [page for page in PAGES if samples(page) and f'"{page}"' not in tests] == []


@pytest.mark.parametrize(
    "page", ["README", "snapshots", "your-own-models", "on-a-phone-line", "the-two-classes", "how-it-works"]
)
def test_a_sample_prints_what_its_comments_say(page, capsys):
    load(page)
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", "".join(samples(page)))


@pytest.mark.parametrize(
    "name", re.findall(r"def (test_\w+)", text_of("test-your-agent") + text_of("testing"))
)
def test_the_testing_samples_pass_with_the_getting_started_agent(name):
    load("getting-started", "test-your-agent", "testing")[name]()


def test_the_pipeline_sample_takes_a_turn():
    assert asyncio.run(load("your-own-models")["talk"]()) == ["Are you open?", "Yes. Until nine."]


def test_the_taxi_sample_passes_and_its_faulty_variant_fails():
    quick = settings(max_examples=30, stateful_step_count=20, phases=[Phase.generate], derandomize=True)
    run_state_machine_as_test(load("testing")["Taxi"], settings=quick)
    faulty = load("testing", change=("if not self.cancelled:", "if True:"))["Taxi"]
    with pytest.raises(AssertionError):
        run_state_machine_as_test(faulty, settings=settings(quick, max_examples=1_000))


def test_the_sink_sample_passes_and_its_faulty_variant_fails():
    load("testing")["TestStore"]().runTest()
    faulty = load("testing", change=("if text and text.strip():", "if text is not None:"))["TestStore"]
    faulty.settings = settings(phases=[Phase.generate])  # the kit's own tests cover shrinking
    with pytest.raises(AssertionError, match="the sink holds"):
        faulty().runTest()


def test_the_provider_guide_quotes_its_example_and_has_every_name():
    *quoted, check = samples("add-a-provider")
    source = "".join(Path(example("deepgram_provider").__file__).read_text(encoding="utf-8").split())
    assert [each for each in quoted if "".join(each.split()) not in source] == []
    exec(check + "test_deepgram()", {})
    names = [*turnkeeper.provider.__all__, *turnkeeper.provider.Traits._fields]
    assert [name for name in names if not re.search(rf"\b{name}\b", text_of("add-a-provider"))] == []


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
    fake = turnkeeper.testing.FakeProvider("openai")
    members = [name for each in (fake, fake.caller, fake.model) for name in dir(each) if name[0] != "_"]
    assert [name for name in members if not re.search(rf"\b{name}\b", text_of("testing"))] == []
    assert [
        name for name in [*turnkeeper.testing.__all__, *ACTS, *QUIRKS] if f"`{name}" not in text_of("testing")
    ] == []


def test_the_reference_has_every_option_and_the_providers_table_agrees_with_their_traits():
    options = inspect.signature(turnkeeper.Conversation).parameters
    assert [name for name in list(options)[1:] if f"| `{name}` |" not in text_of("api")] == []
    rows = {(cells := line.split(" | "))[0][2:]: cells[1:] for line in text_of("api").splitlines()}
    traits = [providers.load(name).traits for name in ("gemini", "openai", "xai", "gpt-live", "cascade")]
    for row, holds in {
        "Speech gives `StopAudio`": lambda each: each.marks_turns,
        "High priority and `interrupt()` cancel a reply": lambda each: each.cancels,
        "The model's context is cut to what was heard": lambda each: each.truncates or not each.remembers,
        "The server can play the audio": lambda each: each.plays_audio,
    }.items():
        assert [cell.startswith("yes") for cell in rows[row]] == list(map(holds, traits)), row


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
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_trace_in_the_theory_of_operation_is_what_replay_prints(tmp_path, capsys):
    with (tmp_path / "call.jsonl").open("w") as log:
        call = Rig("gemini", record=log)
        call.hears("Open?")
        call.says("Until nine.")
        call.notify("A table is free.")
        call.turn_completes()
    assert main(["replay", log.name, "--trace"]) == 0
    assert re.search(r"```text\n(.*?)```", text_of("machines"), re.S)[1] in capsys.readouterr().out


def test_the_xai_sample_sends_its_own_key_and_turns_on_what_it_needs(monkeypatch):
    names, fake, keys = load("getting-started"), turnkeeper.testing.FakeProvider("xai"), []
    make = names["AsyncOpenAI"]
    names["AsyncOpenAI"] = lambda **given: keys.append((client := make(**given)).api_key) or client

    def connect(handle):
        return names["connect_xai"](handle, os.environ["OPENAI_BASE_URL"])

    fake.run(lambda: names["agent"]("xai", connect, fake.caller, None), lambda: fake.caller.says("Hello"))
    session = fake.model.frames[0]["session"]
    assert (keys, fake.caller.heard, session["turn_detection"]) == (
        ["fake-xai"],
        ["Okay."],
        {"type": "server_vad"},
    )
