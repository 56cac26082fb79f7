import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnkeeper.text.heard import Played, Stamp, Timeline


def heard_length(text, played, stamps, rate):
    return Timeline(rate).heard_length(text, played, stamps)


@pytest.mark.parametrize(
    ("text", "characters", "heard"),
    [
        ("one two three", 6, "one"),
        ("one two three", 7, "one two"),
        ("one two, three", 7, "one two,"),
        ("it's 3.50 now", 2, ""),
        ("it's 3.50 now", 6, "it's"),
        ("got it—the code", 8, "got it—"),
        ("予約は七時です。", 3, "予約は"),
        ("コードはX42です", 6, "コードは"),
        ("สวัสดี", 2, "ส"),
        ("안녕하세요 여러분", 7, "안녕하세요"),
        ("one", 99, "one"),
    ],
)
def test_it_ends_at_a_whole_word_or_between_unspaced_characters(text, characters, heard):
    assert text[: heard_length(text, Played(characters, None), [], 1)].rstrip() == heard


@pytest.mark.parametrize(
    ("seconds", "heard"), [(2.9, "Hi."), (3.6, "Hi. Your code"), (5, "Hi. Your code is nine.")]
)
def test_a_phrase_is_spread_from_its_start_time_to_the_next(seconds, heard):
    text, stamps = "Hi. Your code is nine.", [Stamp("Hi.", 0, None), Stamp(" Your code is nine.", 3, None)]
    assert text[: heard_length(text, Played(seconds, 4), stamps, 15)].rstrip() == heard


@given(st.text(), st.floats(0, 9), st.floats(0, 9), st.none() | st.floats(0.1, 9))
def test_more_audio_never_gives_fewer_words(text, first, more, length):
    early, late = (heard_length(text, Played(at, length), [], 15) for at in (first, first + more))
    assert 0 <= early <= late <= len(text)


@given(st.lists(st.sampled_from(["Hi.", " Your", " code,", " 42", "東京", " ", "X"]), max_size=12), st.data())
def test_a_text_that_grows_is_timed_as_if_it_had_come_whole(pieces, data):
    growing, text, stamps = Timeline(None), "", []
    for number, piece in enumerate(pieces):
        text += piece
        stamps += [Stamp(piece, number / 2, None)] * data.draw(st.booleans())
        played = Played(data.draw(st.floats(0, 9)), None)
        assert growing.heard_length(text, played, stamps) == heard_length(text, played, stamps, None)
