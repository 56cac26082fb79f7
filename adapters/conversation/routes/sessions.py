"""The line to the provider: a socket goes, another comes, and at last the call closes."""

from math import inf

from ...machines.call import (
    announcer,
    floor,
    interruption,
    owed_answer,
    playback,
    reply_progress,
    session,
    speakers,
    user_turn,
)
from ...machines.items import tool_call
from ...provider import Configured, Fatal, HungUp, Resumable, SendFrame, SessionEnding, SessionStarted, Usage
from ..router import Router
from . import holding
from .replies import close_question, end_messages, response_ended
from .requests import owe_answer_to_typed
from .table import on_report, on_signal

# What the server says of its session.


@on_signal(SessionStarted)
def session_started(r: Router, _: SessionStarted) -> None:
    """A session has begun. After other events on the same connection, it has replaced the last one."""
    r.fire(r.session, session.SESSION_STARTED)


@on_signal(Configured)
def configured(r: Router, signal: Configured) -> None:
    """The session's settings say how to time its audio, and what its server does by itself."""
    if signal.output_format:
        r.hearing.format_known(signal.output_format)
    if signal.input_format:
        r.translator.takes_audio_as(signal.input_format)
    r.session.configure(signal)
    if signal.barge_in is not None:
        r.hearing.allow_barge_in(signal.barge_in)


@on_signal(SessionEnding)
def session_ending(r: Router, signal: SessionEnding) -> None:
    """The server will soon close the socket, so `stay_attached` looks for a quiet moment to move."""
    r.connection.session_ending(signal.seconds)


@on_signal(Resumable, remembers=True)
def resumable(r: Router, signal: Resumable) -> None:
    """A handle has come. We note how much of the call it covers, to give a resumed session the rest."""
    r.connection.handle_came(signal.handle)
    r.handover.handle_came()


@on_signal(Fatal)
def fatal(r: Router, signal: Fatal) -> None:
    """No other session would do better, so `stay_attached` gives up."""
    r.connection.fatal(signal.cause)


@on_signal(SendFrame)
def send_frame(r: Router, signal: SendFrame) -> None:
    """The provider answers something by itself, such as a ping. That is for this socket alone."""
    if r.connected:
        r.outbox.put_frames([signal.data])


@on_signal(Usage)
def usage(r: Router, signal: Usage) -> None:
    """The provider has billed something, which adds to the call's total."""
    r.translator.add_usage(signal)


# A socket goes.


def send_ended(r: Router) -> None:
    """A frame has left. A send may be slow, so the wait for an announcement's reply starts again."""
    r.fire(r.session, session.SEND_ENDED)
    r.fire(r.announcer, announcer.WAY_CLEARED)


def disconnect(r: Router, unsent: int = 0) -> None:
    """The socket is lost. A reply that had all come ends whole first, and `unsent` frames are kept."""
    r.fire(r.session, session.SOCKET_GONE)
    if r.reply_progress.is_whole():
        r.fire(r.reply_progress, reply_progress.SOCKET_GONE)
    if unsent:
        r.outbox.take_back(unsent)
    r.fire(r.session, session.DISCONNECT)


def rejected(r: Router) -> None:
    """The server closed the socket over something that we sent. That costs an attempt, or it would loop."""
    if r.reply_progress.is_whole():
        r.fire(r.reply_progress, reply_progress.SOCKET_GONE)
    r.fire(r.announcer, announcer.REJECTED)
    r.fire(r.session, session.DISCONNECT)


@on_report("LeftAtToolCall")
def left_at_tool_call(r: Router) -> None:
    """A renewal is leaving its session. A reply that only awaits a tool there has said all that it will."""
    if r.agent_awaits_tool:
        response_ended(r, "completed", False)


@on_report("Disconnected")
def disconnected(r: Router) -> None:
    """We are offline. A notification in flight goes back into the queue, and uses no attempt."""
    holding.decide_at_drop(r)
    plays_on = r.announcer.is_confirming() or (r.announcement_playing and r.gives_audio)
    if r.announcer.batch and not plays_on:
        r.fire(r.floor, floor.GOODBYE_PUT_OFF)
    r.fire(r.announcer, announcer.DISCONNECTED)
    leave_socket(r)


def leave_socket(r: Router) -> None:
    """Ends all that only the old socket could have finished. Audio that we hold plays on."""
    r.fire(r.session, session.SEND_ENDED)
    r.requester.socket_gone()
    r.requested_reply.socket_gone()
    r.outbox.leave_socket()
    r.tools.leave_socket()
    r.drain()
    r.history.flag_last_reply()
    # Before the server's audio is cut below, which would cost a notification in it an attempt.
    r.fire(r.playback, playback.SOCKET_GONE)
    r.hearing.leave_socket(r.history.under_way())
    r.drain()
    end_messages(r)
    r.hearing.stop_waiting()
    r.drain()
    r.placement.disconnected()
    r.drain()
    if not r.traits.answers_speech:
        r.fire(r.announcer, announcer.SPEECH_BLANK)
    # Text with no id goes to the earliest open utterance, so none may stay open.
    if not r.traits.remembers:
        r.history.no_more_text()
        r.drain()
    r.replays.socket_gone()
    r.fire(r.interruption, interruption.SPEECH_ENDED)
    r.fire(r.speakers, speakers.SOCKET_GONE)
    r.fire(r.owed_answer, owed_answer.PUT_OFF)


# Another comes.


def between_sockets(r: Router) -> None:
    """Before a new socket, the old one is left once more, for whatever came in after the drop."""
    disconnect(r)
    leave_socket(r)


def restore(r: Router) -> None:
    """The new session knows nothing, so it is given the call so far."""
    between_sockets(r)
    r.fire(r.session, session.NEW_SESSION)
    r.handover.restore()
    r.drain()
    r.requester.restored()
    if r.traits.requests:
        r.fire(r.floor, floor.UNWANT_REPLY)
    want_reply_to_unsent_text(r)


def want_reply_to_unsent_text(r: Router) -> None:
    """Text typed between two sessions leaves now. Its reply is wanted, unless `interrupt()` came since."""
    if items := r.outbox.typed_items():
        for latest in r.outbox.typed():
            owe_answer_to_typed(r, latest)
        r.requester.prompt(*items)
        r.drain()
        if latest <= r.owed_answer.interrupted_through:
            close_question(r, owed_answer.INTERRUPTED if r.traits.requests else owed_answer.INTERRUPTED_EARLY)


def carry_on(r: Router, resumed: bool, keeps_calls: bool = False) -> None:
    """`stay_attached` has a new socket. Its session is given what it lacks of the call."""
    if resumed:
        between_sockets(r)
        r.handover.resume(keeps_calls=keeps_calls)
        r.drain()
    else:
        restore(r)
    r.fire(r.session, session.CONNECT)


def start_afresh(r: Router) -> None:
    """The server keeps rejecting the history, so this session is given only the contexts."""
    between_sockets(r)
    r.fire(r.session, session.NEW_SESSION)
    r.handover.brief()
    # This session will never see the question.
    close_question(r, owed_answer.ANSWERED)
    if r.traits.remembers:
        r.debts.forget()
    r.requester.restored()
    want_reply_to_unsent_text(r)
    r.fire(r.session, session.CONNECT)


@on_report("SessionReplaced")
def session_replaced(r: Router) -> None:
    """An SDK has reconnected by itself, which is a drop and a connection in one."""
    disconnect(r)
    connect(r)


def connect(r: Router) -> None:
    """`set_connected(True)`. A server that the application connects is asked only about what is unsent."""
    if r.traits.remembers and r.answer_postponed and not r.connected:
        if r.outbox.asks() or r.reply_wanted:
            r.fire(r.owed_answer, owed_answer.REQUESTED)
        else:
            r.fire(r.owed_answer, owed_answer.ANSWERED)
            r.debts.forget()
            # The old socket took the text, so no echo will come.
            if r.requester and r.requester.awaits_echo():
                r.requester.restored()
    r.fire(r.session, session.CONNECT)


@on_report("Connected")
def connected(r: Router) -> None:
    """We are online again. Waits that rested start anew, and a frame that was kept may draw a reply."""
    r.translator.provider.connected()
    r.fire(r.session, session.BACK_ONLINE)
    r.fire(r.floor, floor.CONNECT)
    r.tools.tell_all(tool_call.CONNECTED)
    if r.outbox.draws_reply():
        r.fire(r.speakers, speakers.PROMPTED)


# The call closes.


@on_signal(HungUp)
def hung_up(r: Router, _: HungUp) -> None:
    """The server has ended the call for good, so there is nothing more to send it or to wait for."""
    r.translator.stop_reading()
    close(r)


def close_when_heard(r: Router) -> None:
    """`close(when_heard=True)`. A goodbye that only waits for the next session is still told there."""
    r.fire(r.floor, floor.HANG_UP)
    if r.announcer.backlog.waiting and not r.announcer.batch and (r.renewing or not r.connected):
        r.fire(r.floor, floor.GOODBYE_PUT_OFF)


@on_report("Close")
def close(r: Router) -> None:
    """The call is over. A reply that has all come ends whole first; any audio still unheard is cut."""
    # Keys that were still being entered are stored, and `leaving` keeps them from drawing a reply.
    r.fire(r.floor, floor.LEAVE, inf)
    if r.keys_pending:
        r.fire(r.user_turn, user_turn.ENTRY_OVER)
    r.fire(r.floor, floor.CLOSED)
    if not r.traits.marks_turns and r.reply_progress.is_whole():
        r.placement.end_open_reply()
        r.drain()
    r.reply_progress.end_if_played()
    r.drain()
    r.hearing.interrupt(r.history.under_way())
    r.drain()
    r.hearing.stop_waiting()
    r.drain()
    was_online = r.connected
    r.fire(r.session, session.CLOSE)
    if was_online:
        r.outbox.put_frames(r.translator.close_session())
    elif not r.translator.awaits_last_usage:
        r.translator.stop_reading()


@on_report("Closed")
def closed(r: Router) -> None:
    """No more text will come, so every message is committed as it stands."""
    r.outbox.forget_parked()
    r.fire(r.announcer, announcer.CLOSED)
    r.tools.tell_answered(tool_call.CLOSED)
    r.drain()
    leave_socket(r)
    r.history.seal_all()
    r.drain()
    end_call(r)


def end_call(r: Router) -> None:
    """A closed call keeps no notification and no timer, not even one that a later input makes."""
    r.announcer.fail_waiting()
    r.fillers.fail_waiting()
    r.timers.clear()
