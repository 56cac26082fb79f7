"""Which message Gemini's text belongs to, since it has no ids."""

import pytest
from rig import Rig

from turnkeeper import ToolCall


def play(script, **options):
    """Lower case is the user's text, upper case the model's, and the marks are as below."""
    call = Rig("gemini", **options)
    marks = {
        "(": call.speech_starts,
        ")": call.speech_stops,
        "<": lambda: call.set_user_speaking(True),
        ">": lambda: call.set_user_speaking(False),
        "!": call.interrupts,
        ".": call.turn_completes,
        "~": lambda: call.wait(10),
        "#": lambda: call.calls(f"call{len(call.seen)}"),
        "|": lambda: (call.set_connected(False), call.set_connected(True)),
        "*": lambda: call.transcribed(call.turn_id, "STT"),
    }
    for mark in script:
        marks[mark]() if mark in marks else call.hears(mark) if mark.islower() else call.says(mark)
    return call


@pytest.mark.parametrize(
    ("script", "lines"),
    [
        # Within a turn, text belongs to that turn's question.
        ("abA.cB.", "u:ab a:A u:c a:B"),
        ("AaBb.", "u:ab a:AB"),
        ("aA#bB.", "u:ab a:A_B"),
        ("(a)A#b.", "u:ab a:A"),
        ("a.b", "u:a u:b?"),
        ("a)b)A.", "u:ab a:A"),
        (")A.", "a:A"),
        # A speech signal opens the next message.
        ("a(b)", "u:a u:b?"),
        ("(a)(b)", "u:a u:b?"),
        ("(a(b)", "u:ab?"),
        ("A(a)(b)", "a:A? u:a u:b?"),
        ("A(a))b.cB.", "a:A u:abc a:B"),
        ("A(a.b)B.", "a:A u:ab a:B"),
        ("(aA.b)B.", "u:ab a:A a:B"),
        ("(aA)b.c", "u:abc? a:A"),
        # So does an interruption, and the turn end after it is the old turn's.
        ("aA!.b", "u:a a:A/ u:b?"),
        ("aA!b.cB.", "u:a a:A/ u:bc a:B"),
        ("aA!B!b!c.d", "u:a a:AB/ u:bcd?"),
        ("A!B.", "a:AB/"),
        ("a!b.c", "u:a u:bc?"),
        ("!!a.b", "u:ab?"),
        ("A.!aB.b", "a:A u:a a:B u:b?"),
        ("!.aA.b", "u:a a:A u:b?"),
        ("!.a.b", "u:a u:b?"),
        ("..a.b", "u:a u:b?"),
        ("A.a.b", "a:A u:a u:b?"),
        ("A!.a.b", "a:A/ u:a u:b?"),
        ("!Aa.", "u:a a:A"),
        ("A(a!.b)B.", "a:A/ u:ab a:B"),
        ("()A!.a", "a:A/ u:a?"),
        ("()A.!a", "a:A u:a?"),
        # After the turn's end, text fills a slot that was left empty.
        ("()A.ab", "u:ab? a:A"),
        ("()A.)ab(", "u:ab a:A u:?"),
        ("()A.B.a", "u:a? a:A a:B"),
        ("()A.aBb.c", "u:ab a:A a:B u:c?"),
        ("()A.(a)", "a:A u:a?"),
        ("()A.~a", "a:A u:a?"),
        # The application's signal places a question, but does not split one.
        ("<>A.a", "u:a? a:A"),
        ("<a><b>", "u:ab?"),
        ("<<a>A.", "u:a a:A"),
        ("A!a<b.c", "a:A/ u:abc?"),
        ("<>A.<a>", "a:A u:a?"),
        ("<>A.<a.b>", "a:A u:ab?"),
        ("<a.b>", "u:ab?"),
        ("A!a<>.b.c", "a:A/ u:ab u:c?"),
        ("a<.b", "u:a u:b?"),
        ("<>A<!.a>B.", "a:A/ u:a a:B"),
        ("<>!a.b", "u:ab?"),
        ("<>.!a.b", "u:ab?"),
        ("<>A.)<", "a:A u:?"),
        ("<>A.a<", "u:a a:A u:?"),
        ("<>A..<", "a:A u:?"),
        ("<>A.<a..b", "a:A u:ab?"),
        ("<<A()", "u:? a:A?"),
        ("Aa<", "u:a? a:A?"),
        ("a<<", "u:a?"),
        (")a)<", "u:a?"),
        (")aA<", "u:a? a:A?"),
        (".<a(", "u:a?"),
        ("A!a.B<", "a:A/ u:a? a:B?"),
        ("!aA<", "u:a? a:A?"),
        ("<).A<", "a:A? u:?"),
        # Except over an answer, where it is a barge-in.
        ("<a>A<b!.>B.", "u:a a:A/ u:b a:B"),
        ("<a>A<>b.B.", "u:a a:A u:b a:B"),
        ("aA<>.b", "u:a a:A u:b?"),
        ("<>A<b", "u:b? a:A?"),
        # Signals that come twice, or alone, open no message of their own.
        (")(", "u:?"),
        ("()!!", ""),
        ("<!)!)", "u:?"),
        ("a)!", "u:a"),
        ("()).)!", ""),
        ("()..!", ""),
        (".a.", "u:a"),
        ("!(!A", "u:? a:A?"),
        ("!)a(!", "u:a u:?"),
        ("!a|)", "u:a"),
        ("|().a.", "u:a"),
        # Time, and a new connection, end a question too.
        ("a~b", "u:a u:b?"),
        ("A!a~", "a:A/? u:a"),
        ("A(a)~", "a:A? u:a"),
        ("Aa~b", "u:ab? a:A?"),
        ("aA~b", "u:ab? a:A?"),
        ("A.!aB~b", "a:A u:ab? a:B?"),
        ("a|b", "u:a u:b?"),
        ("(a|b", "u:a u:b?"),
        ("()|a", "u:a?"),
        ("A(a)|b", "a:A/ u:a u:b?"),
        ("|a.|b", "u:a u:b?"),
    ],
)
def test_attribution(script, lines):
    assert play(script).lines == [line.replace("_", " ") for line in lines.split()]


@pytest.mark.parametrize(
    ("script", "lines"),
    [
        ("(a)*bA.c", "u:STT a:A u:c?"),
        ("()*A.a", "u:STT a:A"),
        ("a*~b", "u:STT u:b?"),
        ("a*A#~b", "u:STT a:A?"),
        ("a(*<|A", "u:a? u:STT a:A?"),
        ("(*|", "u:STT"),
        ("<((", "u:?"),
        ("(!a(", "u:a?"),
        ("(.(", "u:?"),
        ("().((", "u:? u:?"),
        ("<)!a(", "u:a? u:?"),
        ("!a<(b", "u:a? u:b?"),
        ("()..)a", "u:a?"),
        ("(*)(*)~", "u:STT u:STT"),
        ("<>A!.aB.", "u:a? a:A/ a:B"),
        ("<>A.!.aB.", "u:a? a:A a:B"),
        ("<>!a.b", "u:ab?"),
        ("<>.!a.b", "u:ab?"),
        ("<>!.a.b", "u:a? u:b?"),
        ("<>.!.a.b", "u:a? u:b?"),
        ("<>*(a)A.", "u:STT a:A"),
        ("<>.(a)*A.", "u:STT a:A"),
        ("A<>*(!.a)B.", "a:A/ u:STT a:B"),
        ("<>*A(!.a)B.", "u:STT a:A/ a:B"),
        ("<>A(!.a)*B.", "u:STT a:A/ a:B"),
        ("<>(a(b)", "u:ab?"),
        ("A<>(a(b)", "a:A? u:ab?"),
        ("<>.(a(b)", "u:ab?"),
        ("<>a(b)", "u:a? u:b?"),
        ("<>(a)(b)", "u:a? u:b?"),
        ("<>!<", "u:? u:?"),
        ("<>.!<", "u:? u:?"),
        ("<><>", "u:? u:?"),
        ("(a|~", "u:a"),
        ("<>!.a*A.", "u:STT a:A"),
        ("A(*).B.", "a:A u:STT a:B"),
        ("A()*.B.", "a:A u:STT a:B"),
    ],
)
def test_attribution_with_an_external_stt(script, lines):
    assert play(script, external_stt=True).lines == lines.split()


def test_a_long_question_in_pieces_is_not_cut_by_the_deadline(gemini):
    for piece in "abcd":
        gemini.hears(piece)
        gemini.wait(9)
    assert gemini.lines == ["u:abcd?"]
    gemini.wait(1)
    assert gemini.committed == ["u:abcd"]


def test_a_repeat_across_a_tool_call_is_recorded_once(gemini):
    gemini.says("One moment.")
    gemini.calls("c1")
    gemini.replies("One mo", "ment. Booked.")
    assert gemini.committed == ["a:One moment. Booked."]


def test_thoughts_previews_and_empty_frames_are_no_messages(gemini):
    gemini.feed([{}, {"serverContent": {}}, {"serverContent": {"outputTranscription": {}}}])
    gemini.says(" ")
    gemini.thinks()
    gemini.content(interimInputTranscription={"text": "a gue"})
    assert gemini.lines == []
    assert gemini.seen == [{"type": "transcript", "role": "user", "text": "a gue", "partial": True}]


def test_content_is_handled_before_the_turn_end_in_the_same_message(gemini):
    gemini.content(turnComplete=True, outputTranscription={"text": "A"}, inputTranscription={"text": "q"})
    assert gemini.committed == ["u:q", "a:A"]


def test_text_parts_are_the_reply_in_a_text_session(gemini):
    gemini.content(modelTurn={"parts": [{"text": "hidden", "thought": True}, {"text": "Fo"}, {"text": "ur"}]})
    gemini.turn_completes()
    assert gemini.committed == ["a:Four"]


def test_a_turn_end_in_progress_commits_what_was_said_so_far(gemini):
    gemini.says("Looking.")
    gemini.turn_completes("IN_PROGRESS")
    assert gemini.committed == ["a:Looking."]


def test_the_allow_listed_speech_signal_works_too(gemini):
    for edge in ("SOS", "EOS"):
        gemini.feed([{"voiceActivityDetectionSignal": {"vadSignalType": f"VAD_SIGNAL_TYPE_{edge}"}}])
    gemini.replies("A")
    gemini.hears("q")
    assert gemini.lines == ["u:q?", "a:A"]


def test_a_call_without_an_id_can_be_answered(gemini):
    gemini.feed([{"toolCall": {"functionCalls": [{"name": "clock"}]}}])
    (call,) = gemini.of_type(ToolCall)
    gemini.answer_tool(call.call_id, "noon")
    assert gemini.frames == [
        {"toolResponse": {"functionResponses": [{"name": "clock", "response": {"output": "noon"}}]}}
    ]


@pytest.mark.parametrize("first", ["text", "speech"])
def test_text_parts_are_no_speech_in_an_audio_session_even_its_first(gemini, first):
    for step in [lambda: gemini.writes("call:search{}"), lambda: gemini.says("One")][
        :: 1 if first == "text" else -1
    ]:
        step()
    gemini.replies(" moment.")
    assert gemini.committed == ["a:One moment."]


def test_half_a_character_gives_a_reply_its_place(gemini):
    gemini.says(" \ud83d")
    gemini.speech_starts()
    gemini.says("\udc4d")
    gemini.hears("Wait")
    gemini.close()
    assert [line.rstrip("/") for line in gemini.lines] == ["a:👍", "u:Wait"]
