"""Context, summaries, protected speech, recordings, `barge_in_after`, status, captions, latency and usage."""

import io
import json
import math

import pytest
from rig import Rig, brief

from turnkeeper import Audio, Conversation, Idle, LimitError, Status, StopAudio, TurnkeeperError, Usage
from turnkeeper.cli import terminal, timeline
from turnkeeper.cli.replay import replay
from turnkeeper.conversation.conversation import core_of

LEGAL = "This call is recorded for training and for your own safety."
SECOND = bytes(48_000)
CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}],
}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "FOG"}


def speaks(call, text=LEGAL, seconds=4, ends=True):
    call.reply_starts(call.request)
    call.says(text)
    call.audio(SECOND * seconds)
    if ends:
        call.reply_ends()


def restored(call):
    """The frames of a new session, which are the same after a snapshot."""
    moved = Conversation.from_snapshot(json.loads(json.dumps(call.snapshot())))
    texts = []
    for each in (moved, call.conversation):
        each.set_connected(True, restore=True)
        texts.append(json.dumps(each.data_to_send()).replace(core_of(each).context.id_prefix, ""))
    assert texts[0].count('"text"') == texts[1].count('"text"')
    return texts[0]


def test_a_key_replaces_a_context_for_new_sessions_and_blank_text_removes_it(call):
    for text, key in [("OLD", "page"), ("GONE", "other"), ("KEPT", None), ("NEW", "page"), (" ", "other")]:
        call.add_context(text, key=key)
        assert call.frames
    assert [call.sent(text) for text in ("OLD", "NEW")] == [1, 1]
    assert [each["content"] for each in call.chat_messages()] == ["KEPT", "NEW"]
    assert [(sent := restored(call)).count("KEPT"), *map(sent.count, ("NEW", "OLD", "GONE"))] == [1, 1, 0, 0]


def test_a_context_that_is_replaced_before_it_leaves_is_never_sent(call):
    call.add_context("OLD", key="page")
    call.add_context("NEW", key="page")
    call.set_connected(False)
    call.set_connected(True)
    assert (call.sent("OLD"), call.sent("NEW")) == (0, 1)


def test_messages_with_a_tool_call_go_round(call):
    call.add_context([{"role": "user", "content": "Weather?"}, CALL, RESULT])
    assert (call.chat_messages()[1:], call.sent("FOG"), call.history) == ([CALL, RESULT], 1, [])


@pytest.mark.parametrize("busy", ["speech", "due", "tool", "announcement"])
def test_on_gemini_a_context_waits_for_the_floor_but_typed_text_takes_it_along(gemini, busy):
    {
        "speech": gemini.speech_starts,
        "due": gemini.asks,
        "tool": lambda: gemini.calls("c1"),
        "announcement": lambda: gemini.notify("N"),
    }[busy]()
    gemini.add_context("PAGE")
    assert gemini.sent("PAGE") == 0
    gemini.send_text("TYPED")
    assert json.dumps(gemini.frames).index("PAGE") < json.dumps(gemini.frames).index("TYPED")


def test_a_resumed_session_gets_only_the_contexts_that_it_lacks(gemini):
    gemini.add_context("KNOWN")
    assert gemini.sent("KNOWN") == 1
    gemini.receive({"sessionResumptionUpdate": {"newHandle": "h"}})
    gemini.add_context("LATER")
    assert gemini.sent("LATER") == 1
    core_of(gemini.conversation).carry_on(resumed=True)
    assert (gemini.sent("KNOWN"), gemini.sent("LATER")) == (1, 2)


def test_a_session_that_is_given_no_history_still_gets_its_context(call):
    call.add_context("CONTEXT")
    call.asks("QUESTION")
    assert call.sent("CONTEXT") == 1
    core_of(call.conversation).start_afresh()
    assert (call.sent("CONTEXT"), call.sent("QUESTION")) == (2, 0)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda call: call.add_context(7), "content must be"),
        (lambda call: call.add_context(["Hi"]), "must be a dict"),
        (lambda call: call.add_context([{"role": "model", "content": "Hi"}]), "each role"),
        (lambda call: call.add_context([{"role": "user", "content": [{}]}]), "each content"),
        (lambda call: call.add_context([RESULT]), "no such call"),
        (lambda call: call.add_context([CALL]), "no result"),
        (lambda call: call.add_context([CALL | {"tool_calls": 3}]), "tool_calls"),
        (lambda call: call.add_context("x" * 100_001), "100,000 characters of context"),
        (lambda call: call.add_context([{"role": "user", "content": "x"}] * 1_001), "1,000 messages"),
        (lambda call: call.add_context("x", key=1), "key must be"),
        (lambda call: call.condense(" ", through=1), "blank"),
        (lambda call: call.condense("x" * 100_001, through=1), "in a summary"),
        (lambda call: call.condense("x", through=3), "committed message"),
        (lambda call: call.condense("x", through=9), "committed message"),
        (lambda call: call.notify("x", audio="a.wav"), "audio must be bytes"),
        (lambda call: call.notify("x", audio=b""), "raw samples"),
        (lambda call: call.notify("x", audio=b"RIFF....WAVEfmt "), "WAV file"),
        (lambda call: call.notify("x", interruptible=0), "interruptible"),
        (lambda call: call.set_idle_after(0), "idle_after"),
        (lambda call: Rig("gemini").notify("x", audio=b"ab"), "needs a Conversation with playback"),
        (lambda call: Rig("gemini", captions="heard"), "needs playback"),
        (lambda call: Rig("gemini", barge_in_after=-1), "barge_in_after"),
        (lambda call: Rig("gemini", status_events="yes"), "status_events"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(act, cause):
    call = Rig("openai", playback="realtime")
    call.send_text("One")
    call.send_text("Two")
    call.speech_starts()
    before = call.snapshot()
    with pytest.raises(TurnkeeperError, match=cause):
        act(call)
    assert call.snapshot() == before


def test_the_limit_counts_all_contexts_but_not_the_one_replaced(call):
    call.add_context("x" * 60_000, key="a")
    call.add_context("y" * 60_000, key="a")
    with pytest.raises(LimitError):
        call.add_context("z" * 60_000)


@pytest.mark.parametrize("max_history", [None, 3, 1])
def test_a_summary_stands_for_tool_calls_and_notifications_too(provider, max_history):
    call = Rig(provider, max_history=max_history)
    call.notify("NEWS")
    call.announces("Here.")
    call.asks("Question")
    call.reply_starts()
    call.calls("c1")
    call.answer_tool("c1", "RESULT")
    call.reply_ends()
    call.announces("Answer")
    through = call.history[-1].id
    call.send_text("Later")
    call.announces("Last")
    call.condense("FIRST", through=call.history[-1].id)
    call.condense("SUMMARY", through=through)
    sent = restored(call)
    assert [text for text in ("FIRST", "NEWS", "RESULT", "Question", "Answer") if text in sent] == []
    assert sent.index("SUMMARY") < sent.index("Last")


def test_each_prompt_of_a_cascade_has_the_context_and_the_summary():
    call = Rig("cascade")
    call.add_context("CONTEXT")
    call.send_text("Old")
    call.announces("Answer")
    call.condense("SUMMARY", through=2)
    call.send_text("New")
    assert [each["content"] for each in call.request["messages"]] == ["CONTEXT", "SUMMARY", "New"]
    call.reply_ends("failed")
    call.condense("ALL", through=3)
    call.wait(30)
    assert [each["content"] for each in call.request["messages"]] == ["CONTEXT", "ALL", "New"]


@pytest.mark.parametrize("name", ["gemini", "openai", "cascade"])
@pytest.mark.parametrize("early", [False, True])
def test_speech_cuts_no_protected_reply_and_calls_off_no_goodbye(name, early):
    call = Rig(name, playback="realtime", max_batch=3)
    call.set_held(True)
    legal, _ = call.notify(LEGAL, interruptible=False), call.notify("OTHER")
    assert not call.muted
    call.set_held(False)
    call.close(when_heard=True)
    assert (call.muted, call.sent("OTHER")) == (True, 0)
    for step in (call.speech_starts, lambda: speaks(call))[:: 1 if early else -1]:
        step()
    call.speech_stops()
    call.wait(4.1)
    assert (legal.state, call.muted, call.of_type(StopAudio)) == ("delivered", False, [])
    call.wait(30)
    assert call.closed


@pytest.mark.parametrize("end", ["interrupt", "close", "reply_is_cut", "drop"])
def test_whatever_ends_a_protected_attempt_unmutes(provider, end):
    call = Rig(provider, playback="realtime")
    legal = call.notify(LEGAL, interruptible=False, max_attempts=1)
    speaks(call, ends=False)
    assert call.muted
    call.set_connected(False) if end == "drop" else getattr(call, end)()
    assert (call.muted, legal.state) == (False, "queued" if end == "drop" else "failed")


def test_a_tool_call_unmutes_once_the_audio_before_it_is_heard():
    call = Rig("gemini", playback="realtime")
    call.notify(LEGAL, interruptible=False)
    speaks(call, ends=False)
    call.calls("c1")
    call.wait(3.9)
    assert call.muted
    call.wait(0.2)
    assert not call.muted


def test_a_refused_request_unmutes_until_it_is_repeated(openai):
    openai.notify(LEGAL, interruptible=False)
    request = openai.request
    openai.reply_starts()
    openai.refuses(request)
    assert not openai.muted
    openai.says("Other.")
    openai.reply_ends()
    assert openai.muted


def test_a_recording_comes_in_short_chunks_and_fails_in_a_snapshot(provider):
    call = Rig(provider, playback="reported", audio_format="audio/pcmu")
    call.notify(LEGAL, audio=bytearray(8_000))
    assert [len(each.data) for each in call.of_type(Audio)] == [1_600] * 5
    moved = Conversation.from_snapshot(json.loads(json.dumps(call.snapshot())))
    assert [each.state for each in moved.events() if hasattr(each, "state")] == ["queued", "failed"]
    call.played(8_000)
    assert (call.committed, call.sent(LEGAL), restored(call).count(LEGAL)) == ([f"a:{LEGAL}"], 1, 1)


def test_a_protected_notification_stays_so_through_a_snapshot(call):
    call.notify(LEGAL, interruptible=False)
    moved = Conversation.from_snapshot(json.loads(json.dumps(call.snapshot())))
    assert not moved.muted
    moved.set_connected(True, restore=True)
    assert moved.muted


@pytest.mark.parametrize("name", ["gemini", "openai", "cascade"])
@pytest.mark.parametrize(
    ("after", "lasts", "cut"), [(0.6, 0.5, False), (0.6, 0.7, True), (math.inf, 2, False)]
)
def test_only_speech_that_lasts_cuts_and_cancels(name, after, lasts, cut):
    call = Rig(name, playback="realtime", barge_in_after=after)
    if name == "openai":
        call.event("session.updated", session={"turn_detection": {"interrupt_response": False}})
    call.send_text("When?")
    speaks(call, ends=False)
    call.speech_starts()
    call.wait(lasts)
    call.speech_stops()
    call.wait(1)
    assert (len(call.of_type(StopAudio)), call.sent("cancel")) == (cut, cut and name != "gemini")
    assert (
        Conversation.from_snapshot(json.loads(json.dumps(call.snapshot()))).snapshot()["options"]
        == call.snapshot()["options"]
    )


def test_in_a_cascade_brief_speech_is_answered_once_the_reply_is_heard():
    call = Rig("cascade", playback="realtime", barge_in_after=0.6)
    call.send_text("When?")
    speaks(call)
    call.asks("Mm-hm.")
    call.wait(3.9)
    assert call.sent("request_reply") == 1
    call.wait(0.2)
    assert [each["content"] for each in call.request["messages"]] == ["When?", LEGAL, "Mm-hm."]


def test_status_without_playback_and_no_event_unless_asked(call):
    seen = [call.status]
    for step in (
        lambda: call.notify("N"),
        call.starts_announcing,
        call.reply_ends,
        call.speech_starts,
        call.close,
    ):
        step()
        seen.append(call.status)
    assert [each.agent for each in seen] == [
        "listening",
        "thinking",
        "speaking",
        "listening",
        "listening",
        "listening",
    ]
    assert (seen[4], seen[5].connected) == (Status("listening", "speaking", True), False)
    assert call.of_type(Status) == []


def test_captions_follow_the_reports_and_only_the_last_frame_has_the_cut(provider):
    call = Rig(provider, playback="reported", captions="heard", frame_ids=True)
    speaks(call)
    assert call.of_type(dict) == []
    for mark in (48_000, 48_001, 96_000):
        call.played(mark)
    call.interrupt()
    assert [(each["text"], each["partial"]) for each in call.of_type(dict)] == [
        ("This call is", True),
        ("This call is recorded for", True),
        ("This call is recorded for", False),
    ]


@pytest.mark.parametrize("cause", ["typed", "notified", "answered", "unprompted"])
def test_latency_runs_from_what_called_for_the_reply_to_its_first_audio(call, cause):
    if cause == "answered":
        call.asks("Weather?")
        call.reply_starts() if call.provider == "openai" else None
        call.calls("c1")
        call.reply_ends() if call.provider == "openai" else None
        call.wait(3)
        call.answer_tool("c1", "Fog")
    elif cause != "unprompted":
        (call.send_text if cause == "typed" else call.notify)("Hello")
    call.wait(0.25)
    call.reply_starts(call.request) if call.provider == "openai" else None
    call.says("Hi")
    assert call.history[-1].latency == (None if cause == "unprompted" else 0.25)
    for _ in range(2):
        call.wait(0.25)
        call.audio()
    call.reply_ends()
    call.replies("More")
    latencies = [each.latency for each in Conversation.from_snapshot(call.snapshot()).history[-2:]]
    assert latencies == [None if cause == "unprompted" else 0.5, None]


@pytest.mark.parametrize(
    "bad",
    [
        None,
        "x",
        [],
        {"input_tokens": "7", "promptTokenCount": -1, "promptTokensDetails": 3, "input_token_details": 3},
    ],
)
def test_usage_adds_up_and_a_malformed_one_costs_no_event(call, bad):
    good = {
        "input_tokens": 7,
        "output_tokens": 3,
        "input_token_details": {"audio_tokens": 2, "cached_tokens": 1},
    }
    if call.provider == "gemini":
        good = {
            "promptTokenCount": 7,
            "responseTokenCount": 2,
            "thoughtsTokenCount": 1,
            "cachedContentTokenCount": 1,
        }
        good["promptTokensDetails"] = [
            {"modality": "AUDIO", "tokenCount": 2},
            {"modality": "TEXT", "tokenCount": 5},
        ]
    for usage in (good, bad, good):
        call.reply_starts()
        call.says("Hi")
        *events, last = call.wire.reply_ends()
        (last.get("response") or last)["usage" if "response" in last else "usageMetadata"] = usage
        call.feed([*events, last])
    assert (call.usage, len(call.committed)) == (Usage(14, 6, 4, 0, 2), 3)
    assert Conversation.from_snapshot(call.snapshot()).usage == call.usage


def test_the_idle_wait_can_be_turned_on_changed_and_turned_off(call):
    core_of(call.conversation).set_working(True)
    call.set_idle_after(5)
    call.wait(9)
    core_of(call.conversation).set_working(False)
    call.wait(4)
    call.set_idle_after(3)
    call.wait(2.9)
    assert (call.of_type(Idle), call.snapshot()["options"]["idle_after"]) == ([], 3)
    call.wait(0.2)
    call.set_idle_after(None)
    call.wait(99)
    assert (call.of_type(Idle), call.next_deadline) == ([Idle(1)], None)


def test_a_steered_call_replays_and_shows_its_steering(provider):
    call = Rig(
        provider,
        record=(log := io.StringIO()),
        playback="realtime",
        barge_in_after=math.inf,
        captions="heard",
    )
    call.add_context("<b>CONTEXT", key="k")
    call.notify(LEGAL, audio=b"\x07" * 96_000, interruptible=False)
    call.set_idle_after(30)
    call.wait(3)
    call.asks("When?")
    call.wait(0.5)
    speaks(call, "Now.", 1)
    call.receive(
        {"usageMetadata": {"promptTokenCount": 1234}}
        if provider == "gemini"
        else {"type": "response.done", "response": {"id": "r", "usage": {"input_tokens": 1234}}}
    )
    call.wait(2)
    call.condense("SUMMARY", through=2)
    core_of(call.conversation).renew(False)
    core_of(call.conversation).carry_on(resumed=False)
    frames, replayed = call.frames, replay(io.BytesIO(log.getvalue().encode()))
    assert (replayed.sent, [brief(each) for each in replayed.messages], replayed.warnings) == (
        frames,
        call.lines,
        [],
    )
    assert [each["kind"] for each in terminal.as_json(replayed)["steering"]] == [
        "context",
        "summary",
        "renewal",
    ]
    for shown in (terminal.as_text(replayed), timeline.page(replayed)):
        assert [
            text
            for text in ("CONTEXT", "SUMMARY", "renewal", "0.50 s", "1,234 input tokens")
            if text not in shown
        ] == []
    assert ("<b>" not in shown, '"audio":96000' in log.getvalue()) == (True, True)
