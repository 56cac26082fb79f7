"""Each stated limit refuses clearly, and nothing is lost by the refusal."""

import gc
import subprocess
import sys

import pytest
from rig import Rig
from sinks import ListSink

from turnkeeper import LimitError, TranscriptManager

pytestmark = pytest.mark.structure


def test_open_reservations():
    sink, turn, hooked = ListSink(), [0], []
    manager = TranscriptManager(sink, expects_authoritative_input=True, current_turn_id=lambda: turn[0])
    for _ in range(10_000):
        manager.correct_input("q")
        manager.flush()
        turn[0] += 1
    manager.correct_input("last")
    manager.on_before_flush = lambda: hooked.append(True)
    for refused in (manager.flush, manager.flush_input):
        with pytest.raises(LimitError, match="10,000 open reservations"):
            refused()
    assert hooked == []
    manager.seal_pending_input()
    manager.flush()
    assert sink.texts[10_000:] == ["last"]


def test_writes_that_the_sink_keeps_refusing():
    manager = TranscriptManager(sink := ListSink())
    for number in range(10_001):
        manager.handle_output(str(number))
        sink.failing = {"assistant"}
        with pytest.raises(OSError if number < 10_000 else LimitError):
            manager.flush()
    manager.flush()
    assert sink.texts == [str(number) for number in range(10_001)]


def test_queued_notifications(call):
    call.set_held(True)
    for _ in range(10_000):
        call.notify("x")
    with pytest.raises(LimitError, match="10,000 queued notifications"):
        call.notify("x", tool_call_id="id")
    call.set_held(False)
    assert call.notify("retried", tool_call_id="id").text == "retried"


def test_unsent_frames(gemini):
    for _ in range(10_000):
        gemini.send_text("x")
    with pytest.raises(LimitError, match="10,000 unsent frames"):
        gemini.send_text("x")
    assert len(gemini.data_to_send()) == len(gemini.history) == 10_000


def test_uncommitted_messages(call):
    call.reply_starts()
    call.says("Open")
    for _ in range(9_999):
        call.asks()
    with pytest.raises(LimitError, match="10,000 uncommitted messages"):
        call.speech_starts()
    call.reply_ends()
    call.wait(10)
    call.asks("Room again")
    call.close()
    assert call.lines == ["a:Open", "u:Room again"]


def test_unanswered_tool_calls(gemini):
    for number in range(10_000):
        gemini.calls(str(number))
    with pytest.raises(LimitError, match="10,000 unanswered tool calls"):
        gemini.calls("one more")
    assert gemini.answer_tool("0", "still possible")


def test_undrained_events_drop_only_superseded_frames_then_refuse(gemini, monkeypatch):
    gemini.says("x" * 500_000)
    for _ in range(100):
        gemini.says("y")
    frames = gemini.events()
    assert sum(len(frame["text"]) for frame in frames) < 5_000_000
    assert frames[-1]["text"].endswith("x" + "y" * 100)
    monkeypatch.setattr("turnkeeper.limits.UNDRAINED_EVENTS", 2)
    gemini.reply_ends()
    with pytest.raises(LimitError, match="undrained events"):
        gemini.says("Refused")
    assert len(gemini.committed) == 1
    gemini.says("Taken")
    assert gemini.lines[-1] == "a:Taken?"


def test_a_message_that_grows_too_long_keeps_what_it_had(call):
    call.reply_starts()
    call.says("x" * 1_000_000)
    with pytest.raises(LimitError, match="1,000,000 characters"):
        call.says("y")
    call.close()
    assert len(call.history[0].text) == 1_000_000


def test_ids_and_results(gemini):
    gemini.calls("c1")
    loop = []
    loop += [loop, loop]
    with pytest.raises(LimitError, match="100 levels of nesting"):
        gemini.answer_tool("c1", loop)
    with pytest.raises(LimitError, match="1,000,000 characters"):
        gemini.answer_tool("c1", ["x" * 1_000] * 1_000)
    with pytest.raises(LimitError, match="1,000 characters in tool_call_id"):
        gemini.notify("x", tool_call_id="x" * 1_001)


def test_a_conversation_holds_no_more_objects_after_many_turns_than_after_few(provider):
    call = Rig(provider, max_history=10)

    def objects_after(turns):
        for _ in range(turns):
            call.asks("Question")
            call.reply_starts()
            call.calls(call_id := f"call {call.clock.now}")
            call.reply_ends()
            call.answer_tool(call_id, "done")
            call.announces()
            call.notify("result")
            call.announces()
            call.wait(1)
            call.events()
            call._frames.clear()
        gc.collect()
        return len(gc.get_objects())

    few = objects_after(1_100)
    assert objects_after(1_000) - few < 100


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS and /dev/zero")
@pytest.mark.parametrize(
    ("line", "complaint"),
    [(None, "16,000,000 bytes in a line"), (b"[" * 15_000_000, "110 levels of nesting")],
    ids=["endless", "deep"],
)
def test_a_hostile_log_line_is_refused_under_a_cap_on_memory(line, complaint):
    code = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (300_000_000,) * 2);"
        "from turnkeeper.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", code, "replay", "-" if line else "/dev/zero"]
    result = subprocess.run(command, input=line, capture_output=True, check=False)
    assert (result.returncode, result.stderr.decode()) == (
        1,
        f"turnkeeper: line 1: over the limit of {complaint}\n",
    )


def test_deep_results_long_ids_and_transcripts_that_are_no_text_are_refused():
    call, deep = Rig("openai", external_stt=True), []
    for _ in range(101):
        deep = [deep]
    call.asks()
    call.reply_starts()
    call.calls("c1")
    with pytest.raises(LimitError, match="levels of nesting"):
        call.answer_tool("c1", deep)
    with pytest.raises(LimitError, match="1,000 characters"):
        call.event("input_audio_buffer.speech_started", item_id="x" * 1_001)
    with pytest.raises(TypeError, match="text must be"):
        call.transcribed(1, None)
