"""A tool call, from the model's asking until its result has reached the model."""

from ...machines.call import announcer, floor, interruption, owed_answer, reply_progress, session, speakers
from ...machines.items import tool_call
from ...provider import Refused, ServerToolStarted, ToolCalled, ToolEnded
from ...text.json_text import as_text
from ..delivery.tools import ToolCallMachine
from ..history.notes import ToolNote
from ..router import Router
from .replies import close_question, next_message_after_cut, owe_answer
from .requests import prompted, typed_refused
from .table import on_report, on_signal


@on_signal(ToolCalled)
def tool_called(r: Router, signal: ToolCalled) -> None:
    """The model has called a tool. Unless that repeats a known call, the application is asked to run it."""
    if not r.requested_reply.takes_output(signal.reply):
        return
    call = r.tools.add(signal.call_id, signal.name, signal.arguments, signal.reply)
    r.drain()
    if not call:
        return
    reply = None if r.traits.remembers else signal.reply
    extra_content = None if signal.extra_content is None else as_text(signal.extra_content)
    note = ToolNote(call.call_id, signal.name, call.arguments, reply=reply, extra_content=extra_content)
    r.history.note_call(note)
    call.keep_note(note, r.reply_progress.audio_so_far)
    # From now on it is the result that is owed, and whatever the reply did not know of.
    if not r.reply_wanted and not r.requester.has_unseen():
        close_question(r, owed_answer.ANSWERED)
    else:
        r.debts.forget(keep_unasked=True)
    if r.stateless:
        r.history.answer_began()
        r.fire(r.reply_progress, reply_progress.TOOL_CALL)
    r.fire(r.interruption, interruption.TOOL_CALL)
    r.fire(r.session, session.TOOL_CALL)
    if r.traits.marks_turns and r.traits.spans_tools:
        reply_awaits_result(r, call)
    elif r.traits.marks_turns:
        r.fire(r.speakers, speakers.OUTPUT)


def reply_awaits_result(r: Router, call: ToolCallMachine) -> None:
    """On this provider a reply goes on once its call is answered, so it stays open meanwhile."""
    # A blocking call does not yet tell a notification: the model may end the turn, and speak once answered.
    if not call.is_blocking():
        r.fire(r.speakers, speakers.OUTPUT)
    if not r.traits.requests:
        r.tools.tell_answered(tool_call.REPLY_BEGAN)
    r.placement.tool_called()
    r.reply_progress.goes_on()
    r.fire(r.speakers, speakers.TOOL_CALL)
    if not r.traits.requests:
        r.fire(r.announcer, announcer.TOOL_CALL)


@on_signal(ServerToolStarted)
def server_tool_started(r: Router, signal: ServerToolStarted) -> None:
    """The server is running a tool itself, which keeps notifications back like any blocking call."""
    if r.requested_reply.takes_output(signal.reply):
        r.tools.server_call_started(signal.call_id, signal.reply)


@on_report("ToolsChanged")
def tools_changed(r: Router) -> None:
    """A call has begun or ceased to block. The floor is taken for as long as any call does."""
    r.placement.follow_tools(blocking=bool(r.tools.blocking))
    if not r.tool_blocking:
        r.fire(r.announcer, announcer.WAY_CLEARED)


@on_report("ToolAnswered")
def tool_answered(r: Router, call: ToolCallMachine, result: object, reply: bool) -> None:
    """The application has answered a call, so the result is sent, and a `reply` to it may be wanted."""
    if reply:
        if not r.traits.requests and not call.is_on_its_socket():
            r.fire(r.announcer, announcer.LATE_ANSWER)
        r.reply_progress.end_if_played()
        r.drain()
    if r.traits.marks_turns and r.traits.spans_tools and r.hearing.is_stopped():
        next_message_after_cut(r)
    # No other session knows the call.
    if not (r.renewing or call.is_forgotten()):
        r.delivery.put_answer(call, result, reply)
    if r.traits.batches_results:
        if reply:
            r.tools.batch(call)
        resume_if_all_answered(r)
    if reply:
        owe_answer(r, call.note)
        prompted(r, call.call_id)


def resume_if_all_answered(r: Router) -> None:
    """A provider that batches results needs one request, once all the calls of a reply are answered."""
    # A session that is being renewed is given no more results.
    if r.tools.take_batches() and not r.renewing:
        r.outbox.resume_tools()


@on_signal(ToolEnded, ("how", "cancelled"))
def tool_cancelled(r: Router, signal: ToolEnded) -> None:
    """The server no longer wants this call's result, so an answer that has not left is withdrawn."""
    r.delivery.tool_cancelled(signal.call_id)


@on_signal(ToolEnded, ("how", "answered"))
def answer_echoed(r: Router, signal: ToolEnded) -> None:
    """The server has a result for this call, from us or from other code. Any later reply has seen it."""
    r.requester.echoed(signal.call_id)
    call = r.tools.open.get(signal.call_id)
    r.tools.echoed(signal.call_id)
    r.drain()
    if call and call.note and signal.result is not None:
        answered_elsewhere(r, call, signal.result)


def answered_elsewhere(r: Router, call: ToolCallMachine, result: str) -> None:
    """Other code has answered a call, and will ask for its reply. Nothing takes the floor before that."""
    call.add_output(result)
    if call.is_forgotten():
        r.delivery.tell_instead(call, result)
        return
    if r.traits.spans_tools and r.hearing.is_stopped():
        next_message_after_cut(r)
    if r.traits.requests:
        r.debts.add(call.note, r.history.last_id)
        r.requester.other_cause()
        r.fire(r.owed_answer, owed_answer.OTHERS_ASKED)
    else:
        owe_answer(r, call.note)
    r.stopwatch.start()
    r.fire(r.speakers, speakers.PROMPTED)


@on_signal(ToolEnded, ("how", "ran"))
def server_tool_ended(r: Router, signal: ToolEnded) -> None:
    """The server has run its own tool, and is expected to speak of the result."""
    was_running = r.tools.server_call_ended(signal.call_id)
    r.drain()
    if was_running:
        r.fire(r.speakers, speakers.PROMPTED)
    if r.traits.batches_results:
        resume_if_all_answered(r)


@on_signal(Refused, ("why", "invalid"))
def content_refused(r: Router, signal: Refused) -> None:
    """The server would not take one of our frames: a notification's text, typed text or a tool's result."""
    r.connection.frame_refused(signal.cause or signal.why)
    r.announcer.text_refused(signal.command)
    r.drain()
    if (message_id := r.outbox.typed_as(signal.command)) is not None:
        typed_refused(r, message_id)
    elif signal.command:
        r.tools.refused(signal.command)


@on_signal(Refused, ("why", "unknown_call"))
def answer_refused(r: Router, signal: Refused) -> None:
    """The server knows no call for a result of ours, as after a reconnect that nobody reported."""
    r.tools.refused(signal.command if r.outbox.made(signal.command) else None)


@on_report("ResultLost")
def result_lost(r: Router, call: ToolCallMachine, text: str) -> None:
    """A result cannot reach the model as its call's answer, so it is told as a notification."""
    r.requester.echoed(call.call_id)
    r.debts.drop(call.note)
    r.delivery.tell_instead(call, text)
    # A call that is hanging up still tells this result.
    r.fire(r.floor, floor.GOODBYE_PUT_OFF)


@on_report("CallIdReused")
def call_id_reused(r: Router, call_id: str) -> None:
    """A new call has an earlier call's id. Its result must not be taken for a duplicate."""
    r.delivery.forget_id(call_id)


@on_report("CallsMoveOn")
def calls_move_on(r: Router) -> None:
    """The session is being renewed, so the results of its open calls are for the next one."""
    r.briefing.keep_from_this_session()
    r.tools.move_on()
