from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, tell, when

USER_WORD = Event("user_word")
# The words' own times show that the user has paused, or that the model has taken over.
USER_OVER = Event("user_over")
USER_TIMEOUT = Event("user_timeout")
REPLY_WORD = Event("reply_word")
# The words' own times show that the model has paused for long enough to end its reply.
REPLY_PAUSED = Event("reply_paused")
# The user has taken over, or the call moves on.
REPLY_OVER = Event("reply_over")
REPLY_TIMEOUT = Event("reply_timeout")
# Another chart has ended the reply.
REPLY_LOST = Event("reply_lost")
TOOLS_BLOCK = Event("tools_block")
TOOLS_DONE = Event("tools_done")

_HEARD, _SAID = ["add_word", tell("UserWord")], ["add_word", tell("ReplyWord")]


class ByTimeChart(Chart):
    """Where messages begin and end, for a full-duplex model that marks no turns.

    Each side has at most one message open, and both may. One ends after a silence, or once the other side
    has taken over; so a backchannel splits nothing. A running tool holds a reply open, and afterwards only
    the clock can tell a silence, which starts again.
    """

    class by_time(State.Parallel):
        class user(State.Compound):
            quiet = State(initial=True)
            talking = State()

            user_word = quiet.to(talking, on=["open_question", *_HEARD]) | stay(talking, on=_HEARD)
            user_over = talking.to(quiet, on="end_question") | stay(quiet)
            user_timeout = talking.to(quiet, on="end_question") | never(quiet)

        class reply(State.Compound):
            no_reply = State(initial=True)
            speaking = State()

            reply_word = no_reply.to(speaking, on=["open_reply", *_SAID]) | stay(speaking, on=_SAID)
            reply_paused = speaking.to(no_reply, cond=when("no_tool"), on="end_reply") | stay(
                no_reply, speaking
            )
            reply_over = speaking.to(no_reply, on="end_reply") | stay(no_reply)
            reply_timeout = (
                speaking.to(no_reply, cond=when("not held"), on="end_reply")
                | stay(speaking)
                | never(no_reply)
            )
            reply_lost = speaking.to(no_reply, on="stop_timer") | stay(no_reply)
            tools_done = stay(speaking, cond=when("held"), on="start_timer") | stay(no_reply, speaking)

        class tools(State.Compound):
            no_tool = State(initial=True)
            held = State()
            released = State()

            tools_block = held.from_(no_tool, released) | stay(held)
            tools_done = held.to(released) | stay(no_tool, released)
            reply_word = released.to(no_tool) | stay(no_tool, held)
