from statemachine import State

from .runtime.declaring import Chart, Event, all_of, never, stay, then

POLL = Event("poll")
CONNECT = Event("connect")
DISCONNECT = Event("disconnect")
CLOSE = Event("close")
SOCKET_GONE = Event("socket_gone")
SEND_BEGAN = Event("send_began")
SEND_ENDED = Event("send_ended")
HOLD = Event("hold")
RELEASE = Event("release")
PROVIDER_SPEECH = Event("provider_speech")
PROVIDER_QUIET = Event("provider_quiet")
APPLICATION_SPEECH = Event("application_speech")
APPLICATION_QUIET = Event("application_quiet")
USER_TEXT = Event("user_text")
MORE_QUESTION = Event("more_question")  # text that prolongs a question with no speech signals
SPEECH_DISCARDED = Event("speech_discarded")
SPEECH_TIMEOUT = Event("speech_timeout")
OUTPUT = Event("output")
THOUGHT = Event("thought")
BUSY = Event("busy")  # output that is no part of what the model says
TOOL_CALL = Event("tool_call")  # only where a reply goes on after its call is answered
INTERRUPTED = Event("interrupted")
REPLY_ENDED = Event("reply_ended")
REPLY_EMPTY = Event("reply_empty")
REPLY_LOST = Event("reply_lost")
REPLY_OVER = Event("reply_over")
STALL_TIMEOUT = Event("stall_timeout")
PROMPTED = Event("prompted")
PROLONG = Event("prolong")
DUE_TIMEOUT = Event("due_timeout")
CHECK_OVERDUE = Event("check_overdue")
TOOLS_BLOCK = Event("tools_block")
TOOLS_DONE = Event("tools_done")
PLAYBACK_STARTED = Event("playback_started")
PLAYBACK_STOPPED = Event("playback_stopped")
ANNOUNCED = Event("announced")
ANNOUNCEMENT_OVER = Event("announcement_over")
FLIGHT_TIMEOUT = Event("flight_timeout")
WANT_REPLY = Event("want_reply")
UNWANT_REPLY = Event("unwant_reply")
REFUSED = Event("refused")
URGENT = Event("urgent")
STOP = Event("stop")  # the application interrupts
HANG_UP = Event("hang_up")
STAY_ON = Event("stay_on")
MOVED_HANGING_UP = Event("moved_hanging_up")  # through a snapshot
MOVED_MID_GOODBYE = Event("moved_mid_goodbye")  # likewise, with a notification in flight

_LOSE_REPLY = ["abandon_reply", "end_reply", then(REPLY_OVER)]
_NOBODY_IS_DUE = ("connected", "quiet", "idle", "settled", "no_tool", "clear")
_MAY_CANCEL = ("connected", "released", "quiet", "no_tool", "staying")
GUARDS = {
    "the floor is free": all_of(
        *_NOBODY_IS_DUE, "released", "silent", "unwanted", "not_sending", "not hanging_up"
    ),
    "a reply may be requested": all_of(*_NOBODY_IS_DUE),
    "a reply may be cancelled": all_of(*_MAY_CANCEL, "not idle"),
    "audio may be cut": all_of(*_MAY_CANCEL, "playing"),
    "all has been heard": all_of("idle", "settled", "no_tool", "clear", "silent", "unwanted"),
}
"""The central rules. The pictures give them by name, and spell them out in a table of their own."""


class FloorChart(Chart):
    """Who may speak.

    Each region is one reason to keep a notification back. After every input the floor is polled, and
    when no reason is left it is offered. A reply to a tool result or typed text is requested first,
    and waits for neither playback nor a hold. A reply that is due is settled only by one that began,
    or resumed, after that and said something. Every wait on the provider has a timer. A request that
    is refused twice with no reply in between is left to time out, rather than repeated for ever.
    """

    named_guards = GUARDS

    class floor(State.Parallel):
        class link(State.Compound):
            connected = State(initial=True)
            disconnected = State()
            closed = State()

            connect = disconnected.to(connected, on="resume_sending") | stay(connected, closed)
            disconnect = connected.to(disconnected, on=["leave_socket", then(SOCKET_GONE)]) | stay(
                disconnected, closed
            )
            close = closed.from_(connected, disconnected, on=["end_call", then(SOCKET_GONE)]) | stay(closed)
            poll = (
                stay(connected, cond=GUARDS["the floor is free"], on="offer_floor")
                | stay(connected, disconnected)
                | stay(closed, on="fail_waiting")
            )

        class socket(State.Compound):
            not_sending = State(initial=True)
            sending = State()

            send_began = not_sending.to(sending) | stay(sending)
            send_ended = sending.to(not_sending) | stay(not_sending)
            socket_gone = sending.to(not_sending) | stay(not_sending)

        class gate(State.Compound):
            released = State(initial=True)
            held = State()

            hold = released.to(held) | stay(held)
            release = held.to(released) | stay(released)

        class user(State.Compound):
            quiet = State(initial=True)
            provider_hears = State()
            application_hears = State()
            both_hear = State()

            provider_speech = (
                quiet.to(provider_hears, on=["watch_speech", then(PROMPTED)])
                | application_hears.to(both_hear, on="watch_speech")
                | stay(provider_hears, both_hear, on="watch_speech")
            )
            application_speech = (
                quiet.to(application_hears, on=["watch_speech", then(PROMPTED)])
                | provider_hears.to(both_hear, on="watch_speech")
                | stay(application_hears, both_hear, on="watch_speech")
            )
            provider_quiet = (
                provider_hears.to(quiet, on="unwatch_speech")
                | both_hear.to(application_hears)
                | stay(quiet, application_hears)
            )
            application_quiet = (
                application_hears.to(quiet, on=["unwatch_speech", then(PROLONG)])
                | both_hear.to(provider_hears)
                | stay(quiet, provider_hears)
            )
            user_text = stay(provider_hears, application_hears, both_hear, on="watch_speech") | stay(quiet)
            more_question = stay(application_hears, on="watch_speech") | stay(
                quiet, provider_hears, both_hear
            )
            speech_discarded = (
                provider_hears.to(quiet, on=["unwatch_speech", then(PROLONG)])
                | both_hear.to(application_hears)
                | stay(quiet, application_hears)
            )
            speech_timeout = (
                quiet.from_(provider_hears, both_hear, on=["end_provider_speech", then(CHECK_OVERDUE)])
                | application_hears.to(quiet, on=["end_application_speech", then(CHECK_OVERDUE)])
                | never(quiet)
            )
            socket_gone = (
                provider_hears.to(quiet, on="unwatch_speech")
                | both_hear.to(application_hears)
                | stay(quiet, application_hears)
            )

        class reply(State.Compound):
            idle = State(initial=True)
            speaking = State()
            thinking = State()
            awaiting_tool = State()

            output = (
                idle.to(speaking, on=["begin_reply", "begin_speaking", "watch_reply"])
                | speaking.from_(thinking, awaiting_tool, on=["begin_speaking", "watch_reply"])
                | stay(speaking, on="put_off_stall")
            )
            thought = idle.to(thinking, on=["begin_reply", "watch_reply"]) | thinking.from_(
                speaking, thinking, awaiting_tool, on="watch_reply"
            )
            tool_call = idle.to(awaiting_tool, on=["begin_reply", "watch_reply"]) | awaiting_tool.from_(
                speaking, thinking, awaiting_tool, on="watch_reply"
            )
            busy = idle.to(thinking, on=["begin_reply", "watch_reply"]) | stay(
                speaking, thinking, awaiting_tool, on="watch_reply"
            )
            interrupted = stay(speaking, thinking, awaiting_tool, on="cut_reply") | stay(idle)
            stall_timeout = idle.from_(
                speaking, thinking, awaiting_tool, on=[*_LOSE_REPLY, then(CHECK_OVERDUE)]
            ) | never(idle)
            reply_ended = idle.from_(
                speaking, thinking, awaiting_tool, on=["end_reply", then(REPLY_OVER)]
            ) | stay(idle)
            reply_lost = awaiting_tool.to(idle, on=_LOSE_REPLY) | never(idle, speaking, thinking)
            socket_gone = idle.from_(speaking, thinking, awaiting_tool, on=_LOSE_REPLY) | stay(idle)

        class reply_due(State.Compound):
            settled = State(initial=True)
            due = State()
            overdue = State()
            answering = State()

            prompted = due.from_(settled, due, overdue, answering, on="start_due_timer")
            provider_quiet = due.from_(settled, due, overdue, answering, on="start_due_timer")
            prolong = due.from_(due, overdue, on="start_due_timer") | stay(settled, answering)
            more_question = due.from_(due, overdue, on="start_due_timer") | stay(settled, answering)
            output = answering.from_(due, overdue, cond=all_of("not speaking"), on="stop_due_timer") | stay(
                settled, due, overdue, answering
            )
            tool_call = answering.from_(
                due, overdue, cond=all_of("not speaking"), on="stop_due_timer"
            ) | stay(settled, due, overdue, answering)
            reply_empty = answering.to(due, cond=all_of("uncancelled")) | stay(
                settled, due, overdue, answering
            )
            reply_ended = (
                answering.to(settled)
                | due.from_(due, overdue, cond=all_of("not idle"), on="start_due_timer")
                | stay(settled, due, overdue)
            )
            stall_timeout = answering.to(settled) | stay(settled, due, overdue)
            due_timeout = (
                due.to(settled, cond=all_of("quiet", "idle"), on="drop_turn")
                | due.to(
                    settled,
                    cond=all_of("quiet", "awaiting_tool", "no_tool"),
                    on=["drop_turn", then(REPLY_LOST)],
                )
                | due.to(overdue)
                | never(settled, overdue, answering)
            )
            check_overdue = (
                overdue.to(settled, cond=all_of("quiet", "idle"), on="drop_turn")
                | overdue.to(
                    settled,
                    cond=all_of("quiet", "awaiting_tool", "no_tool"),
                    on=["drop_turn", then(REPLY_LOST)],
                )
                | stay(settled, due, overdue, answering)
            )
            urgent = answering.from_(
                due, overdue, cond=all_of(*_MAY_CANCEL, "thinking", "uncancelled"), on="stop_due_timer"
            ) | stay(settled, due, overdue, answering)
            stop = answering.from_(due, overdue, cond=all_of("thinking"), on="stop_due_timer") | stay(
                settled, due, overdue, answering
            )
            socket_gone = settled.from_(due, overdue, answering, on="stop_due_timer") | stay(settled)

        class question(State.Compound):
            not_cut_off = State(initial=True)
            cut_off = State()

            socket_gone = (
                not_cut_off.to(cut_off, cond=all_of("not settled"))
                | not_cut_off.to(cut_off, cond=all_of("wanted"))
                | stay(not_cut_off, cut_off)
            )
            connect = cut_off.to(not_cut_off) | stay(not_cut_off)

        class tools(State.Compound):
            no_tool = State(initial=True)
            tool_open = State()

            tools_block = no_tool.to(tool_open) | stay(tool_open)
            tools_done = tool_open.to(no_tool) | stay(no_tool)

        class playback(State.Compound):
            silent = State(initial=True)
            playing = State()

            playback_started = silent.to(playing) | stay(playing)
            playback_stopped = playing.to(silent) | stay(silent)

        class flight(State.Compound):
            clear = State(initial=True)
            in_flight = State()

            announced = clear.to(in_flight, on="start_flight_timer") | never(in_flight)
            announcement_over = in_flight.to(clear, on="stop_flight_timer") | stay(clear)
            reply_over = stay(in_flight, on="start_flight_timer") | stay(clear)
            tools_done = stay(in_flight, on="start_flight_timer") | stay(clear)
            send_ended = stay(in_flight, on="start_flight_timer") | stay(clear)
            flight_timeout = (
                stay(in_flight, cond=all_of("idle", "no_tool", "not_sending"), on="give_up_waiting")
                | stay(in_flight)
                | never(clear)
            )

        class request(State.Compound):
            unwanted = State(initial=True)
            wanted = State()

            want_reply = unwanted.to(wanted) | stay(wanted)
            unwant_reply = wanted.to(unwanted) | stay(unwanted)
            poll = wanted.to(
                unwanted, cond=GUARDS["a reply may be requested"], on=["request_reply", then(PROMPTED)]
            ) | stay(unwanted, wanted)

        class refusal(State.Compound):
            unrefused = State(initial=True)
            refused_once = State()

            refused = unrefused.to(refused_once, on="allow_repeat") | stay(refused_once)
            output = refused_once.to(unrefused, cond=all_of("idle")) | stay(unrefused, refused_once)
            socket_gone = refused_once.to(unrefused) | stay(unrefused)

        class cancellation(State.Compound):
            uncancelled = State(initial=True)
            cancelling = State()

            urgent = (
                uncancelled.to(
                    cancelling, cond=GUARDS["a reply may be cancelled"], on=["cancel_reply", "cut_audio"]
                )
                | stay(uncancelled, cancelling, cond=GUARDS["audio may be cut"], on="cut_audio")
                | stay(uncancelled, cancelling)
            )
            stop = uncancelled.to(cancelling, cond=all_of("not idle"), on="cancel_reply") | stay(
                uncancelled, cancelling
            )
            reply_over = cancelling.to(uncancelled) | stay(uncancelled)

        class goodbye(State.Compound):
            staying = State(initial=True)
            hanging_up = State()
            moved = State()
            retelling = State()

            hang_up = staying.to(hanging_up) | stay(hanging_up, moved, retelling)
            moved_hanging_up = staying.to(moved) | never(hanging_up, moved, retelling)
            moved_mid_goodbye = staying.to(retelling) | never(hanging_up, moved, retelling)
            connect = moved.to(hanging_up) | stay(staying, hanging_up, retelling)
            stay_on = staying.from_(hanging_up, moved, retelling) | stay(staying)
            poll = (
                hanging_up.to(staying, cond=GUARDS["all has been heard"], on="close_now")
                | retelling.to(hanging_up, cond=GUARDS["the floor is free"], on="poll_again")
                | stay(staying, hanging_up, moved, retelling)
            )
