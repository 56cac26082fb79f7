"""Writes a snapshot. It only reads the conversation, and works out what a drop would do."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from ...events import Message
from ...stored import message_as_json
from ..delivery.notification import ENDED, Result
from ..delivery.outbox import Answer, Kind, Outgoing, Typed
from ..delivery.tools import SERVERS
from ..history.notes import Note, Placed, ToldNote
from ..history.slots import ReplySlot
from ..router import Router
from .format import FORMAT_KEY, VERSION

Json = dict[str, Any]


def _notes(notes: Placed, live: set[Note]) -> list[Json]:
    """`live` are those of calls that may yet be answered or told."""
    written: list[Json] = []
    for at, note in notes:
        if isinstance(note, ToldNote):
            written += [{"at": at, "told": list(note.texts), "call": None}] * bool(note.texts)
        elif note.output is not None or note in live:
            call = {"id": note.call_id, "name": note.name, "arguments": note.arguments, "output": note.output}
            written.append({"at": at, "told": [], "call": call | {"open": note in live}})
    return written


def _messages(router: Router, elapsed: float) -> Iterator[tuple[Message, Placed, bool]]:
    history = router.history
    for message, notes in zip(history.committed, history.committed_notes, strict=True):
        yield message, notes, True
    yield Message("user", ""), history.left_over, False
    for slot in history.slots:
        message = slot.message()
        if isinstance(slot, ReplySlot) and message.pending:
            message = slot.as_if_cut(router.listener.played_of(slot))
        yield replace(message, end=elapsed if message.end is None else message.end), slot.notes, False


def _history(router: Router, elapsed: float) -> Json:
    tools = router.delivery.tools
    live = {call.note for call in (*tools.open.values(), *tools.answered)}
    messages: list[Json] = []
    left_over: Placed = ()
    for message, notes, committed in _messages(router, elapsed):
        if message.text:
            messages.append(
                message_as_json(message) | {"committed": committed, "notes": _notes(left_over + notes, live)}
            )
        left_over = () if message.text else (*left_over, *((0, note) for _, note in notes))
    waiting = tuple((0, note) for note in router.history.notes.waiting)
    return {"messages": messages, "notes": _notes(left_over + waiting, live)}


def _notification(result: Result, now: float) -> Json:
    in_flight = result.state == "sent"  # a drop takes it back, and uses no attempt
    state = "cancelled" if result.is_in("unwanted") else "queued" if in_flight else result.state
    expires = state == "queued" and result.expires_at < math.inf
    return result.notice._asdict() | {
        "unique": result.tool_call_id is not None,
        "attempts": result.attempts - in_flight,
        "expires_in": result.expires_at - now if expires else None,
        "state": state,
    }


def _notifications(router: Router) -> list[Json]:
    delivery = router.delivery
    line = list(delivery.backlog.waiting)
    for result in reversed(delivery.announcer.batch):  # to the front, but a normal one behind high ones
        urgent = takewhile(lambda other: other.priority == "high", line)
        line.insert(len(list(urgent)) if result.priority == "normal" else 0, result)
    ended = [result for result in delivery.backlog.remembered() if result.state in ENDED]
    written = (_notification(result, router.context.timers.now) for result in (*ended, *line))
    return [each for each in written if each["state"] == "queued" or each["unique"]]


def _calls(router: Router, unsent: list[Outgoing]) -> list[Json]:
    tools = router.delivery.tools
    answers = {each.owner: each.content for each in unsent if isinstance(each.content, Answer)}
    written = []
    for call in dict.fromkeys([*tools.finished.values(), *tools.answered, *tools.open.values()]):
        awaits_reply = call.is_in("answered") or call.is_in("spoken_over")
        state = "open" if tools.open.get(call.call_id) is call else "answered" if awaits_reply else "finished"
        result = answers[call].result if call in answers else call.result if awaits_reply else None
        if call.name != SERVERS:
            names = {"id": call.call_id, "name": call.name, "digest": call.digest, "state": state}
            marks = {"unsent": call in answers, "session_gone": call.is_in("new_session")}
            written.append({**names, "result": copy.deepcopy(result), **marks})
    return written


def take(router: Router) -> Json:
    context, floor, outbox = router.context, router.floor, router.delivery.outbox
    elapsed = context.timers.now - context.began
    unsent = [*(outbox.last_batch if floor.is_in("sending") else ()), *outbox.waiting]
    options = context.options.as_json()
    return {
        FORMAT_KEY: VERSION,
        "provider": router.provider.name,
        "options": {
            name: list(value) if isinstance(value, tuple) else value for name, value in options.items()
        },
        "elapsed": elapsed,
        "state": "closed" if floor.is_in("closed") else "hanging up" if floor.is_in("hanging_up") else "open",
        "held": floor.is_in("held"),
        **_history(router, elapsed),
        "last_id": router.history.last_id,
        "turn_id": router.history.turn_id,
        "notifications": _notifications(router),
        "calls": _calls(router, unsent),
        "unnamed_calls": router.provider.unnamed_calls,
        "dialect": router.provider.dialect,
        "typed": [
            {"id": each.content.message_id, "text": each.content.text}
            for each in unsent
            if isinstance(each.content, Typed)
        ],
        "reply_wanted": floor.is_in("wanted")
        or any(each.kind is Kind.PROMPT and not each.content for each in unsent),
        "mark": router.listener.total,
        "audio_cut": router.playback.is_in("player_playing"),
        "idle_count": router.silence.count if router.silence else 0,
    }
