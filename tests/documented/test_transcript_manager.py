"""An example for each documented sentence about `TranscriptManager`."""

from itertools import permutations

import pytest
from sinks import ListSink, PlainSink

from turnkeeper import LimitError, TranscriptManager, TurnkeeperError

FEEDS = ["handle_input", "correct_input", "show_interrupted_input_partial", "handle_output"]
LOCKS = ["flush_input", "finalize_interrupted_input_partial"]


@pytest.fixture
def sink():
    return ListSink()


@pytest.fixture
def manager(sink):
    return TranscriptManager(sink)


@pytest.fixture
def reserving(sink):
    return TranscriptManager(sink, expects_authoritative_input=True, current_turn_id=lambda: 0)


def frame(role, text, partial, **marks):
    return {"type": "transcript", "role": role, "text": text, "partial": partial, **marks}


def test_each_frame_holds_the_whole_line_so_far(manager, sink):
    manager.handle_input(" Two")
    manager.handle_input(" seats ")
    manager.handle_output("Do")
    manager.handle_output("ne. ")
    manager.flush()
    assert sink.frames == [
        frame("user", "Two", True),
        frame("user", "Two seats", True),
        frame("assistant", "Do", True),
        frame("assistant", "Done.", True),
        frame("user", "Two seats", False),
        frame("assistant", "Done.", False),
    ]


def test_flush_writes_then_shows_then_calls_back_and_the_user_comes_first(manager, sink):
    manager.handle_output("Answer")
    manager.handle_input("Question")
    manager.on_input_finalized = sink.calls.append
    sink.calls.clear()
    manager.flush()
    assert sink.calls == ["user", "frame", "Question", "assistant", "frame"]


def test_an_empty_turn_has_no_effects(manager, sink):
    manager.flush_input()
    assert manager.finalize_interrupted_input_partial() is False
    manager.flush()
    assert sink.calls == []


def test_corrections_accumulate_are_marked_and_start_again_each_utterance(manager, sink):
    for delta in ["Hel", "", "lo"]:
        manager.correct_input(delta)
    assert sink.frames == [frame("user", text, True, corrected=True) for text in ["Hel", "Hello"]]
    manager.flush()
    manager.correct_input("Bye")
    manager.flush()
    assert sink.texts == ["Hello", "Bye"]


@pytest.mark.parametrize("order", list(permutations(FEEDS[:3])))
@pytest.mark.parametrize("ending", ["flush", *LOCKS])
def test_authoritative_text_wins_in_any_order_of_arrival(manager, sink, order, ending):
    for feed in order:
        getattr(manager, feed)(feed)
    getattr(manager, ending)()
    assert sink.texts == ["handle_input"]


def test_an_interim_line_is_shown_whole_and_never_stored(manager, sink):
    for text in ["a cab", " ", " a cat "]:
        manager.handle_input_partial(text)
    assert manager.finalize_interrupted_input_partial() is False
    assert (sink.frames, sink.messages) == ([frame("user", "a cab", True), frame("user", "a cat", True)], [])


@pytest.mark.parametrize("ending", ["flush", "flush_input"])
def test_interrupted_text_is_only_shown_and_a_flush_resets_it(manager, sink, ending):
    manager.show_interrupted_input_partial("Wait")
    getattr(manager, ending)()
    manager.show_interrupted_input_partial("Stop")
    assert (sink.shown, sink.messages) == (["Wait", "Stop"], [])


def test_recovery_falls_back_on_the_shown_text(manager, sink):
    manager.show_interrupted_input_partial("Wa")
    manager.show_interrupted_input_partial("it")
    assert manager.finalize_interrupted_input_partial() is True
    assert (sink.texts, sink.frames[-1]) == (["Wait"], frame("user", "Wait", False, recovered=True))


@pytest.mark.parametrize("lock", LOCKS)
@pytest.mark.parametrize("source", FEEDS[:2])
def test_finalizing_early_locks_the_utterance_until_flush(manager, sink, lock, source):
    manager.show_interrupted_input_partial("Bo")
    getattr(manager, source)("Book it")
    getattr(manager, lock)()
    sink.frames.clear()
    for feed in FEEDS[:3]:
        getattr(manager, feed)("straggler")
    manager.flush()
    assert sink.frames == []
    manager.handle_input("Next")
    manager.flush()
    assert sink.texts == ["Book it", "Next"]


@pytest.mark.parametrize("lock", LOCKS)
def test_finalizing_nothing_locks_nothing(manager, sink, lock):
    getattr(manager, lock)()
    manager.handle_input("Late")
    manager.flush()
    assert sink.texts == ["Late"]


def test_another_turn_id_finalizes_without_locking(manager, sink):
    for text, turn_id in [("One", 1), (" more", None), ("Two", 2), ("Three", 1)]:
        manager.handle_input(text, turn_id)
    manager.flush()
    assert sink.texts == ["One more", "Two", "Three"]


@pytest.mark.parametrize("lock", LOCKS)
@pytest.mark.parametrize("before", ["", "rough"])
def test_another_id_opens_a_new_utterance_while_the_locked_id_stays_locked(manager, sink, lock, before):
    manager.correct_input(before)
    manager.handle_input("Go", 1)
    getattr(manager, lock)()
    for text, turn_id in [("Stop", 2), ("Go.", 1), (" now", 2)]:
        manager.handle_input(text, turn_id)
    manager.flush()
    manager.handle_input("Again", 2)
    manager.handle_input("And again", 1)
    manager.flush()
    assert sink.texts == ["Go", "Stop now", "Again", "And again"]


@pytest.mark.parametrize("feed", FEEDS)
def test_a_lone_space_is_kept_after_text_and_shows_nothing(manager, sink, feed):
    for delta in [" ", "Gate", " ", "7"]:
        getattr(manager, feed)(delta)
    assert sink.shown == ["Gate", "Gate 7"]


def test_a_space_from_another_source_or_utterance_changes_nothing(manager, sink):
    manager.correct_input("Ga")
    manager.handle_input(" ")
    manager.correct_input("te")
    manager.handle_input("Ca", 1)
    manager.correct_input(" ")
    manager.handle_input(" ", 2)
    manager.handle_input("b", 1)
    assert sink.shown == ["Ga", "Gate", "Ca", "Cab"]


def test_before_flush_fires_once_only_from_flush_and_its_output_is_committed(manager, sink):
    manager.on_before_flush = lambda: manager.handle_output(" Bye.")
    manager.handle_output("Done.")
    manager.flush_input()
    manager.flush()
    manager.flush()
    assert sink.texts == ["Done. Bye.", "Bye."]


def test_provisional_text_is_reserved_then_sealed_with_a_corrected_frame(reserving, sink):
    reserving.on_input_reserved = sink.calls.append
    reserving.correct_input("a cap")
    reserving.handle_output("Booked.")
    sink.calls.clear()
    reserving.flush()
    assert sink.calls == ["reserve", 0, "frame", "assistant", "frame"]
    assert reserving.seal_reserved_input(1, "other") is False
    assert reserving.seal_reserved_input(0, " A cab. ") is True
    assert reserving.seal_reserved_input(0, "again") is False
    assert (sink.texts, sink.frames[-1]) == (
        ["A cab.", "Booked."],
        frame("user", "A cab.", False, corrected=True),
    )


@pytest.mark.parametrize(
    ("sink", "expects", "turn_id", "feed"),
    [
        (ListSink, False, 0, "correct_input"),
        (ListSink, True, None, "correct_input"),
        (ListSink, True, 0, "handle_input"),
        (PlainSink, True, 0, "correct_input"),
    ],
)
def test_text_is_reserved_only_when_every_condition_holds(sink, expects, turn_id, feed):
    sink = sink()
    manager = TranscriptManager(sink, expects_authoritative_input=expects, current_turn_id=lambda: turn_id)
    getattr(manager, feed)("Hi")
    manager.flush()
    assert sink.calls == ["frame", "user", "frame"]


def test_a_blank_transcript_keeps_the_provisional_text_and_the_clients_line(reserving, sink):
    reserving.correct_input("rough")
    reserving.flush()
    assert reserving.seal_reserved_input(0, " ") is True
    assert (sink.texts, sink.shown[-1]) == (["rough"], "rough")


def test_pending_input_is_sealed_one_or_all(sink):
    ids = iter(range(3))
    manager = TranscriptManager(sink, expects_authoritative_input=True, current_turn_id=lambda: next(ids))
    for text in "abc":
        manager.correct_input(text)
        manager.flush()
    manager.seal_pending_input(1)
    assert [manager.seal_reserved_input(turn_id, "X") for turn_id in (0, 1)] == [True, False]
    manager.seal_pending_input()
    assert (sink.calls.count("seal"), sink.texts) == (3, ["X", "b", "c"])


def test_a_second_reservation_under_one_id_seals_the_first(reserving, sink):
    for text in ["one", "two"]:
        reserving.correct_input(text)
        reserving.flush()
    reserving.seal_reserved_input(0, "Two.")
    assert [name for name in sink.calls if name != "frame"] == ["reserve", "seal", "reserve", "seal"]
    assert sink.texts == ["one", "Two."]


@pytest.mark.parametrize("failing", ["frame", "user", "assistant"])
def test_a_failing_sink_loses_and_repeats_nothing(manager, sink, failing):
    manager.handle_input("Q")
    manager.handle_output("A")
    finalized = []
    manager.on_input_finalized = finalized.append
    sink.failing = {failing}
    with pytest.raises(OSError, match=failing):
        manager.flush()
    assert sink.texts == {"frame": ["Q", "A"], "user": [], "assistant": ["Q"]}[failing]
    manager.flush()
    assert (sink.texts, finalized, sink.shown.count("A")) == (["Q", "A"], ["Q"], 2)


def test_the_first_of_several_exceptions_propagates(manager, sink):
    manager.handle_input("Q")
    sink.failing = {"frame", "user"}
    with pytest.raises(OSError, match="user"):
        manager.flush()


def test_a_failed_seal_can_be_tried_again_without_a_second_frame(reserving, sink):
    reserving.correct_input("rough")
    reserving.flush()
    sink.failing = {"seal"}
    with pytest.raises(OSError, match="seal"):
        reserving.seal_reserved_input(0, "Exact.")
    assert reserving.seal_reserved_input(0, "Exact.") is True
    assert (sink.texts, sink.shown.count("Exact.")) == (["Exact."], 1)


def test_a_transcript_for_a_reservation_that_failed_to_be_written_still_lands(reserving, sink):
    reserving.correct_input("rough")
    sink.failing = {"reserve"}
    with pytest.raises(OSError, match="reserve"):
        reserving.flush()
    assert reserving.seal_reserved_input(0, "Exact.") is True
    assert sink.texts == ["Exact."]


def test_every_callback_may_flush(sink):
    manager = TranscriptManager(
        sink, expects_authoritative_input=True, current_turn_id=lambda: manager.flush()
    )
    manager.on_before_flush = lambda: (manager.handle_output("!"), manager.flush())
    manager.on_input_finalized = lambda text: manager.flush()
    manager.correct_input("Q")
    manager.handle_output("A")
    manager.flush()
    assert sink.texts == ["Q", "A!"]


def test_a_flush_from_inside_a_flush_commits_what_is_new(manager, sink):
    manager.on_input_finalized = lambda text: (manager.handle_output("Extra"), manager.flush())
    manager.handle_input("Q")
    manager.flush()
    assert sink.texts == ["Q", "Extra"]


def test_text_from_a_callback_belongs_to_the_next_turn_and_its_frame_comes_after(manager, sink):
    def once(text):
        manager.on_input_finalized = None
        manager.handle_output("Next")

    manager.on_input_finalized = once
    manager.handle_input("Q")
    manager.handle_output("A")
    manager.flush()
    assert (sink.texts, sink.shown[-3:]) == (["Q", "A"], ["Q", "A", "Next"])


def test_a_transcript_given_from_on_input_reserved_is_the_last_frame(reserving, sink):
    results = []
    reserving.on_input_reserved = lambda turn_id: (
        results.extend(reserving.seal_reserved_input(turn_id, text) for text in ["Exact.", "Again."]),
        reserving.seal_pending_input(),
    )
    reserving.correct_input("rough")
    reserving.flush()
    assert (results, sink.texts, sink.shown[-1]) == ([True, False], ["Exact."], "Exact.")


@pytest.mark.parametrize(
    ("method", "arguments", "name"),
    [
        *[(feed, [b"x"], "text") for feed in [*FEEDS, "handle_input_partial"]],
        ("handle_input", ["x", "1"], "turn_id"),
        ("handle_input", ["x", True], "turn_id"),
        ("seal_reserved_input", [None, "x"], "turn_id"),
        ("seal_reserved_input", [0, None], "text"),
        ("seal_pending_input", [1.0], "turn_id"),
    ],
)
def test_a_wrong_type_is_refused_by_name(manager, sink, method, arguments, name):
    with pytest.raises(TypeError, match=name) as refusal:
        getattr(manager, method)(*arguments)
    assert isinstance(refusal.value, TurnkeeperError)
    assert sink.calls == []


def test_a_sink_without_its_methods_and_a_misspelt_callback_are_refused(manager):
    with pytest.raises(TypeError, match="sink must have a send_to_client"):
        TranscriptManager(object())
    with pytest.raises(AttributeError):
        manager.onBeforeFlush = print
    with pytest.raises(TypeError, match="on_before_flush must be callable"):
        manager.on_before_flush = "print"


@pytest.mark.parametrize("feed", FEEDS)
def test_a_message_may_reach_its_limit_but_not_pass_it(manager, sink, feed):
    for delta in ["x" * 999_999, "y"]:
        getattr(manager, feed)(delta)
    with pytest.raises(LimitError, match="1,000,000 characters"):
        getattr(manager, feed)("z")
    manager.finalize_interrupted_input_partial()
    manager.flush()
    assert sink.texts == ["x" * 999_999 + "y"]


def test_too_much_text_at_a_seam_changes_nothing(manager, sink):
    manager.handle_output("Before")
    manager.save_output_prefix()
    with pytest.raises(LimitError):
        manager.handle_output("x" * 999_999)
    manager.handle_output("after")
    manager.flush()
    assert sink.texts == ["Before after"]


def test_another_utterance_starts_its_displayed_line_afresh():
    manager = TranscriptManager(sink := PlainSink())
    manager.handle_input("One", 1)
    manager.show_interrupted_input_partial("one")
    manager.handle_input("Two", 2)
    manager.show_interrupted_input_partial(" two")
    assert sink.shown[-1] == "two"


@pytest.mark.parametrize("method", ["handle_input", "correct_input", "handle_output"])
def test_a_character_split_between_deltas_is_mended(method):
    manager = TranscriptManager(sink := PlainSink())
    for delta in ("\ud83d", "\ude00", "\ud83d"):
        getattr(manager, method)(delta)
    manager.flush()
    assert sink.texts == ["😀"]


def test_a_flush_from_a_callback_that_another_callback_caused_is_still_inside_the_first():
    sink, hooks = ListSink(), []
    manager = TranscriptManager(sink)
    manager.on_before_flush = lambda: hooks.append("before")

    def show(frame):
        if frame["text"] == "Late":
            manager.flush()
        elif not frame["partial"]:
            manager.handle_input_partial("Late")

    manager.handle_output("Hello.")
    sink.send_to_client = show
    manager.flush()
    assert hooks == ["before"]
