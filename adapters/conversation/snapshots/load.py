"""Brings a new conversation to where a snapshot stands, through the events of its charts."""

import copy
import json
from dataclasses import dataclass
from math import inf
from typing import Any

from ... import stored
from ...events import Usage
from ...machines.call import floor, owed_answer
from ...machines.items import notification, tool_call
from ...text.json_text import valid_arguments
from ..delivery.notification import Notice
from ..history.chat import from_chat
from ..history.notes import Note, Placed, ToldNote, ToolNote
from ..router import Router
from ..routes import phone, requests, sessions

Json = dict[str, Any]

_WAYS_TO_END = {
    "delivered": (notification.DISPATCH, notification.TOLD),
    "expired": (notification.EXPIRE,),
    "failed": (notification.CLOSE,),
    "cancelled": (notification.CANCEL,),
}


@dataclass
class _Line:
    id: int
    after: int | None


def _notes(written: list[Json], live: dict[str, ToolNote]) -> Placed:
    placed: list[tuple[int, Note]] = []
    for each in written:
        if (call := each["call"]) is None:
            placed.append((each["at"], ToldNote(list(each["told"]))))
        else:
            placed.append(
                (
                    each["at"],
                    note := ToolNote(
                        call["id"], call["name"], valid_arguments(call["arguments"]), call["output"]
                    ),
                )
            )
            note.told_instead = call.get("told_instead") is True
            note.reply = call.get("reply")
            note.extra_content = json.dumps(call["extra_content"]) if "extra_content" in call else None
            live |= {note.call_id: note} if call["open"] else {}
    return tuple(placed)


def _load_history(router: Router, snapshot: Json) -> dict[str, ToolNote]:
    """Returns the notes of the calls that may yet be answered or told."""
    history, live = router.history, dict[str, ToolNote]()
    history.asides = tuple(snapshot["asides"])
    for written in snapshot["messages"]:
        message, notes = stored.message_from(written), _notes(written["notes"], live)
        if written["committed"]:
            history.add_stored(message, notes)
            if router.replays:
                router.replays.remember(message)
        else:
            history.add_uncommitted(message, notes)
    history.leave_over(_notes(snapshot["notes"], live))
    history.last_id, history.turn_id = snapshot["last_id"], snapshot["turn_id"]
    return live


def _load_notifications(router: Router, written: list[Json]) -> None:
    events = router.context.events.items
    for each in written:
        before = len(events)
        notice = Notice(
            **{name: each[name] for name in Notice._fields[: Notice._fields.index("audio")] if name in each}
        )
        notice = notice._replace(verb=each.get("verb", "notify"))
        result = router.delivery.enqueue(notice, unique=each["unique"], is_live=each["state"] == "queued")
        router.delivery.backlog.put(result, front=False)
        if notice.verb != "notify":
            router.delivery.speak_once(result, router.history.last_id)
        for event in _WAYS_TO_END.get(each["state"], ()):
            result.fire(event)
            # The application has had these events.
            del events[before:]
        result.attempts = each["attempts"]
        # A snapshot holds no audio.
        if "audio" in each and result.state == "queued":
            result.fire(notification.CLOSE)


def _load_call(router: Router, written: Json, live: dict[str, ToolNote]) -> None:
    call = router.delivery.tools.open_call(written["id"], written["name"], written["digest"])
    call.note = live.get(call.call_id) if written["state"] != "finished" else None
    call.note = call.note or ToolNote(call.call_id, call.name, "")
    call.fire(tool_call.SOCKET_GONE)
    if written["state"] == "answered":
        call.fire(tool_call.ANSWER, copy.deepcopy(written["result"]))
    elif written["state"] == "finished":
        call.fire(
            tool_call.ANSWER_QUIETLY if written["unsent"] else tool_call.DONE_ELSEWHERE,
            copy.deepcopy(written["result"]),
        )
    router.drain()
    if written["state"] == "answered" and not written["unsent"]:
        router.delivery.outbox.withdraw(call)
    if written["session_gone"]:
        call.fire(tool_call.RESTORED)


def load(router: Router, snapshot: Json) -> None:
    router.context.began -= snapshot["elapsed"]
    live = _load_history(router, snapshot)
    for message_id in snapshot["erased"]:
        earlier = [each["id"] for each in snapshot["messages"] if each["id"] < message_id]
        router.context.events.show_last(
            "assistant", "", _Line(message_id, max(earlier, default=None)), corrected=True
        )
    owed = [*map(router.history.find, snapshot["owed_messages"]), *map(live.get, snapshot["owed_results"])]
    for subject in filter(None, owed):
        router.debts.add(subject, inf if router.traits.requests else snapshot["last_id"])
    router.debts.was_typed, router.owed_answer.silent_rounds = (
        snapshot["was_typed"],
        snapshot["silent_rounds"],
    )
    if snapshot["cut_off"] or snapshot["owed_results"]:
        router.owed_answer.fire(owed_answer.ASKED)
    if snapshot["has_audio"]:
        router.hearing.promise_audio()
    router.follow(sessions.disconnect)
    router.delivery.shared_ids.update(dict.fromkeys(snapshot["shared_ids"]))
    router.floor.fire(floor.PAUSE if snapshot["held"] else floor.RESUME)
    for each in snapshot["contexts"]:
        router.briefing.add(from_chat(each["messages"]), each["key"], given=not each["unsent"])
    router.history.summary = (summary := snapshot["summary"]) and (summary["text"], summary["through"])
    router.translator.usage = Usage(*(snapshot["usage"].get(name, 0) for name in vars(Usage())))
    router.tools.unnamed = snapshot["unnamed_calls"]
    if snapshot["provider"] == router.translator.provider.name:
        router.translator.provider.dialect = snapshot["dialect"]
    router.hearing.resume_count(snapshot["mark"], cut=snapshot["audio_cut"])
    router.floor.idle_count = snapshot["idle_count"]
    _load_notifications(router, snapshot["notifications"])
    for call in snapshot["calls"]:
        _load_call(router, call, live)
    for typed in snapshot["typed"]:
        router.follow(requests.send_typed, typed["id"], typed["text"], router.outbox.new_id())
    router.owed_answer.interrupted_at(snapshot["interrupted_through"])
    for typed in snapshot["typed"]:
        if typed["id"] <= snapshot["interrupted_through"]:
            router.follow(requests.forgive_answer_to, typed["id"])
    unsent = (
        any(each["unsent"] and each["state"] == "answered" for each in snapshot["calls"]) or snapshot["typed"]
    )
    if not unsent:
        router.floor.fire(
            floor.WANT_REPLY
            if snapshot["reply_wanted"] and router.context.traits.requests
            else floor.UNWANT_REPLY
        )
    router.history.unanswered_through = snapshot["unanswered_through"]
    if snapshot["answering_off"] and not router.traits.answers_speech:
        router.floor.fire(floor.STOP_ANSWERING)
    for key in snapshot["keys"]:
        router.follow(phone.press_key, key, False)
    if snapshot["state"] == "closed":
        router.follow(sessions.close)
    elif snapshot["leaves_in"] is not None:
        router.floor.fire(floor.LEAVE, snapshot["leaves_in"])
    elif snapshot["state"] == "hanging up":
        router.floor.fire(floor.MOVED_HANGING_UP)
        if snapshot["retell"]:
            router.floor.fire(floor.GOODBYE_PUT_OFF)
