"""The verbs of a phone line, where they meet drops, snapshots and one another."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rig import DefaultRig

from turnkeeper import CloseCalledOff, Conversation, KeysEntered


def voice(call, seconds=1):
    reply = [frame for frame in call.frames if frame["type"] == "request_speech"][-1]["id"]
    call.receive({"type": "reply_audio", "reply": reply, "data": bytes(round(seconds * 48_000))})
    call.receive({"type": "reply_ended", "reply": reply, "outcome": "completed"})


def moved(call):
    return Conversation.from_snapshot(json.loads(json.dumps(call.snapshot())))


@pytest.mark.parametrize(("has_played", "states"), [(False, ["queued"]), (True, [])])
def test_a_snapshot_keeps_a_say_only_until_it_has_begun(has_played, states):
    call = DefaultRig("cascade")
    call.say("Your code is X42.")
    if has_played:
        voice(call, 3)
    assert [each.state for each in moved(call).notifications] == states


def test_a_drop_before_any_audio_puts_a_say_back_and_stores_nothing():
    call = DefaultRig("cascade")
    said = call.say("Your code is X42.")
    call.set_connected(False)
    call.set_connected(True)
    voice(call)
    call.wait(2)
    assert (said.state, said.attempts, [each.text for each in call.history]) == ("delivered", 1, [said.text])


def test_says_keep_their_order_ahead_of_even_urgent_results():
    call = DefaultRig("cascade")
    call.set_held(True)
    call.notify("normal")
    call.say("first")
    call.notify("urgent", priority="high")
    call.say("second")
    assert [each.text for each in call.notifications] == ["first", "second", "urgent", "normal"]


def test_a_hang_up_and_public_keys_survive_a_snapshot():
    call = DefaultRig("cascade")
    call.press_key("4")
    call.set_connected(False)
    call.hang_up("Goodbye.")
    new = moved(call)
    new.press_key("#")
    new.set_connected(True)
    assert (new.muted, new.history[0].text, new.data_to_send()[0]["text"]) == (True, "Keypad: 4#", "Goodbye.")


def test_closing_keeps_the_keys_so_far_and_calls_nothing_off(provider):
    call = DefaultRig(provider)
    call.press_key("4")
    call.close(when_heard=True)
    call.close()
    events = call.conversation.events()
    assert (KeysEntered("4") in events, CloseCalledOff() in events, call.frames) == (True, False, [])


def test_speech_that_ended_while_answering_was_off_is_not_answered_when_its_text_comes_later():
    call = DefaultRig("cascade")
    call.set_answering(False)
    call.speech_starts()
    call.speech_stops()
    call.set_answering(True)
    call.transcribes("Please hold.")
    call.wait(30)
    assert ([each.text for each in call.history], call.frames) == (["Please hold."], [])


def test_two_fillers_are_spoken_one_after_the_other():
    call = DefaultRig("cascade")
    call.send_text("My balance?")
    call.reply_starts(call.request)
    call.calls("c1")
    call.reply_ends()
    first, second = call.say("One moment.", during="c1"), call.say("Nearly there.", during="c1")
    assert (first.state, second.state) == ("sent", "queued")
    for _ in range(2):
        voice(call)
        call.wait(1.1)
    assert [each.text for each in call.history[1:]] == [first.text, second.text]


def test_a_key_replaces_its_notification_every_time(provider):
    call = DefaultRig(provider)
    call.set_held(True)
    states = [each.state for each in [call.notify(text, key="table") for text in "abcd"]]
    assert states == ["cancelled"] * 3 + ["queued"]


@given(
    st.text("0123456789*ABCD", min_size=1, max_size=20),
    st.sampled_from(["cascade", "openai", "gemini"]),
    st.booleans(),
)
def test_nothing_but_their_event_depends_on_which_private_keys_were_pressed(keys, provider, ends_in_hash):
    def shown(pressed):
        call = DefaultRig(provider, record=(log := io.StringIO()))
        snapshots = []
        for number, key in enumerate(pressed + "#" * ends_in_hash):
            call.press_key(key, private=number == 0)
            snapshots.append(call.snapshot())
        call.wait(3)
        events = call.conversation.events()
        assert [each.keys for each in events if isinstance(each, KeysEntered)] == [
            pressed + "#" * ends_in_hash
        ]
        prefix = json.loads(log.getvalue().splitlines()[0])["id_prefix"]
        everything = (events, call.frames, snapshots, call.snapshot(), call.conversation, log.getvalue())
        return repr(everything).replace(prefix, "")

    assert shown(keys) == shown("0" * len(keys))


def test_after_private_keys_a_result_waits_for_the_end_of_the_turn_that_they_cut():
    call = DefaultRig("gemini")
    call.speaks("Please enter your PIN now.", 3, ends=False)
    call.content(generationComplete=True)
    result = call.notify("A table is free.")
    for key in "12#":
        call.press_key(key, private=True)
    assert result.waiting_for == ("reply",)
    call.turn_completes()
    assert result.state == "sent"


def test_words_for_the_voice_replace_a_request_that_was_given_up_before_it_left():
    call = DefaultRig("cascade", max_attempts=1)
    call.send_text("Hello?")
    call.wait(12)
    call.say("Sorry.")
    assert [frame["type"] for frame in call.frames] == ["request_speech"]


def test_a_recording_fails_if_the_server_turns_out_to_be_the_player():
    call = DefaultRig("openai")
    call.reply_starts()
    result = call.say("Welcome.", audio=bytes(48_000))
    call.playback("started")
    call.reply_ends()
    call.playback("stopped")
    call.wait(60)
    assert result.state == "failed"


def test_a_snapshot_keeps_exact_words_first_and_an_interrupt_after_unsent_text():
    call = DefaultRig("cascade")
    call.notify("News.")
    call.say("Exact.")
    assert [each["text"] for each in call.snapshot()["notifications"]] == ["Exact.", "News."]
    call = DefaultRig("cascade")
    call.send_text("Never mind.")
    call.interrupt()
    moved = Conversation.from_snapshot(call.snapshot())
    moved.set_connected(True)
    assert moved.data_to_send() == []
