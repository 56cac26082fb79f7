"""Beside a framework: what the host does on its own socket, which no server event shows."""

from ...machines.call import announcer, speakers
from ...machines.items import tool_call
from ...provider import ToolEnded
from ..router import Router
from .playback import stop_audio
from .replies import owe_answer
from .sessions import carry_on, start_afresh
from .speech import question_opened
from .tools import answer_echoed


def host_connected(r: Router, resumed: bool, asks: bool) -> None:
    """The host has a new socket. If the history that it sent `asks` for a reply, that reply goes first."""
    if resumed:
        carry_on(r, resumed=True, keeps_calls=True)
    else:
        start_afresh(r)
    r.drain()
    if asks:
        r.fire(r.speakers, speakers.PROMPTED)


def host_awaits(r: Router, call_id: str) -> None:
    """A person must approve this call. That may take long, so the call keeps no notification back."""
    if call := r.tools.open.get(call_id):
        r.fire(call, tool_call.UNBLOCK)


def host_result(r: Router, call_id: str, result: str, reply: bool) -> None:
    """The host has sent a tool's result. A streaming tool sends several, and each may draw a `reply`."""
    call = r.tools.find(call_id)
    if not (call and call.note):
        return
    if call_id in r.tools.open and reply:
        host_answered(r, call_id, result)
        return
    r.tools.echoed(call_id)
    r.drain()
    call.add_output(result)
    if reply:
        owe_answer(r, call.note)
        r.fire(r.speakers, speakers.PROMPTED)


def host_cut(r: Router) -> None:
    """The host has stopped its player, so what was left of the reply is unheard."""
    if not r.audio_unheard and not r.agent_busy:
        return
    stop_audio(r)
    r.history.flag_replies()
    r.fire(r.announcer, announcer.CUT)


def host_answered(r: Router, call_id: str, result: str) -> None:
    """The host has sent a tool's result, to a server that does not echo it."""
    answer_echoed(r, ToolEnded(call_id, "answered", result))


def host_typed(r: Router, text: str) -> None:
    """The host has sent text that the user typed, to a server that does not echo it."""
    r.reply_progress.end_if_played()
    r.drain()
    slot = r.history.add_typed(text)
    question_opened(r)
    owe_answer(r, slot, typed=True)
    r.stopwatch.start()
    r.fire(r.speakers, speakers.PROMPTED)
