from statemachine import State

from .chart import Chart, all_of, never, stay

NOBODY_IS_DUE = ("connected", "quiet", "idle", "settled", "no_tool", "clear")
MAY_REQUEST = all_of(*NOBODY_IS_DUE)
FREE = all_of(*NOBODY_IS_DUE, "silent", "unwanted")
MAY_CANCEL = all_of("connected", "quiet", "not idle", "no_tool")


class FloorChart(Chart):
    """Who may speak.

    Each region is one reason to keep a notification back. After every input the floor is polled,
    and when no reason is left it is offered to the queue. A reply to a tool result or typed text is
    requested first, and does not wait for playback. A debt is settled only by a reply that began, or
    resumed, after it arose and that said something. Every wait on the provider has a timer.
    An interruption with no reply under way may be our own doing, so it concedes no announcement,
    unless that is `consulting`: its reply has called a tool, and Vertex ends the turn around a call.
    """

    class floor(State.Parallel):
        class link(State.Compound):
            connected = State(initial=True)
            disconnected = State()
            closed = State()

            connect = disconnected.to(connected, on="resume_sending") | stay(connected, closed)
            disconnect = connected.to(disconnected, on="drop_connection") | stay(disconnected, closed)
            close = closed.from_(connected, disconnected, on="hang_up") | stay(closed)
            poll = (
                stay(connected, cond=FREE, on="offer_floor")
                | stay(connected, disconnected)
                | stay(closed, on="fail_waiting")
            )

        class user(State.Compound):
            quiet = State(initial=True)
            user_speaking = State()

            speech_started = quiet.to(user_speaking, on="expect_reply") | stay(user_speaking)
            speech_stopped = user_speaking.to(quiet, on="prolong_debt") | never(quiet)
            speech_lapsed = user_speaking.to(quiet, on="lapse_if_overdue") | never(quiet)

        class reply(State.Compound):
            idle = State(initial=True)
            speaking = State()
            thinking = State()
            calling = State()

            output = (
                idle.to(speaking, on=["begin_reply", "claim_reply", "watch_reply"])
                | speaking.from_(thinking, calling, on=["claim_reply", "watch_reply"])
                | stay(speaking, on="watch_reply")
            )
            think = idle.to(thinking, on=["begin_reply", "watch_reply"]) | thinking.from_(
                speaking, thinking, calling, on="watch_reply"
            )
            call = speaking.to(calling) | never(idle, thinking, calling)
            interrupted = stay(speaking, thinking, calling, on="concede") | stay(idle)
            reply_ended = idle.from_(speaking, thinking, calling, on="end_reply") | stay(idle)
            reply_lost = idle.from_(speaking, thinking, calling, on=["abandon_reply", "end_reply"]) | stay(
                idle
            )

        class debt(State.Compound):
            settled = State(initial=True)
            owed = State()
            answering = State()

            prompted = owed.from_(settled, owed, answering, on="start_debt_timer")
            prolong = stay(owed, on="start_debt_timer") | stay(settled, answering)
            output = owed.to(answering, cond=all_of("not speaking"), on="stop_debt_timer") | stay(
                settled, owed, answering
            )
            reply_empty = answering.to(owed, cond=all_of("uncancelled")) | stay(settled, owed, answering)
            reply_ended = (
                answering.to(settled)
                | stay(owed, cond=all_of("not idle"), on="start_debt_timer")
                | stay(settled, owed)
            )
            reply_lost = answering.to(settled) | stay(settled, owed)
            lapse = (
                owed.to(settled, cond=all_of("quiet", "idle"), on="drop_turn")
                | owed.to(settled, cond=all_of("quiet", "calling", "no_tool"), on="drop_turn")
                | stay(settled, owed, answering)
            )
            forgive = owed.to(settled, on="stop_debt_timer") | stay(settled) | never(answering)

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

        class request(State.Compound):
            unwanted = State(initial=True)
            wanted = State()

            want_reply = unwanted.to(wanted) | stay(wanted)
            poll = wanted.to(unwanted, cond=MAY_REQUEST, on=["request_reply", "expect_reply"]) | stay(
                unwanted, wanted
            )

        class announcement(State.Compound):
            clear = State(initial=True)
            in_flight = State()
            consulting = State()

            launch = clear.to(in_flight, on="start_flight_timer") | never(in_flight, consulting)
            land = clear.from_(in_flight, consulting, on="stop_flight_timer") | stay(clear)
            call = in_flight.to(consulting) | stay(clear, consulting)
            interrupted = stay(consulting, on="miss_announcement") | stay(clear, in_flight)
            reply_over = stay(in_flight, consulting, on="start_flight_timer") | stay(clear)
            tools_done = stay(in_flight, consulting, on="start_flight_timer") | stay(clear)
            flight_lapse = (
                stay(in_flight, consulting, cond=all_of("idle", "no_tool"), on="miss_announcement")
                | stay(in_flight, consulting)
                | never(clear)
            )

        class cancellation(State.Compound):
            uncancelled = State(initial=True)
            cancelling = State()

            urgent = uncancelled.to(cancelling, cond=MAY_CANCEL, on="cancel_reply") | stay(
                uncancelled, cancelling
            )
            reply_over = cancelling.to(uncancelled) | stay(uncancelled)
