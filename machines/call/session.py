from statemachine import State

from .. import facts
from ..runtime.declaring import Chart, Event, never, stay, tell, when

CONNECT = Event("connect")
DISCONNECT = Event("disconnect")
CLOSE = Event("close")
SEND_BEGAN = Event("send_began")
SEND_ENDED = Event("send_ended")
SERVER_EVENT = Event("server_event")
SESSION_STARTED = Event("session_started")
# Either side has begun to talk. This is noted only with `realtime_text`.
TALK_BEGAN = Event("talk_began")
NEW_SESSION = Event("new_session")
SET_TO_ANSWER = Event("set_to_answer")
SET_NOT_TO_ANSWER = Event("set_not_to_answer")
SET_TO_TRANSCRIBE = Event("set_to_transcribe")
SET_NOT_TO_TRANSCRIBE = Event("set_not_to_transcribe")
SET_TO_SPEAK = Event("set_to_speak")
SET_TO_WRITE = Event("set_to_write")
RENEW = Event("renew")
RENEW_NOW = Event("renew_now")
POLL = Event("poll")
TEXT_TIMEOUT = Event("text_timeout")
TOOL_CALL = Event("tool_call")
SOCKET_GONE = Event("socket_gone")
BACK_ONLINE = Event("back_online")

_AT_REST = (facts.AT_REST, ~facts.AUDIO_PLAYING)
GUARDS = {
    "nothing is left to come": when(*_AT_REST, ~facts.TRANSCRIPTS_MISSING, ~facts.TRUNCATION_AWAITED),
    "only text is left to come": when(*_AT_REST),
}


class SessionChart(Chart):
    """The line to the provider.

    An SDK may reconnect by itself, and the only sign is a session that starts after other events. Some
    models take silent context only while their session is `opening`. The last three regions are the
    session's settings, as the server last gave them.

    A renewal is the move to a fresh session. The old session may finish what it is saying, but is given
    nothing new. Open tool calls become the next session's, so their results are told there.
    """

    named_guards = GUARDS

    class session(State.Parallel):
        class link(State.Compound):
            connected = State(initial=True)
            disconnected = State()
            closed = State()

            connect = disconnected.to(connected, on=tell("Connected")) | stay(connected, closed)
            disconnect = connected.to(disconnected, on=tell("Disconnected")) | stay(disconnected, closed)
            close = closed.from_(connected, disconnected, on=tell("Closed")) | stay(closed)

        class renewal(State.Compound):
            same_session = State(initial=True)
            finishing = State()
            awaiting_text = State()
            moving = State()

            renew = same_session.to(finishing, on=tell("CallsMoveOn")) | stay(
                finishing, awaiting_text, moving
            )
            renew_now = (
                same_session.to(moving, on=tell("CallsMoveOn"))
                | moving.from_(finishing, awaiting_text, on="stop_timer")
                | stay(moving)
            )
            poll = (
                moving.from_(
                    finishing, awaiting_text, cond=GUARDS["nothing is left to come"], on="stop_timer"
                )
                | finishing.to(awaiting_text, cond=GUARDS["only text is left to come"], on="start_timer")
                | stay(awaiting_text, cond=GUARDS["only text is left to come"])
                | awaiting_text.to(finishing, on="stop_timer")
                | stay(same_session, finishing, moving)
            )
            text_timeout = awaiting_text.to(moving) | never(same_session, finishing, moving)
            tool_call = stay(finishing, awaiting_text, moving, on=tell("CallsMoveOn")) | stay(same_session)
            socket_gone = moving.from_(
                finishing, awaiting_text, moving, on=["stop_timer", tell("LeftAtToolCall")]
            ) | stay(same_session)
            back_online = moving.to(same_session) | stay(same_session) | never(finishing, awaiting_text)

        class socket(State.Compound):
            not_sending = State(initial=True)
            sending = State()

            send_began = not_sending.to(sending) | stay(sending)
            send_ended = sending.to(not_sending) | stay(not_sending)

        class server(State.Compound):
            silent = State(initial=True)
            heard_from = State()

            server_event = silent.to(heard_from) | stay(heard_from)
            connect = heard_from.to(silent, cond=when("disconnected")) | stay(silent, heard_from)
            session_started = stay(heard_from, cond=when("connected"), on=tell("SessionReplaced")) | stay(
                silent, heard_from
            )

        class talk(State.Compound):
            opening = State(initial=True)
            mid_session = State()

            talk_began = opening.to(mid_session) | stay(mid_session)
            new_session = mid_session.to(opening) | stay(opening)

        class replies(State.Compound):
            answers_speech = State(initial=True)
            awaits_request = State()

            set_to_answer = awaits_request.to(answers_speech) | stay(answers_speech)
            set_not_to_answer = answers_speech.to(awaits_request) | stay(awaits_request)

        class transcripts(State.Compound):
            transcribes = State(initial=True)
            no_transcripts = State()

            set_to_transcribe = no_transcripts.to(transcribes) | stay(transcribes)
            set_not_to_transcribe = transcribes.to(no_transcripts) | stay(no_transcripts)

        class modality(State.Compound):
            modality_unknown = State(initial=True)
            speaks = State()
            writes = State()

            set_to_speak = speaks.from_(modality_unknown, writes) | stay(speaks)
            set_to_write = writes.from_(modality_unknown, speaks) | stay(writes)
