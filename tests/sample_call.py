"""The script of the sample call. `python tests/sample_call.py > adapters/cli/demo.jsonl` writes the demo."""

import sys

from rig import Rig


def speak(call, text, pace=0.3):
    for word in text.split():
        call.wait(pace)
        call.audio()
        call.says(f" {word}")


def talk(call, seconds):
    call.speech_starts()
    call.wait(seconds)
    call.speech_stops()


def play(provider, record=None, wire=None):
    call = Rig(provider, wire, record=record)
    call.wait(0.5)
    talk(call, 2.5)
    call.wait(0.5)
    call.reply_starts()
    speak(call, "Of course. Which evening suits you?")
    call.reply_ends()
    call.wait(0.7)
    call.transcribes("I'd like a table for four.")  # after its own answer

    call.wait(0.4)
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
    speak(call, "I'm looking now. Meanwhile, tonight's")
    call.notify("Table found: Friday at 7:15, by the window.", tool_call_id="call_1")
    speak(call, "specials are sea bass and")

    call.wait(0.2)
    call.barges_in()
    call.wait(1.8)
    call.speech_stops()
    call.transcribes("Sorry, do you have parking?")
    call.wait(0.6)
    call.reply_starts()
    speak(call, "Yes, behind the building.", 0.4)
    call.reply_ends()

    request = call.request
    call.wait(0.5)
    call.reply_starts(request)
    speak(call, "And good news: Friday at 7:15 is yours.")
    call.reply_ends()
    call.wait(1)
    call.close()
    return call


if __name__ == "__main__":
    play("openai", sys.stdout)
