"""Text on both sides of a tool call."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sinks import PlainSink

from turnkeeper import TranscriptManager


def joined(*segments):
    """Each segment is a list of deltas, or a string to feed one character at a time."""
    manager = TranscriptManager(sink := PlainSink())
    for segment in segments:
        for delta in segment:
            manager.handle_output(delta)
        manager.save_output_prefix()
    manager.flush()
    (text,) = sink.texts
    assert sink.shown[-2] == text, "the last partial frame differs from the message"
    return text


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ("Hold on. You have|You have two bags.", "Hold on. You have two bags."),
        ("Flights to Lis|to Lisbon leave hourly.", "Flights to Lisbon leave hourly."),
        ("Right.|Right.", "Right."),
        ("Right.|Right.Next", "Right.Next"),
        ("I will check|check, then book", "I will check, then book"),
        ("I will check|check-in times", "I will check check-in times"),
        ("Room 12|23 is free", "Room 12 23 is free"),
        ("Room 12|120 is free", "Room 12 120 is free"),
        ("Gate 4|4 minutes away", "Gate 4 4 minutes away"),
        ("Dial 5 5|5 5 0", "Dial 5 5 5 5 0"),
        ("رقم ٤|٤ طاولات", "رقم ٤ ٤ طاولات"),
        ("号码是七七|七七二", "号码是七七七七二"),
        ("42.|42. Indeed", "42. Indeed"),
        ("We have 2 seats|2 seats left", "We have 2 seats left"),
        ("It is 1.25|25 more", "It is 1.25 25 more"),
        ("It is 2|2.5 exactly", "It is 2 2.5 exactly"),
        ("I don't|t shirts", "I don't t shirts"),
        ("Take the|theatre exit", "Take the theatre exit"),
        ("Done.|... or not", "Done. ... or not"),
        ('She said "wait|wait here"', 'She said "wait here"'),
        ("One. |  Two.|Three.", "One. Two. Three."),
        ("A b.|A b. C d.|C d. E.", "A b. C d. E."),
        ("no no|no no no", "no no no"),
        ("少々お待ちください。|予約しました。", "少々お待ちください。予約しました。"),
        ("我来查一下|查一下天气", "我来查一下天气"),
        ("我来查|查到了", "我来查查到了"),
        ("รอสักครู่|จองแล้ว", "รอสักครู่จองแล้ว"),
        ("查到了|OK", "查到了 OK"),
        ("네.|됐어요.", "네. 됐어요."),
        ("यह कम|कमी है", "यह कम कमी है"),
    ],
)
def test_a_repeat_is_kept_once_however_it_is_cut(segments, message, whole):
    assert joined(*([part] if whole else part for part in segments.split("|"))) == message


def test_tool_calls_with_nothing_between_make_one_seam():
    assert joined([], ["Wait."], [" "], [], ["Wait. Done."]) == "Wait. Done."


WORDS = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=8).map(" ".join)


@given(WORDS, WORDS, st.integers(1, 5))
def test_the_search_agrees_with_trying_every_overlap(before, after, size):
    def is_repeat(length):
        starts_word = f" {before}".endswith(f" {after[:length]}")
        return starts_word and (" " in after[:length] or f"{after} "[length] == " ")

    repeat = max(filter(is_repeat, range(1, len(after) + 1)), default=0)
    deltas = [after[start : start + size] for start in range(0, len(after), size)]
    assert joined([before], deltas) == (before + after[repeat:] if repeat else f"{before} {after}")


def test_long_runs_of_one_word():
    run = "la " * 20_000
    assert joined([run + "x"], [run + "y"]) == f"{run}x {run}y"
    assert joined([run], [run + "end"]) == run + "end"
