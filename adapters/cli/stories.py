"""Short calls that the gallery draws. Each is really played, so its picture cannot drift from the code."""

from .story import Story

_SECOND = bytes(48_000)


def _asks(story: Story, question: str) -> None:
    wire = story.wire
    story.receives("The caller starts to speak", wire.speech_starts())
    story.receives(
        "The caller stops, and the transcript comes", wire.speech_stops() + wire.transcribes(question)
    )


def plain_turn() -> Story:
    """The caller asks and the model answers, on Gemini. Both messages are committed when the turn ends."""
    story = Story("plain-turn", "gemini")
    story.begins()
    _asks(story, "Are you open?")
    story.receives("The model answers", story.wire.says("Until nine."))
    story.receives("The turn ends", story.wire.turn_completes())
    return story


def barge_in() -> Story:
    """The caller speaks while a finished reply plays, on OpenAI. Only the words heard are kept."""
    story = Story("barge-in", "openai", playback="realtime")
    wire = story.wire
    reply = wire.reply_starts() + wire.says("Road bikes and folding bikes.") + wire.audio(_SECOND * 3)
    story.receives("", reply)
    story.receives("", wire.reply_ends())
    story.waits("", 1.5)
    story.begins()
    story.receives("Halfway through the reply's audio, the caller starts to speak", wire.speech_starts())
    return story


def held_reply() -> Story:
    """The caller says "mm-hm" over a reply, in a cascade. It pauses, and then goes on with no new request."""
    story = Story("held-reply", "cascade", playback="realtime", barge_in_words=1)
    wire = story.wire
    _asks(story, "What do you stock?")
    wire.reply_starts(story.frames[-1])
    story.receives(
        "", wire.says("Road bikes and folding bikes.") + wire.audio(_SECOND * 3) + wire.reply_ends()
    )
    story.waits("", 1.5)
    story.begins()
    story.receives("Halfway through the reply's audio, the caller makes a sound", wire.speech_starts())
    story.receives(
        "It stops, and its transcript is a backchannel", wire.speech_stops() + wire.transcribes("Mm-hm.")
    )
    return story


def tool_call() -> Story:
    """The model calls a tool, on OpenAI. The reply to its result is requested once the floor is free."""
    story = Story("tool-call", "openai")
    wire = story.wire
    _asks(story, "Is there a table?")
    story.receives("", wire.reply_starts())
    story.begins()
    story.receives("The model calls a tool, and ends its reply", wire.calls("call_1") + wire.reply_ends())
    story.does("The application answers the call", lambda call: call.answer_tool("call_1", "At eight."))
    story.receives("The requested reply begins", wire.reply_starts(story.frames[-1]))
    return story


def result_told_again() -> Story:
    """A result waits for a reply to end, is cut off by the caller, and is told again, on Gemini."""
    story = Story("result-told-again", "gemini")
    wire = story.wire
    story.receives("", wire.says("Until nine."))
    story.begins()
    story.does("A result comes while the model speaks", lambda call: call.notify("A table is free."))
    story.receives("The turn ends, so the result goes out", wire.turn_completes())
    story.receives("The model begins to tell it", wire.says("Good news,"))
    story.receives("The caller cuts it off", wire.reply_is_cut())
    story.waits("The caller asks nothing, so the result goes out again", 11)
    return story


def reconnect() -> Story:
    """The socket drops while a result is being told, on Gemini. The next session is given the call so far."""
    story = Story("reconnect", "gemini")
    _asks(story, "Are you open?")
    story.receives("", story.wire.says("Until nine.") + story.wire.turn_completes())
    story.does("", lambda call: call.notify("A table is free."))
    story.receives("", story.wire.says("Good news,"))
    story.begins()
    story.does("The socket drops", lambda call: call.set_connected(False))
    story.does("A new session is connected", lambda call: call.set_connected(True, restore=True))
    return story


STORIES = (plain_turn, barge_in, held_reply, tool_call, result_told_again, reconnect)
