"""Beside a framework: what the host does on its own socket, which no server event shows."""

from ...machines import announcer, speakers
from ...provider import ToolEnded
from ..router import Router
from .playback import stop_audio
from .replies import owe_answer
from .speech import question_opened
from .tools import answer_echoed


def host_cut(r: Router) -> None:
    """The host has stopped its player, so what was left of the reply is unheard."""
    if r.hearing.all_heard() and r.speakers.is_in("idle"):
        return
    stop_audio(r)
    r.history.flag_replies()
    r.fire(r.announcer, announcer.CUT)


def host_answered(r: Router, call_id: str, result: str) -> None:
    """The host has sent a tool's result, to a server that does not echo it."""
    answer_echoed(r, ToolEnded(call_id, "answered", result))


def host_typed(r: Router, text: str) -> None:
    """The host has sent text that the user typed, to a server that does not echo it."""
    r.generation.end_if_played()
    r.drain()
    slot = r.history.add_typed(text)
    question_opened(r)
    owe_answer(r, slot, typed=True)
    r.stopwatch.start()
    r.fire(r.speakers, speakers.PROMPTED)
