"""A call that moves to another process."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import Rig
from samples import damaged

from turnkeeper import Conversation, StopAudio, ToolCall, TurnkeeperError
from turnkeeper.cli.replay import replay

SAMPLE = Path(__file__).parents[1] / "snapshots" / "v1.json"
LINES = ["u:A table?", "a:Looking.", "a:It is booked/"]


def busy_call(provider):
    """It has one of everything that a snapshot holds."""
    call = Rig(provider, playback="reported", max_attempts=3, background_tools=["slow"])
    call.wait(1)
    call.asks("A table?")
    call.reply_starts()
    call.calls("c1", "book", {"guests": 4})
    call.calls("c2", "slow")
    call.reply_ends()
    call.answer_tool("c1", "Started.")
    call.announces("Looking.")
    call.notify("Stale", tool_call_id="c0").cancel()
    call.played(6 * (provider == "gemini") * 2)
    call.wait(11)
    call.notify("Booked", tool_call_id="c1", key="table")
    call.starts_announcing("It is booked for seven")
    call.audio(bytes(96_000))
    call.played(42_000)
    call.notify("Parking", expires_in=30, max_attempts=1)
    call.wait(10)
    return call


def moved(snapshot, **options):
    call = Rig(options.get("provider", snapshot["provider"]))
    call.clock.now = 5000
    call.conversation = Conversation.from_snapshot(
        json.loads(json.dumps(snapshot)), clock=call.clock, **options
    )
    return call


def check_carries_on(call):
    booked, parking = call.notifications
    assert (call.lines, call.committed, call.frames) == (LINES, LINES[2:], [])
    assert [(each.text, each.state, each.attempts) for each in (booked, parking)] == [
        ("Booked", "queued", 0),
        ("Parking", "queued", 0),
    ]
    assert call.notify("Again", tool_call_id="c0").state == "cancelled"
    assert call.notify("Again", tool_call_id="c1") is booked
    assert [each["role"] for each in call.chat_messages()] == [
        "user",
        "assistant",
        "tool",
        *["assistant"] * 2,
    ]
    assert len(call.of_type(StopAudio)) == 1
    call.wait(19)
    assert parking.state == "queued"
    call.wait(2)
    call.set_connected(True, restore=True)
    assert (call.sent("A table?"), call.sent("Booked"), parking.state) == (1, 1, "expired")
    assert call.answer_tool("c2", "late")
    call.asks("Hello?")
    assert (call.history[-1].id > call.history[-2].id, call.history[-1].start) == (True, 43)
    call.notify("Newer", key="table")
    assert "earlier call to slow: late" in str([each.text for each in call.notifications])


@pytest.mark.parametrize("to", ["gemini", "openai", "xai"])
def test_it_carries_on_with_the_same_provider_or_another(provider, to):
    check_carries_on(moved(busy_call(provider).snapshot(), provider=to))


def test_a_snapshot_of_every_released_version_still_opens():
    check_carries_on(moved(json.loads(SAMPLE.read_text(encoding="utf-8"))))


def test_taking_one_changes_nothing(provider):
    calls = busy_call(provider), busy_call(provider)
    calls[0].snapshot()
    for call in calls:
        call.reply_ends()
        call.wait(200)
    assert calls[0].snapshot() == calls[1].snapshot()
    assert len(calls[0].seen) == len(calls[1].seen)


FIRST_PROCESS = """
import json, sys, time
from test_snapshots import busy_call
print(json.dumps(busy_call(sys.argv[1]).snapshot()), flush=True)
time.sleep(60)
"""
SECOND_PROCESS = """
import json, sys
from test_snapshots import check_carries_on, moved
check_carries_on(moved(json.load(sys.stdin)))
print("carried on")
"""


@pytest.mark.structure
def test_a_second_process_carries_on_after_the_first_is_killed(provider, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    options = {"cwd": Path(__file__).parent, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", FIRST_PROCESS, provider], **options) as first:
        stored = first.stdout.readline()
        first.kill()
    second = subprocess.run([sys.executable, "-c", SECOND_PROCESS], input=stored, check=True, **options)
    assert (first.returncode < 0, second.stdout) == (True, "carried on\n")


def test_arguments_override_options_and_another_providers_are_dropped():
    snapshot = Conversation("openai", playback="provider", max_batch=2, max_attempts=5).snapshot()
    options = moved(snapshot, provider="gemini", max_batch=3).snapshot()["options"]
    assert (options["playback"], options["max_batch"], options["max_attempts"]) == ("auto", 3, 5)


def test_a_hold_and_unsent_text_move(call):
    call.set_held(True)
    call.notify("Parcel")
    call.send_text("Typed")
    call = moved(call.snapshot())
    call.set_connected(True, restore=True)
    call.announces()
    assert (call.sent("Typed"), call.notifications[0].waiting_for) == (1, ("hold",))


def test_a_closed_call_stays_closed(call):
    call.close()
    assert moved(call.snapshot()).closed


def test_a_log_of_the_moved_call_replays(provider):
    call = moved(busy_call(provider).snapshot(), record=(log := io.StringIO()))
    call.set_connected(True, restore=True)
    call.announces()
    call.close()
    again = replay(io.BytesIO(log.getvalue().encode()))
    assert (again.messages, again.sent, again.warnings) == (call.history[2:], call.frames, [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"turnkeeper_snapshot": 2}, "version 2.*upgrade turnkeeper"),
        ({"turnkeeper_snapshot": None}, "not a snapshot"),
        ({"messages": [{}]}, r'damaged: "snapshot.messages\[0\]" lacks "role"'),
        ({"elapsed": "soon"}, "damaged: .*elapsed"),
        ({"last_id": 0}, "damaged: its messages' ids"),
    ],
)
def test_a_damaged_or_newer_snapshot_is_refused_with_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        Conversation.from_snapshot(busy_call("openai").snapshot() | change)


@settings(max_examples=200)
@given(st.data())
def test_any_damage_is_refused_or_harmless(data):
    snapshot = damaged(data, json.loads(SAMPLE.read_text(encoding="utf-8")))
    try:
        call = Rig("openai")
        call.conversation = Conversation.from_snapshot(snapshot, clock=call.clock)
    except TurnkeeperError:
        return
    call.set_connected(True, restore=True)
    call.wait(1000)
    assert Conversation.from_snapshot(call.snapshot()).history == call.history


def test_a_goodbye_and_a_reply_that_is_yet_to_be_requested_move(openai):
    openai.set_user_speaking(True)
    openai.send_text("Typed")
    openai.sent("")
    call = moved(openai.snapshot())
    call.set_connected(True)
    assert call.sent("response.create") == 1
    call.reply_starts(call.request)
    call.calls("c1")
    call.close(when_heard=True)
    again = moved(call.snapshot())
    assert not again.closed  # so that it can be attached
    again.set_connected(True, restore=True)
    assert again.closed


def test_gemini_calls_without_ids_keep_different_ones(gemini):
    gemini.calls("")
    call = moved(gemini.snapshot())
    call.set_connected(True)
    call.calls("")
    assert len({each.call_id for rig in (gemini, call) for each in rig.of_type(ToolCall)}) == 2
