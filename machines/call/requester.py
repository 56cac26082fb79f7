from statemachine import State

from ..runtime.declaring import ALLOW, Chart, Event, stay, tell, when

PROMPT = Event("prompt")
# The server has now acknowledged every tool result and typed message that we sent.
ECHOED = Event("echoed")
OUR_REPLY = Event("our_reply")
OTHER_REPLY = Event("other_reply")
# The server has refused our request, or an announcement's, because a reply is under way.
BUSY = Event("busy")
REFUSED = Event("refused")
FINISHED = Event("finished")
# The reply was cancelled, was empty or failed.
BROKE_OFF = Event("broke_off")
# The server has all that the reply needs, but the last reply gave no answer.
AGAIN = Event("again")
# No answer is wanted any more.
DROPPED = Event("dropped")
RESTORED = Event("restored")
REPLY_BEGAN = Event("reply_began")
SOCKET_GONE = Event("socket_gone")
# We have made a request, for an answer or for an announcement.
REQUEST_MADE = Event("request_made")
# Speech or other code may draw the next response.
OTHER_CAUSE = Event("other_cause")
# The server has refused a request that we no longer wanted.
CALLED_OFF = Event("called_off")
# The response's metadata names a request of ours.
NAMED_REPLY = Event("named_reply")
UNNAMED_REPLY = Event("unnamed_reply")

_WANT, _UNWANT = ["forget_id", tell("ReplyWanted")], [tell("ReplyUnwanted")]


class RequesterChart(Chart):
    """The reply to tool results and typed text, where a reply must be requested.

    Once the server has echoed them, any response that begins has seen them, so one that the server
    starts by itself makes ours needless. A request that is refused twice with no reply in between is left
    to time out, not repeated for ever. Some servers never name the request that a response answers. Until
    this one has, the response that follows our request is `presumed` to be ours.
    """

    class requester(State.Parallel):
        class prompts(State.Compound):
            none = State(initial=True)
            unechoed = State()
            seen = State()
            answering = State()

            prompt = unechoed.from_(none, unechoed, seen, answering, on=_WANT)
            echoed = unechoed.to(seen) | stay(none, seen, answering)
            our_reply = answering.from_(unechoed, seen) | stay(none, answering)
            other_reply = seen.to(answering) | stay(none, unechoed, answering)
            refused = (
                stay(unechoed, seen, answering, on=_WANT)
                | none.to(seen, cond=when("presumed"), on=_WANT)
                | stay(none)
            )
            finished = answering.to(none, on=_UNWANT) | stay(none, unechoed, seen)
            broke_off = answering.to(seen) | stay(none, unechoed, seen)
            again = seen.from_(none, seen, on=_WANT) | stay(unechoed, on=_WANT) | stay(answering)
            dropped = none.from_(unechoed, seen, answering, on=_UNWANT) | stay(none)
            restored = none.from_(unechoed, seen) | stay(none, answering)

        class refusal(State.Compound):
            unrefused = State(initial=True)
            refused_once = State()

            busy = unrefused.to(refused_once, on=ALLOW) | stay(refused_once)
            reply_began = refused_once.to(unrefused) | stay(unrefused)
            socket_gone = unrefused.from_(unrefused, refused_once, on="forget_id")

        class naming(State.Compound):
            unknown = State(initial=True)
            next_is_ours = State()
            presumed = State()
            names_requests = State()

            request_made = next_is_ours.from_(unknown, presumed) | stay(next_is_ours, names_requests)
            other_cause = next_is_ours.to(unknown) | stay(unknown, presumed, names_requests)
            called_off = presumed.to(unknown) | stay(unknown, next_is_ours, names_requests)
            busy = next_is_ours.to(unknown) | stay(unknown, presumed, names_requests)
            named_reply = names_requests.from_(unknown, next_is_ours, presumed) | stay(names_requests)
            unnamed_reply = (
                next_is_ours.to(presumed, on=ALLOW) | presumed.to(unknown) | stay(unknown, names_requests)
            )
