from statemachine import State

from .. import facts
from ..runtime.declaring import Chart, Event, never, stay, tell, when

FLOOR_FREE = Event("floor_free")
POLL = Event("poll")
CALLED_OFF = Event("called_off")
BLOCKED = Event("blocked")
WAY_CLEARED = Event("way_cleared")
FLIGHT_TIMEOUT = Event("flight_timeout")
DISPATCH = Event("dispatch")
# The notification has a recording, which we play ourselves.
PLAY = Event("play")
TEXT_LEFT = Event("text_left")
FRAMES_LEFT = Event("frames_left")
USER_SPOKE = Event("user_spoke")
# A call of an earlier socket has been answered, so the next reply may be to that result.
LATE_ANSWER = Event("late_answer")
# We have cut the reply for speech, before we know whether the speech has words.
SPEECH_CUTS = Event("speech_cuts")
SPEECH_WORDED = Event("speech_worded")
SPEECH_BLANK = Event("speech_blank")
# A reply that may be the announcement begins while the user speaks.
REPLY_OVER_USER = Event("reply_over_user")
REPLY_IN_TURN = Event("reply_in_turn")
REFUSED = Event("refused")
TEXT_REFUSED = Event("text_refused")
TOOL_CALL = Event("tool_call")
# The reply that the notification drew has begun.
REPLY_BEGAN = Event("reply_began")
# That reply names no request, so it is only presumed to be the announcement.
PRESUMED_OURS = Event("presumed_ours")
NAMED_OURS = Event("named_ours")
REFUSAL_TIMEOUT = Event("refusal_timeout")
BATCH_OVER = Event("batch_over")
FINISHED = Event("finished")
# The reply has ended whole, and its audio has yet to be heard.
STILL_PLAYING = Event("still_playing")
HEARD = Event("heard")
UNHEARD = Event("unheard")
# The audio went with its socket, or a recording was stopped before any of it was heard.
AUDIO_LOST = Event("audio_lost")
ONE_CANCELLED = Event("one_cancelled")
ALL_CANCELLED = Event("all_cancelled")
CUT = Event("cut")
SAID_NOTHING = Event("said_nothing")
UNANSWERED = Event("unanswered")
INTERRUPTED = Event("interrupted")
# The server has closed the socket over something that we sent.
REJECTED = Event("rejected")
DISCONNECTED = Event("disconnected")
CLOSED = Event("closed")


class AnnouncerChart(Chart):
    """One attempt to have the model tell a notification, or a batch of them.

    It is `asked` once its frames are made, `telling` once the reply that it drew has begun, and a
    success when that reply has ended whole and been heard. Frames that have not left yet give way to the
    user, and to a cancel. A refused request is repeated without the text, which the provider kept. An
    interruption with no reply under way may be our own doing, so it is no miss, unless the reply has
    called a tool: some servers end the turn around a call. If the user begins to speak while its frames are
    on the wire, the server cancels nothing, so we cut the reply that begins over them. A cut that
    speech may not have deserved uses an attempt only once that speech is seen to have words. A reply
    that is only presumed to be ours is `confirming` once heard, until our request can no longer be refused.
    If a presumed reply says nothing, ours may still be on its way, so the attempt goes on waiting.
    The wait for the reply starts again at `way_cleared`, when something that kept the reply back is over.
    A `say` or a `generate_reply` is spent once any of it is audible, and is then never told again.
    """

    class announcer(State.Parallel):
        class attempt(State.Compound):
            none = State(initial=True)
            asked = State()
            awaiting_tool = State()
            telling = State()
            playing = State()
            confirming = State()
            unrequested = State()

            floor_free = (
                unrequested.to(asked, on="ask")
                | stay(none, playing, confirming)
                | never(asked, awaiting_tool, telling)
            )
            dispatch = none.to(asked, on=["send_text", "ask"]) | never(
                asked, awaiting_tool, telling, playing, confirming, unrequested
            )
            play = none.to(playing, on="play_recording") | never(
                asked, awaiting_tool, telling, playing, confirming, unrequested
            )
            user_spoke = (
                asked.to(none, cond=when("all_unsent"), on=["withdraw", "take_back", "yield_floor"])
                | asked.to(unrequested, cond=when("request_unsent"), on=["withdraw", "yield_floor"])
                | stay(none, asked, awaiting_tool, telling, playing, confirming, unrequested)
            )
            late_answer = (
                asked.to(none, cond=when("all_unsent"), on=["withdraw", "take_back", "yield_floor"])
                | asked.to(none, on=["miss", "yield_floor"])
                | stay(none, awaiting_tool, telling, playing, confirming, unrequested)
            )
            one_cancelled = (
                asked.to(none, cond=when("all_unsent"), on=["withdraw", "take_back", "yield_floor"])
                | stay(asked, awaiting_tool, telling, playing, confirming, unrequested)
                | never(none)
            )
            all_cancelled = (
                asked.to(none, cond=when("request_unsent"), on=["withdraw", "miss", "yield_floor"])
                | unrequested.to(none, on=["miss", "yield_floor"])
                | stay(asked, awaiting_tool, telling, playing, confirming)
                | never(none)
            )
            refused = unrequested.from_(asked, telling, playing, confirming, on="yield_floor") | never(
                none, awaiting_tool, unrequested
            )
            text_refused = none.from_(
                asked,
                telling,
                playing,
                confirming,
                unrequested,
                on=["withdraw", "miss", "yield_floor", tell("BackOff")],
            ) | never(none, awaiting_tool)
            tool_call = asked.to(awaiting_tool) | stay(
                none, awaiting_tool, telling, playing, confirming, unrequested
            )
            reply_began = (
                telling.from_(asked, awaiting_tool, on="forget_request")
                | telling.from_(playing, confirming, cond=when("refusable"))
                | stay(none, telling, playing, confirming, unrequested)
            )
            finished = (
                telling.to(confirming, cond=when("presumed"), on="yield_floor")
                | telling.to(none, on=["deliver", "yield_floor"])
                | stay(none, asked, awaiting_tool, playing, confirming, unrequested)
            )
            still_playing = telling.to(playing, on=["await_hearing", "yield_floor"]) | stay(
                none, asked, awaiting_tool, playing, confirming, unrequested
            )
            heard = (
                playing.to(confirming, cond=when("refusable"))
                | playing.to(none, on="deliver")
                | stay(none, asked, awaiting_tool, telling, confirming, unrequested)
            )
            poll = stay(telling, playing, cond=when(facts.ANNOUNCEMENT_AUDIBLE), on="spend") | stay(
                none, asked, awaiting_tool, telling, playing, confirming, unrequested
            )
            called_off = stay(asked, telling, on="spend") | stay(
                none, awaiting_tool, playing, confirming, unrequested
            )
            blocked = telling.to(none, on=["fail", "yield_floor"]) | stay(
                none, asked, awaiting_tool, playing, confirming, unrequested
            )
            way_cleared = stay(asked, awaiting_tool, telling, on="await_flight") | stay(
                none, playing, confirming, unrequested
            )
            flight_timeout = (
                none.from_(
                    asked,
                    awaiting_tool,
                    cond=when(~facts.AGENT_BUSY, ~facts.TOOL_BLOCKING, ~facts.SENDING),
                    on=["miss", "yield_floor"],
                )
                | stay(asked, awaiting_tool, telling)
                | never(none, playing, confirming, unrequested)
            )
            refusal_timeout = confirming.to(none, on="deliver") | stay(
                none, asked, awaiting_tool, telling, playing, unrequested
            )
            unheard = (
                playing.to(none, cond=when("in_doubt"), on=["doubt", "take_back"])
                | playing.to(none, on="miss")
                | stay(none, asked, awaiting_tool, telling, confirming, unrequested)
            )
            audio_lost = playing.to(none, on="take_back") | stay(
                none, asked, awaiting_tool, telling, confirming, unrequested
            )
            cut = (
                telling.to(none, cond=when("in_doubt"), on=["doubt", "take_back", "yield_floor"])
                | telling.to(none, on=["miss", "yield_floor"])
                | stay(none, asked, awaiting_tool, playing, confirming, unrequested)
            )
            said_nothing = (
                telling.to(asked, cond=when("presumed"), on="await_reply")
                | telling.to(none, on=["miss", "yield_floor", tell("BackOff")])
                | stay(none, asked, awaiting_tool, playing, confirming, unrequested)
            )
            unanswered = none.from_(asked, awaiting_tool, on=["miss", "yield_floor"]) | stay(
                none, telling, playing, confirming, unrequested
            )
            interrupted = awaiting_tool.to(none, on=["miss", "yield_floor"]) | stay(
                none, asked, telling, playing, confirming, unrequested
            )
            rejected = (
                stay(asked, cond=when("all_unsent"))
                | none.from_(asked, awaiting_tool, telling, on=["miss", "yield_floor"])
                | stay(none, playing, confirming, unrequested)
            )
            disconnected = none.from_(
                asked, awaiting_tool, telling, unrequested, on=["take_back", "yield_floor"]
            ) | stay(none, playing, confirming)
            closed = (
                none.from_(asked, awaiting_tool, telling, playing, unrequested, on=["fail", "yield_floor"])
                | confirming.to(none, on="deliver")
                | stay(none)
            )

        class claim(State.Compound):
            named = State(initial=True)
            presumed = State()
            refusable = State()

            presumed_ours = named.to(presumed) | stay(presumed, refusable)
            named_ours = refusable.to(named, on="stop_timer") | stay(named, presumed)
            refused = named.from_(presumed, refusable, on="stop_timer") | stay(named)
            said_nothing = presumed.to(named) | stay(named, refusable)
            batch_over = named.from_(presumed, refusable, on="stop_timer") | stay(named)
            finished = presumed.to(refusable, cond=when("telling"), on="start_timer") | stay(
                named, presumed, refusable
            )
            still_playing = presumed.to(refusable, cond=when("telling"), on="start_timer") | stay(
                named, presumed, refusable
            )
            refusal_timeout = refusable.to(named) | never(named, presumed)

        class frames(State.Compound):
            none_unsent = State(initial=True)
            all_unsent = State()
            request_unsent = State()

            dispatch = all_unsent.from_(none_unsent, all_unsent, request_unsent)
            floor_free = none_unsent.to(request_unsent, cond=when("unrequested")) | stay(
                none_unsent, all_unsent, request_unsent
            )
            text_left = all_unsent.to(request_unsent) | stay(none_unsent, request_unsent)
            frames_left = none_unsent.from_(all_unsent, request_unsent) | stay(none_unsent)

        class wire(State.Compound):
            uncrossed = State(initial=True)
            crossed = State()

            user_spoke = uncrossed.to(crossed, cond=when("asked", "none_unsent")) | stay(uncrossed, crossed)
            reply_over_user = crossed.to(uncrossed, on=tell("CrossedSpeech")) | stay(uncrossed)
            reply_in_turn = crossed.to(uncrossed) | stay(uncrossed)
            dispatch = crossed.to(uncrossed) | stay(uncrossed)

        class blame(State.Compound):
            certain = State(initial=True)
            in_doubt = State()

            speech_cuts = certain.to(in_doubt) | stay(in_doubt)
            speech_worded = in_doubt.to(certain, on=["charge", "forget_doubt"]) | stay(certain)
            speech_blank = in_doubt.to(certain, on="forget_doubt") | stay(certain)
