import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnkeeper.text.sentences import Sentences


def split(pieces):
    splitter = Sentences()
    return [each for piece in pieces for each in splitter.add(piece)] + splitter.finish()


@pytest.mark.parametrize(
    "marked",
    [
        "It is $3.50.| Mr. J. Smith, e.g. at 5 p.m. today, said “No.”| So do I.| Really?!| Yes…| Fine",
        "「はい。」|そうです！|三時ですか？",
        "Choose:|\n1. Road bikes|\n|\n2. Cargo bikes.| There are 12.| Done",
        "كيف حالك؟| أنا بخير.| شكرا",
        "word " * 60 + "more| words",
    ],
)
@pytest.mark.parametrize("size", [1, 3, 1_000])
def test_where_sentences_end(marked, size):
    text = marked.replace("|", "")
    found = split(text[at : at + size] for at in range(0, len(text), size))
    assert found == marked.split("|")


@given(st.lists(st.text("aD r.!\n。」1", max_size=30)))
def test_no_text_is_lost_or_doubled(pieces):
    assert "".join(split(pieces)) == "".join(pieces)
