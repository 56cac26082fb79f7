"""Writes a snapshot. It only reads the conversation, and works out what a drop would do."""

import copy
import json
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ... import limits
from ...events import Message
from ...provider import AnswerCall, RequestReply, Say
from ...stored import message_as_json
from ..delivery.notification import ENDED, NotificationMachine
from ..delivery.outbox import Kind, Outgoing, Typed
from ..delivery.tools import SERVERS
from ..history.chat import as_chat
from ..history.notes import Note, Placed, ToldNote, ToolNote
from ..history.slots import AgentMessage, UserMessage
from ..router import Router
from .format import FORMAT_KEY, VERSION

Json = dict[str, Any]


def _notes(notes: Placed, live: set[Note], told: dict[Note, list[str]]) -> list[Json]:
    """`live` are those of calls that may yet be answered or told, and `told` has texts still to be noted."""
    written: list[Json] = []
    for at, note in notes:
        if isinstance(note, ToldNote):
            texts = told.get(note, note.texts)
            written += [{"at": at, "told": list(texts), "call": None}] * bool(texts)
        elif note.output is not None or note in live:
            call: Json = {
                "id": note.call_id,
                "name": note.name,
                "arguments": note.arguments,
                "output": note.output,
            }
            call |= {"told_instead": True} if note.told_instead else {}
            call |= {"reply": note.reply} if note.reply else {}
            call |= {"extra_content": json.loads(note.extra_content)} if note.extra_content else {}
            written.append({"at": at, "told": [], "call": call | {"open": note in live}})
    return written


def _has_all_come(router: Router) -> bool:
    """Whether a drop would end the reply under way whole."""
    return router.reply_progress.is_whole() or (router.renewing and router.speakers.is_in("awaiting_tool"))


def _ends_whole(router: Router, slot: AgentMessage) -> bool:
    """Whether all of this message has come, and been heard."""
    finished = _has_all_come(router) or slot in router.history.under_way()[:-1]
    return finished and not slot.is_in("playing") and router.hearing.has_heard(slot)


def _is_told(router: Router) -> bool:
    """Whether the announcement in flight lacks only its reply's end."""
    heard = all(_ends_whole(router, slot) for slot in router.history.under_way())
    silent = not router.playback.is_in("server_playing")
    is_telling = _has_all_come(router) and router.announcer.is_in("telling")
    return (is_telling and heard and silent) or router.announcer.is_in("confirming")


def _is_owed(router: Router) -> bool:
    """Whether an answer may be owed. Once the snapshot is loaded, its history shows whether one was heard."""
    return router.turn_open or not (
        router.owed_answer.is_in("settled") or router.owed_answer.is_in("called_off")
    )


def _heard(router: Router, slot: AgentMessage) -> str:
    """What a drop would leave of a reply."""
    return slot.text if slot.sealed_at is not None else slot.as_if_cut(router.hearing.played_of(slot)).text


def _owed_results(router: Router) -> list[ToolNote]:
    return router.debts.results(partial(_heard, router))


def _owed_messages(router: Router) -> list[int]:
    """Where we answer speech, a drop would also make a debt of each unfinished utterance with words."""
    owed = {each.id for each in router.debts.questions(partial(_heard, router))}
    is_answering = not (router.server_answers_speech or router.only_listening)
    unfinished = {slot.id for slot in _unfinished(router) if is_answering}
    return sorted(owed | unfinished.difference(_backchannels(router)))


def _messages(router: Router, elapsed: float) -> Iterator[tuple[Message, Placed, bool]]:
    history = router.history
    for message, notes in zip(history.committed, history.committed_notes, strict=True):
        yield message, notes, True
    yield Message("user", ""), history.left_over, False
    for slot in history.slots:
        message = slot.message()
        if isinstance(slot, AgentMessage) and message.pending:
            whole = _ends_whole(router, slot)
            message = message if whole else slot.as_if_cut(router.hearing.played_of(slot))
        yield replace(message, end=elapsed if message.end is None else message.end), slot.notes, False


def _history(router: Router, elapsed: float) -> Json:
    tools = router.delivery.tools
    live = {call.note for call in (*tools.open.values(), *tools.answered)} | {*_owed_results(router)}
    told: dict[Note, list[str]] = {}
    if _is_told(router):
        told[router.history.notes.attempt] = router.announcer.texts_to_keep()
    messages: list[Json] = []
    erased = []
    left_over: Placed = ()
    for message, notes, committed in _messages(router, elapsed):
        if message.text:
            messages.append(
                message_as_json(message)
                | {"committed": committed, "notes": _notes(left_over + notes, live, told)}
            )
        elif message.pending and message.unheard:
            erased.append(message.id)
        left_over = () if message.text else (*left_over, *((0, note) for _, note in notes))
    waiting = tuple((0, note) for note in router.history.notes.waiting)
    return {"messages": messages, "notes": _notes(left_over + waiting, live, told), "erased": erased}


def _notification(result: NotificationMachine, now: float, *, told: bool) -> Json:
    # A drop takes the notification back, and uses no attempt.
    in_flight = result.state == "sent" and not told
    state = "cancelled" if result.is_in("unwanted") else "queued" if in_flight else result.state
    state = "delivered" if result.state == "sent" and told else state
    expires = state == "queued" and result.expires_at < math.inf
    return result.notice.as_json() | {
        "unique": result.tool_call_id is not None,
        "attempts": result.attempts - in_flight,
        "expires_in": result.expires_at - now if expires else None,
        "state": state,
    }


def _notifications(router: Router) -> list[Json]:
    delivery = router.delivery
    told = delivery.announcer.batch if _is_told(router) else []
    # A drop would put each notification that is in flight first among its like.
    in_flight = [] if told else delivery.announcer.batch
    line = sorted([*in_flight, *delivery.backlog.waiting], key=NotificationMachine.rank)
    ended = [result for result in delivery.backlog.remembered() if result.state in ENDED or result in told]
    written = (
        _notification(result, router.context.timers.now, told=bool(told)) for result in (*ended, *line)
    )
    return [each for each in written if each["state"] == "queued" or each["unique"]]


def _calls(router: Router, unsent: list[Outgoing]) -> list[Json]:
    tools = router.delivery.tools
    answers = {each.owner: each.command for each in unsent if isinstance(each.command, AnswerCall)}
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


def _unfinished(router: Router) -> list[UserMessage]:
    return [slot for slot in router.history.by_turn.values() if slot.text and not slot.reported]


def _backchannels(router: Router) -> list[int]:
    """The utterances that a drop would seal as only that."""
    return [slot.id for slot in _unfinished(router) if router.hold and router.hold.is_aside(slot)]


def _steering(router: Router, unsent: list[Outgoing]) -> Json:
    """The keys that are left out when they are empty."""
    untold = [*router.briefing.waiting, *(each.owner for each in unsent)]
    summary, usage = router.history.summary, router.translator.usage
    written = {
        "contexts": [
            {"key": each.key, "messages": as_chat(each.entries), "unsent": each in untold}
            for each in router.briefing.contexts
        ],
        "summary": summary and {"text": summary[0], "through": summary[1]},
        "owed_results": [note.call_id for note in _owed_results(router)],
        "asides": [*router.history.asides, *_backchannels(router)][-limits.RESTORED_ENTRIES :],
        "was_typed": router.debts.was_typed and bool(router.context.options.playback or router.stateless),
        "has_audio": router.hearing.call_has_audio(),
        "silent_rounds": router.owed_answer.silent_rounds,
        "keys": router.user_turn.public_keys(),
        "answering_off": router.answering_off,
        "unanswered_through": router.history.unanswered_through,
        "interrupted_through": router.owed_answer.interrupted_through,
        "usage": {name: value for name, value in vars(usage).items() if value},
    }
    return {name: value for name, value in written.items() if value}


def _leaving(router: Router) -> Json:
    """JSON has no infinity, so an endless `stall_timeout` is written as a day."""
    if not (router.leaving and (timer := router.floor.leave_timer)):
        return {}
    return {"leaves_in": min(max(timer.due - router.timers.now, 0), 86_400)}


def take(router: Router) -> Json:
    context, floor, outbox = router.context, router.floor, router.outbox
    elapsed = context.timers.now - context.began
    unsent = list(
        dict.fromkeys([*(outbox.last_batch if router.sending else ()), *outbox.waiting, *outbox.parked])
    )
    in_flight = bool(router.announcer.batch) and not _is_told(router)
    options = context.options.as_json()
    return {
        FORMAT_KEY: VERSION,
        "provider": router.translator.provider.name,
        "options": {
            name: list(value) if isinstance(value, tuple) else value for name, value in options.items()
        },
        "elapsed": elapsed,
        "state": "closed" if router.closed else "hanging up" if router.closing else "open",
        **_leaving(router),
        "retell": floor.is_in("retelling") or (floor.is_in("hanging_up") and in_flight),
        "cut_off": _is_owed(router),
        **({"owed_messages": _owed_messages(router)} if _is_owed(router) else {}),
        "shared_ids": list(router.delivery.shared_ids),
        "held": router.notifications_paused,
        **_history(router, elapsed),
        "last_id": router.history.last_id,
        "turn_id": router.history.turn_id,
        "notifications": _notifications(router),
        "calls": _calls(router, unsent),
        "unnamed_calls": router.tools.unnamed,
        "dialect": router.translator.provider.dialect,
        "typed": [
            {"id": each.owner.message_id, "text": each.command.text}
            for each in unsent
            if isinstance(each.owner, Typed) and isinstance(each.command, Say)
        ],
        "reply_wanted": router.reply_wanted
        or any(each.kind is Kind.PROMPT and isinstance(each.command, RequestReply) for each in unsent),
        "mark": router.hearing.total,
        "audio_cut": router.audio_unheard,
        "idle_count": router.floor.idle_count,
        **_steering(router, unsent),
    }
