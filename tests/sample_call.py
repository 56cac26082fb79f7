"""The script of the sample call. `python tests/sample_call.py > adapters/cli/demo.jsonl` writes the demo."""

import sys
from unittest.mock import patch

from rig import Rig


def speak(call, text):
    """At 15 characters a second, generated four times faster."""
    for word in text.split():
        call.says(f" {word}")
        call.audio(bytes((len(word) + 1) * 48_000 // 15))
        call.wait((len(word) + 1) / 60)


def talk(call, seconds):
    call.speech_starts()
    call.wait(seconds)
    call.speech_stops()


def play(provider, record=None, wire=None):
    with patch("os.urandom", bytes):  # so that the ids are the same each time
        call = Rig(provider, wire, record=record, playback="realtime")
    call.wait(0.5)
    talk(call, 2.5)
    call.wait(0.5)
    call.reply_starts()
    speak(call, "Of course. Which evening suits you?")
    call.reply_ends()
    call.wait(1.2)
    call.transcribes("I'd like a table for four.")  # after its own answer

    call.wait(1)
    talk(call, 1.5)
    call.transcribes("Friday, around seven.")
    call.wait(0.4)
    call.reply_starts()
    call.calls("call_1", "find_table", {"day": "Friday", "guests": 4})
    call.reply_ends()
    call.wait(0.9)
    call.answer_tool("call_1", "Searching. The result will follow.")
    request = call.request
    call.wait(0.4)
    call.reply_starts(request)
    speak(call, "I'm looking now. It will only take a moment.")
    call.reply_ends()
    call.wait(0.8)
    call.notify("Booked: Friday at 7:15, code X42.", tool_call_id="call_1")

    call.wait(1.5)
    request = call.request
    call.wait(0.4)
    call.reply_starts(request)
    speak(call, "Your table is booked for Friday, and the confirmation code is X42.")
    call.reply_ends()
    call.wait(1.1)
    talk(call, 1.8)  # long after the reply ended on the wire
    call.transcribes("Great! Do you have parking?")
    call.wait(0.6)
    call.reply_starts()
    speak(call, "Yes, behind the building.")
    call.reply_ends()

    call.wait(1.4)
    request = call.request
    call.wait(0.4)
    call.reply_starts(request)
    speak(call, "And your confirmation code is X42.")
    call.reply_ends()
    call.wait(2.2)
    call.close()
    return call


if __name__ == "__main__":
    play("openai", sys.stdout)
