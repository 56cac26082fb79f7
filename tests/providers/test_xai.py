"""Where xAI differs from OpenAI."""

import io

from samples import lines_of

from turnkeeper.cli.replay import replay
from turnkeeper.wire import XAIWire


def test_a_notification_is_tagged_user_text_and_its_echo_is_no_message(xai):
    result = xai.notify("Parcel")
    item = xai.frames[0]["item"]
    assert (item["role"], item["content"][0]["text"]) == ("user", "<system>Parcel</system>")
    xai.adds(item | {"id": "theirs"})
    xai.announces("Found.")
    assert (xai.lines, result.state) == (["a:Found."], "delivered")


def test_a_reply_that_ends_completed_with_no_output_was_cut(xai):
    result = xai.notify("Parcel")
    xai.starts_announcing("Your par")
    xai.set_held(True)
    xai.reply_is_cut()
    assert (xai.lines, result.state) == (["a:Your par/"], "queued")


def test_a_response_created_during_speech_answers_it(xai):
    xai.speech_starts()
    xai.drafts("Hello?")
    result = xai.notify("Parcel")
    xai.reply_starts()
    xai.speech_stops()
    xai.says("Hi.")
    xai.transcribes("Hello, my name is Kim.")
    xai.reply_ends()
    assert (xai.lines, result.state) == (["u:Hello, my name is Kim.", "a:Hi."], "sent")


def test_a_refusal_is_known_by_its_words(xai):
    result = xai.notify("Parcel")
    xai.reply_starts()
    xai.refuses(xai.request)
    xai.says("Hi.")
    xai.reply_ends()
    xai.announces()
    assert (result.state, result.attempts, xai.sent("Parcel")) == ("delivered", 1, 1)


def test_replay_recognises_it():
    wire = XAIWire()
    events = wire.reply_starts() + wire.says("Your par") + wire.reply_is_cut()
    call = replay(io.BytesIO(lines_of(events)))
    assert (call.provider, [each.interrupted for each in call.messages]) == ("xai", [True])
