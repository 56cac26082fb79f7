"""Migrates a call log of format 1, so that it replays as the call went.

That format's writer had no rule for several events, and logged only what it read. Each change here
keeps a later rule from acting on such remains, and so from shifting the ids that the log's events name.
"""

from typing import Any

from ..conversation.core import Core
from ..conversation.delivery.interruption import Interruption
from ..conversation.delivery.tools import ToolCalls
from ..machines import announcer
from ..machines.runtime.declaring import Event
from ..providers.base import Wire

_UNREAD_THEN = (
    "session.",
    "response.mcp_call.",
    "response.audio_timestamp.",
    "input_audio_buffer.cleared",
    "conversation.item.input_audio_transcription.updated",
)

_LATER_ARGUMENTS = {"key": None, "max_attempts": None, "reply": True, "when_heard": False, "restore": False}
ID_PREFIX = "turnkeeper_"


class _CallsThatOutliveSockets(ToolCalls):
    """Then, a call went on blocking after a drop, and no result became a notification."""

    def leave_socket(self) -> None: ...
    def tell_all(self, event: Event) -> None: ...


class _SpeechThatCutsNothing(Interruption):
    """Then, an announcement that began over the user was left to finish."""

    def has_lasted(self) -> bool:
        return False


def prepare(core: Core) -> None:
    core.router.interruption = _SpeechThatCutsNothing(core.context)
    core.context.id_prefix = ID_PREFIX
    core.router.tools = core.delivery.tools = _CallsThatOutliveSockets(core.context)


def migrate(entry: Wire, core: Core) -> Wire:
    core.router.announcer.fire(announcer.FRAMES_LEFT)  # then, none gave way to the user
    core.router.replays.user_spoke()  # and every item with a new id was a new message
    return _LATER_ARGUMENTS | entry | ({"event": _migrate_event(entry["event"])} if "event" in entry else {})


def after_input(core: Core) -> None:
    """Then, a notification was delivered when its reply ended, though the server was still playing it."""
    if core.router.announcer.is_in("playing"):
        core.router.announcer.fire(announcer.HEARD)
        core.settle()


def _migrate_event(event: Any) -> Any:
    if not isinstance(event, dict):
        return event
    kind, item, response = event.get("type"), event.get("item"), event.get("response")
    if isinstance(kind, str) and kind.startswith(_UNREAD_THEN):
        return {"type": "unread"}
    if isinstance(content := event.get("serverContent"), dict):  # a turn waited for its `turnComplete`
        return {**event, "serverContent": {**content, "generationComplete": None}}
    if kind == "output_audio_buffer.cleared":
        return {"type": "output_audio_buffer.stopped"}
    if kind == "error" and isinstance(error := event.get("error"), dict):
        return (
            event if error.get("code") == "conversation_already_has_active_response" else {"type": "unread"}
        )
    if isinstance(item, dict) and _is_echo_or_server_call(item):
        return {**event, "item": {"id": item.get("id")}}
    if isinstance(response, dict) and response.get("status") == "failed":  # it was not asked for again
        return {**event, "response": {**response, "status": "incomplete"}}
    return event


def _is_echo_or_server_call(item: Wire) -> bool:
    return item.get("type") in ("function_call_output", "mcp_call") or str(item.get("id")).startswith(
        ID_PREFIX
    )
