from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, when

BLOCK = Event("block")
STALL_TIMEOUT = Event("stall_timeout")
# A reply has ended with speech after the call, so the model is not waiting for the result.
TALKED_PAST = Event("talked_past")
UNBLOCK = Event("unblock")
ANSWER = Event("answer")
ANSWER_QUIETLY = Event("answer_quietly")
# The server has run the tool, or other code has answered the call.
DONE_ELSEWHERE = Event("done_elsewhere")
CANCEL = Event("cancel")
REFUSED = Event("refused")
USER_SPOKE = Event("user_spoke")
# A model that remembers nothing has been asked something else meanwhile.
MOVED_ON = Event("moved_on")
REPLY_BEGAN = Event("reply_began")
REPLY_OVER = Event("reply_over")
REPLY_TIMEOUT = Event("reply_timeout")
# No reply to the call's result will be requested.
GIVEN_UP = Event("given_up")
SOCKET_GONE = Event("socket_gone")
CONNECTED = Event("connected")
RESTORED = Event("restored")
CLOSED = Event("closed")

_ANSWERED = ["finish", "yield_floor"]
_INSTEAD = ["notify", "forget_answer"]


class ToolCallChart(Chart):
    """One call that the model made. It gets one answer, unless the provider cancels it.

    A call blocks the floor unless its tool is a background one, it has been open too long, it awaits
    approval, the model has talked past it, or its socket has gone. Its result must reach the model, so it
    becomes a notification if the answer is refused, if the session that made the call is known to be gone or
    to have moved on, or if on a later socket it draws no reply in time. There, a reply to new speech does not
    count.
    """

    class tool_call(State.Parallel):
        class call(State.Compound):
            open = State(initial=True)
            blocking = State()
            answered = State()
            spoken_over = State()
            replying = State()
            finished = State()

            block = open.to(blocking, on="take_floor") | never(
                blocking, answered, spoken_over, replying, finished
            )
            stall_timeout = blocking.to(open, on="yield_floor") | never(
                open, answered, spoken_over, replying, finished
            )
            talked_past = blocking.to(open, on="yield_floor") | never(
                open, answered, spoken_over, replying, finished
            )
            unblock = (
                blocking.to(open, on="yield_floor")
                | stay(open)
                | never(answered, spoken_over, replying, finished)
            )
            moved_on = (
                blocking.to(open, on="yield_floor")
                | stay(open)
                | never(answered, spoken_over, replying, finished)
            )
            answer = (
                open.to(finished, cond=when("new_session"), on=["keep_result", "finish", *_INSTEAD])
                | open.to(
                    answered,
                    cond=when("new_socket"),
                    on=["keep_result", "send_answer", "finish", "start_timer"],
                )
                | answered.from_(open, blocking, on=["keep_result", "send_answer", *_ANSWERED])
                | stay(answered, spoken_over, replying, finished)
            )
            answer_quietly = finished.from_(
                open, blocking, on=["keep_result", "send_quietly", *_ANSWERED]
            ) | stay(answered, spoken_over, replying, finished)
            done_elsewhere = finished.from_(open, blocking, on=_ANSWERED) | stay(
                answered, spoken_over, replying, finished
            )
            cancel = (
                finished.from_(open, blocking, on=["report_cancelled", *_ANSWERED])
                | answered.to(finished, on="forget_answer")
                | stay(spoken_over, replying, finished)
            )
            refused = finished.from_(answered, spoken_over, replying, on=_INSTEAD) | never(
                open, blocking, finished
            )
            user_spoke = (
                answered.to(spoken_over, cond=when("new_socket"))
                | stay(answered, spoken_over, replying)
                | never(open, blocking, finished)
            )
            reply_began = (
                answered.to(replying, cond=when("not offline"), on="stop_timer")
                | stay(answered, spoken_over, replying)
                | never(open, blocking, finished)
            )
            reply_over = (
                replying.to(finished, on="forget_answer")
                | stay(answered, spoken_over)
                | never(open, blocking, finished)
            )
            given_up = (
                answered.to(finished, on="forget_answer")
                | stay(spoken_over, replying)
                | never(open, blocking, finished)
            )
            reply_timeout = finished.from_(answered, spoken_over, on=_INSTEAD) | never(
                open, blocking, replying, finished
            )
            socket_gone = (
                blocking.to(open, on="yield_floor")
                | answered.from_(answered, spoken_over, on="stop_timer")
                | replying.to(finished, on="forget_answer")
                | stay(open, finished)
            )
            connected = stay(answered, on="start_timer") | stay(
                open, blocking, spoken_over, replying, finished
            )
            restored = (
                answered.to(finished, on=_INSTEAD)
                | stay(open, finished)
                | never(blocking, spoken_over, replying)
            )
            closed = (
                answered.to(finished, cond=when("not same_socket"), on=_INSTEAD)
                | spoken_over.to(finished, on=_INSTEAD)
                | stay(answered, replying)
                | never(open, blocking, finished)
            )

        class session(State.Compound):
            same_socket = State(initial=True)
            offline = State()
            new_socket = State()
            # To a model that remembers nothing, each prompt is a new session.
            new_session = State()

            socket_gone = offline.from_(same_socket, new_socket) | stay(offline, new_session)
            connected = offline.to(new_socket) | stay(same_socket, new_socket, new_session)
            restored = offline.to(new_session) | stay(same_socket, new_socket, new_session)
            moved_on = new_session.from_(same_socket, offline, new_socket) | stay(new_session)
