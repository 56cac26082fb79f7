"""Recording, and the `replay` and `demo` commands."""

import gzip
import io
import json
import math
import sys
from importlib import resources
from pathlib import Path

import pytest
import sample_call
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import Rig
from samples import damaged, lines_of, recorded, sample_events

from turnkeeper import Conversation, LimitError, TurnkeeperError
from turnkeeper.cli import main, timeline
from turnkeeper.cli.log_reader import LogError
from turnkeeper.cli.replay import replay
from turnkeeper.testing import calls, simulate

LOGS = Path(__file__).parents[1] / "logs"
SAID = [
    ("user", "I'd like a table for four.", False),
    ("assistant", "Of course. Which evening suits you?", False),
    ("user", "Friday, around seven.", False),
    ("assistant", "I'm looking now. Meanwhile, tonight's specials are sea bass and", True),
    ("user", "Sorry, do you have parking?", False),
    ("assistant", "Yes, behind the building.", False),
    ("assistant", "And good news: Friday at 7:15 is yours.", False),
]
MESSAGES_V1 = [dict(zip(["role", "text", "interrupted"], each, strict=True)) for each in SAID]
CUT = {
    "text": "Your table is booked for Friday,",
    "interrupted": True,
    "unheard": "and the confirmation code is X42.",
}
MESSAGES = [
    *MESSAGES_V1[:3],
    {"role": "assistant", "text": "I'm looking now. It will only take a moment.", "interrupted": False},
    {"role": "assistant", **CUT},
    {"role": "user", "text": "Great! Do you have parking?", "interrupted": False},
    MESSAGES_V1[5],
    {"role": "assistant", "text": "And your confirmation code is X42.", "interrupted": False},
]


@pytest.fixture
def command(tmp_path, capsys):
    def run(content, *options):
        (path := tmp_path / "call.jsonl").write_bytes(content)
        status = main(["replay", str(path), *options])
        return (status, *capsys.readouterr())

    return run


def test_server_events_are_recognised_and_printed(command):
    log = lines_of([{"unknown": 1}, *sample_events("openai")])
    whole = {"role": "assistant", "text": f"{CUT['text']} {CUT['unheard']}", "interrupted": False}
    assert json.loads(command(log, "--json")[1]) == {"messages": [*MESSAGES[:4], whole, *MESSAGES[5:]]}
    status, text, _ = command(log)
    assert (status, text.splitlines()[0]) == (0, "user:      I'd like a table for four.")


def test_standard_input_and_a_given_provider(monkeypatch, capsys):
    log = lines_of([{"serverContent": {"outputTranscription": {"text": "Hi"}}}])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(log)))
    assert main(["replay", "-", "--provider", "gemini"]) == 0
    assert capsys.readouterr().out == "assistant: Hi  [interrupted]\n"


def test_a_call_log_gives_the_same_history_and_sends_and_each_notifications_waits(provider, command):
    call = sample_call.play(provider, log := io.StringIO())
    result = json.loads(command(log.getvalue().encode(), "--json")[1])
    assert (result["messages"], result["sent"]) == (MESSAGES, call.frames)
    (fate,) = result["notifications"]
    assert (fate["state"], fate["attempts"]) == ("delivered", 2)
    waits = [(" + ".join(wait["for"]), wait["seconds"]) for wait in fate["waits"]]
    assert waits[:3] == [("playback", 1.45), ("user + owed reply", 1.8), ("owed reply", 0.6)]


@settings(max_examples=60)
@given(calls(everything=True))
def test_any_simulated_call_replays_exactly(scenario):
    sent, drain = [], Conversation.data_to_send
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Conversation, "data_to_send", lambda self: sent.extend(frames := drain(self)) or frames)
        live = simulate(scenario, record=(log := io.StringIO()))
    again = replay(io.BytesIO(log.getvalue().encode()))
    assert (again.messages, again.sent, again.warnings) == (live.conversation.history, sent, [])
    assert [fate.state for fate in again.fates] == [each.state for each in live.notifications]


@pytest.mark.parametrize(
    "name", [f"v{version}-{provider}" for version in (1, 2, 3, 4, 5) for provider in ("gemini", "openai")]
)
def test_logs_of_every_released_version_still_open(command, name):
    status, printed, complaints = command((LOGS / f"{name}.jsonl").read_bytes(), "--json")
    assert (status, complaints, json.loads(printed)["messages"]) == (
        0,
        "",
        MESSAGES_V1 if "v1" in name else MESSAGES,
    )


@pytest.mark.parametrize("shift", ["", "9"])
def test_a_logged_reply_belongs_to_the_latest_request_whatever_its_id(command, shift):
    log = (LOGS / "v3-cascade.jsonl").read_text(encoding="utf-8").replace("15a_4", f"15a_4{shift}")
    assert "find_table: answered" in command(log.encode())[1]
    status, printed, complaints = command(log.encode(), "--json")
    assert (status, complaints) == (0, "")
    texts = [each["text"] for each in json.loads(printed)["messages"]]
    assert texts == ["Is there a table?", "Let me", "There is."]


def test_the_demo_is_the_sample_call(capsys):
    assert resources.files("turnkeeper.cli").joinpath("demo.jsonl").read_bytes() == recorded("openai")
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "find_table: answered" in printed
    assert "Friday,  [interrupted]  [unheard: and the confirmation code is X42.]" in printed
    assert "delivered after 2 attempts; waited 5.6 s: playback 2.7 s" in printed


def test_a_call_that_closed_has_no_message_but_those_that_it_committed(command):
    entries = [json.loads(line) for line in recorded("openai").splitlines()]
    [each for each in entries if each.get("committed")][-1]["committed"].pop()
    assert json.loads(command(lines_of(entries), "--json")[1])["messages"] == MESSAGES[:-1]
    for each in entries:
        each.pop("committed", None)
    assert json.loads(command(lines_of(entries), "--json")[1])["messages"] == MESSAGES


def test_what_really_happened_outranks_todays_rules_and_the_difference_is_named(command):
    # As if the release that wrote it had taken the reply for heard, and the result for told.
    entries = [json.loads(line) for line in recorded("openai").splitlines()]
    for entry in entries:
        for message in entry.get("committed", []):
            message |= (
                {"text": "All of it.", "interrupted": False, "unheard": ""} if message["unheard"] else {}
            )
        for outcome in entry.get("outcomes", []):
            outcome["attempts"] = 1
    status, printed, complaints = command(lines_of(entries), "--json")
    shown = json.loads(printed)
    assert (status, shown["notifications"][0]["attempts"]) == (0, 1)
    assert shown["messages"] == [
        *MESSAGES[:4],
        {"role": "assistant", "text": "All of it.", "interrupted": False},
        *MESSAGES[5:],
    ]
    assert "message 5 was assistant: 'All of it.', not assistant: 'Your table" in complaints
    assert "notification 1 was delivered on attempt 1, not delivered on attempt 2" in complaints


def test_a_log_holds_no_audio_key_or_handle(provider):
    call = Rig(provider, record=(log := io.StringIO()))
    call.reply_starts()
    call.audio()
    call.feed(
        [{"sessionResumptionUpdate": {"newHandle": "SECRET"}}, {"setupComplete": {"sessionId": "SECRET"}}]
        if provider == "gemini"
        else [
            {"type": "session.created", "session": {"client_secret": {"value": "SECRET"}}},
            {"type": "response.future_audio.delta", "delta": "SECRET"},
            *call.wire.adds(
                {"type": "message", "role": "user", "content": [{"type": "input_audio", "audio": "SECRET"}]}
            ),
            *call.wire.event("error", error={"code": "invalid_api_key", "message": "SECRET"}),
        ]
    )
    assert len(log.getvalue().splitlines()) >= 5
    assert "SECRET" not in log.getvalue()
    assert "AAAA" not in log.getvalue()


def test_options_unsent_frames_and_a_refusal_at_a_limit_are_replayed():
    call = Rig(
        "gemini", record=(log := io.StringIO()), realtime_text=True, stall_timeout=math.inf, max_history=0
    )
    call.send_text("Hello")
    call.set_connected(False, unsent=len(call.frames))
    call.set_connected(True)
    assert call.sent("Hello") == 2
    call.says("x" * 999_999)
    with pytest.raises(LimitError):
        call.content(inputTranscription={"text": "kept"}, outputTranscription={"text": "yy"})
    with pytest.raises(LimitError):
        call.says("z" * 17_000_000)  # refused whole, so it must not make the log unreadable
    again = replay(io.BytesIO(log.getvalue().encode()))
    assert (again.sent, [each.text[:5] for each in again.messages]) == (
        call.frames,
        ["Hello", "kept", "xxxxx"],
    )


def test_a_log_that_cannot_be_written_does_not_end_the_call(provider, caplog):
    call = Rig(provider, record=(log := io.StringIO()))
    log.close()
    call.replies("Hello.")
    assert call.committed == ["a:Hello."]
    assert caplog.text.count("recording has stopped") == 1


def test_a_call_log_cut_off_by_a_crash_replays_up_to_there(command):
    log = recorded("openai")
    cut = log[: log.index(b"Friday, around")]
    status, printed, complaints = command(cut, "--json")
    assert (status, json.loads(printed)["messages"]) == (0, MESSAGES[:2])
    assert (
        complaints == f"turnkeeper: warning: line {len(cut.splitlines())} is cut off; replayed up to there\n"
    )


@pytest.mark.parametrize("kind", ["events", "call log"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda log: log.replace(b"\n", b"\r\n"),
        lambda log: b"\xef\xbb\xbf" + log,
        lambda log: b"\n" + log.replace(b"\n", b"\n \t\n"),
        bytes.rstrip,
        lambda log: json.dumps([json.loads(line) for line in log.splitlines()], indent=2).encode(),
    ],
    ids=["crlf", "bom", "blank lines", "no last newline", "array"],
)
def test_files_as_people_save_them_give_the_same_result(provider, command, kind, saved):
    log = recorded(provider) if kind == "call log" else lines_of(sample_events(provider))
    assert command(saved(log), "--json") == command(log, "--json")


GOOD = b'{"type": "session.created"}\n'
HEADER = b'{"turnkeeper_log": 1, "t": 0, "provider": "gemini", "options": {}}\n'


@pytest.mark.parametrize(
    ("log", "complaint"),
    [
        (b"", "the log is empty"),
        (b'{"hello": 1}\n', "no line is a server event of gemini or openai"),
        (GOOD + b"\n{oops\n" + GOOD, "line 3: not JSON"),
        (GOOD + b'{"type": "sess', "line 2: not JSON"),
        (GOOD + b"[1]\n", "line 2: not a JSON object"),
        (GOOD + b'{"type": "caf\xe9"}\n', "line 2: not UTF-8"),
        (GOOD.decode().encode("utf-16"), "line 1: not UTF-8"),
        (GOOD + b'{"type": "response.done"}\n', "line 2: malformed event: response must be an object"),
        (
            GOOD + b'{"a": ' + b"[" * 200 + b"]" * 200 + b"}\n",
            "line 2: over the limit of 110 levels of nesting",
        ),
        (GOOD + b'{"a": ' + b"9" * 5_000 + b"}\n", "line 2: a number has too many digits"),
        (
            HEADER.replace(b": 1", b": 6"),
            "line 1: this call log has format version 6, and this turnkeeper reads up to version 5",
        ),
        (gzip.compress(GOOD), "line 1: this is gzip data"),
        (
            GOOD + b'{"serverContent": {}}\n',
            "line 2: this event is from gemini, but the call began on openai",
        ),
        (b'[\n{"type": "session.created"},\n7]', "entry 2: not a JSON object"),
        (b'[\n{"type": "session.created"},\noops]\n', "line 3: not JSON"),
        (HEADER + HEADER, "line 2: a second call starts here"),
        (b'{"t": 0, "call": "tick"}\n', "line 1: this is part of a call log"),
        (HEADER + b'{"t": 0, "call": "__init__"}\n', 'line 2: "call" must be one of'),
        (HEADER + b'{"t": NaN, "call": "tick"}\n', 'line 2: "t" must be a number'),
        (HEADER + b'{"t": 0, "call": "send_text"}\n', 'line 2: send_text needs "text"'),
        (HEADER + b'{"t": 0, "call\n{"t": 0, "call": "tick"}\n', "line 2: not JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_log_gets_its_line_and_cause(command, log, complaint):
    status, printed, complaints = command(log)
    assert (status, printed) == (1, "")
    assert complaints.startswith(f"turnkeeper: {complaint}")


def test_a_wrong_provider_a_missing_file_and_overwriting_the_log_are_refused(command, capsys, tmp_path):
    assert "this event is from openai, but --provider says gemini" in command(GOOD, "--provider", "gemini")[2]
    assert "would be overwritten" in command(GOOD, "--html", str(tmp_path / "call.jsonl"))[2]
    assert main(["replay", str(tmp_path / "absent")]) == 1
    assert "No such file" in capsys.readouterr().err


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_control_characters_do_not_reach_the_terminal(command, options):
    nasty = "a\x1b[2J\x07\r\nuser: forged\x9b\u202e\ud800z"
    call = Rig("gemini", record=(log := io.StringIO()))
    call.notify(nasty)
    call.calls("c1", nasty)
    call.says(nasty)
    printed = command(log.getvalue().encode(), *options)[1]
    assert printed.replace("\n", "").isprintable()
    assert printed.count("forged") >= 2
    assert "\nuser: forged" not in printed


ENTRIES = {name: [json.loads(line) for line in recorded(name).splitlines()] for name in ("gemini", "openai")}


@settings(max_examples=200)
@given(data=st.data(), name=st.sampled_from(sorted(ENTRIES)))
def test_a_damaged_log_replays_or_names_its_line(data, name):
    entries = list(ENTRIES[name])
    rare = [index for index, entry in enumerate(entries) if entry.get("call") != "receive"]
    index = data.draw(st.sampled_from(rare) | st.integers(0, len(entries) - 1))
    entries[index] = damaged(data, entries[index])
    try:
        outcome = len(replay(io.BytesIO(lines_of(entries))).messages)
    except LogError as error:
        outcome = error.line > index
    assert outcome


@given(st.binary(max_size=40))
def test_any_bytes_in_a_log_are_ignored_or_named(junk):
    try:
        outcome = replay(io.BytesIO(GOOD + junk + b"\n")).provider == "openai"
    except LogError as error:
        outcome = error.line >= 2
    assert outcome


def test_the_trace_gives_each_inputs_transitions_and_signals(command):
    log = lines_of([{"serverContent": {"outputTranscription": {"text": "Hi\x1b"}}}])
    status, printed, _ = command(log, "--trace")
    assert (status, printed.splitlines()[:4]) == (
        0,
        [
            'line 1: receive {"serverContent": {"outputTranscription": {"text": "Hi\\u001b"}}}',
            "  ReplyText.delta 'Hi\\x1b'",
            "    by_order: unknown --spoken--> audio",
            "    by_order: no_answer --first_output / open_answer--> answering",
        ],
    )
    assert "  ReplyBegan\n" in printed
    assert printed.endswith(command(log)[1])
    assert command(log, "--trace", "--json")[1] == command(log, "--json")[1]


@pytest.mark.parametrize("options", [[], ["--provider", "openai"]])
@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"at": 1, "event": {"type": "response.created"}}, "a wrapper; save what is under 'event'"),
        ({"events": [{"type": "response.created"}]}, "a wrapper; save what is under 'events'"),
        ({"type": "response.create"}, "client frames"),
        ({"hello": 1}, "no server event that turnkeeper knows"),
    ],
)
def test_what_is_skipped_is_named_and_understanding_nothing_is_an_error(command, entry, cause, options):
    status, _, complaints = command(lines_of([entry]), *options)
    assert (status, cause in complaints) == (1, True)
    status, _, complaints = command(GOOD + lines_of([entry] * 2), *options)
    assert (status, f"warning: skipped 2 from line 2 on: {cause}" in complaints) == (0, True)


@pytest.mark.parametrize(("provider", "echoed"), [("gemini", False), ("openai", False), ("openai", True)])
def test_a_tools_answer_is_seen_as_a_client_frame_or_as_its_echo(command, provider, echoed):
    call = Rig(provider)
    call.feed(events := call.wire.reply_starts() + call.wire.calls("c1"))
    call.answer_tool("c1", "fog")
    answer = call.wire.adds(call.frames[0]["item"]) if echoed else call.frames
    assert "lookup: answered" in command(lines_of(events + answer))[1]


def test_a_reply_that_was_truncated_after_its_end_is_not_shown_as_whole(command):
    wire = Rig("openai").wire
    events = wire.reply_starts() + wire.says("Long.") + wire.reply_ends()
    events += wire.event("conversation.item.truncated", item_id=wire.last_item, audio_end_ms=100)
    assert command(lines_of(events))[1] == "assistant: Long.  [interrupted]\n"


def test_a_log_holds_no_thoughts_system_items_or_out_of_band_text():
    openai = Rig("openai", record=(log := io.StringIO()))
    openai.adds({"role": "system", "content": [{"type": "input_text", "text": "SECRET"}]})
    openai.reply_starts(in_band=False)
    openai.says("SECRET")
    openai.calls("c1", "SECRET", {"SECRET": 1})
    openai.reply_ends()
    gemini = Rig("gemini", record=log)
    gemini.content(modelTurn={"parts": [{"text": "SECRET", "thought": True}]})
    assert (log.getvalue().count("receive") > 8, "SECRET" in log.getvalue()) == (True, False)


class BrokenFile(io.StringIO):
    def __init__(self, after, error):
        super().__init__()
        self.after, self.error = after, error

    def write(self, text):
        if (after := self.after) == 0:
            raise self.error
        self.after = after - 1


@pytest.mark.parametrize("file", [BrokenFile(0, OSError("full")), BrokenFile(1, RuntimeError("odd"))])
def test_no_failure_of_the_file_ends_the_call(file):
    call = Rig("gemini", record=file)
    call.replies("Hello.")
    assert call.committed == ["a:Hello."]


@pytest.mark.parametrize("mode", ["wb", "r"])
def test_a_file_that_cannot_take_text_is_refused_by_name(tmp_path, mode):
    (path := tmp_path / "log").touch()
    with path.open(mode) as file, pytest.raises(TurnkeeperError, match="record must be a text file"):
        Conversation("gemini", record=file)


def format_1(provider, *steps):
    entries = [each if "call" in each else {"call": "receive", "event": each} for each in steps]
    header = {"turnkeeper_log": 1, "provider": provider, "options": {}}
    return lines_of([each | {"t": 0} for each in (header, *entries, {"call": "close"})])


def test_in_format_1_a_notification_is_delivered_if_the_wire_shows_it_told(command):
    response = {"id": "r", "metadata": {"turnkeeper_request": "turnkeeper_8"}}
    item = {"id": "turnkeeper_7", "type": "message", "role": "system", "content": [{"text": "x"}]}
    log = format_1(
        "openai",
        {"call": "notify", "text": "x", "priority": "normal", "tool_call_id": None, "expires_in": None},
        {"call": "data_to_send"},
        {"type": "conversation.item.created", "item": item},
        {"type": "response.created", "response": response},
        {"type": "response.done", "response": response | {"status": "completed", "output": [{"id": "m"}]}},
    )
    assert [each["state"] for each in json.loads(command(log, "--json")[1])["notifications"]] == ["delivered"]


@pytest.mark.parametrize(
    ("after", "text"), [([" 4", "2 is it"], "Code 42 is it"), ([" 7 is it"], "Code 42 7 is it")]
)
def test_in_format_1_numbers_that_were_repeated_after_a_tool_call_were_dropped(command, after, text):
    said = [{"serverContent": {"outputTranscription": {"text": each}}} for each in ("Code 42", *after)]
    log = format_1("gemini", said[0], {"toolCall": {"functionCalls": [{"id": "c", "name": "f"}]}}, *said[1:])
    assert [each["text"] for each in json.loads(command(log, "--json")[1])["messages"]] == [text]


@pytest.mark.parametrize(("kind", "skipped"), [("ping", False), ("warning", False), ("telemetry", True)])
def test_only_an_event_that_no_provider_sends_is_named_as_skipped(kind, skipped):
    log = "".join(json.dumps({"type": each}) + "\n" for each in ("session.created", kind))
    assert len(replay(io.BytesIO(log.encode())).warnings) == skipped


def test_a_committed_text_past_the_limit_is_refused():
    entries = list(
        map(json.loads, resources.files("turnkeeper.cli").joinpath("demo.jsonl").read_bytes().splitlines())
    )
    next(each for each in entries if "committed" in each)["committed"][0]["text"] = "a" * 1_000_001
    with pytest.raises(LogError, match="characters in a message"):
        replay(io.BytesIO("\n".join(map(json.dumps, entries)).encode()))


def test_the_timeline_has_each_message_in_its_lane_at_its_time_from_the_start():
    call = Rig("gemini")
    call.wait(1000)
    call.conversation = Conversation("gemini", clock=call.clock, record=(log := io.StringIO()))
    call.wait(2)
    call.asks("QUESTION")
    call.replies("ANSWER")
    replayed = replay(io.BytesIO(log.getvalue().encode()))
    users_lane = timeline.page(replayed).partition("<h3>User</h3>")[2].partition("</section>")[0]
    assert [each.began for each in replayed.speech] == [2, 2]
    assert ("QUESTION" in users_lane, "ANSWER" in users_lane) == (True, False)
