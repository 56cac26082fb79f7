"""Judges a call's history and notifications by what was said, and what the caller heard of it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from ..conversation.delivery.notification import ENDED, Notification
from ..events import Message
from .said import Said
from .world import World

# In characters. Ahead: punctuation. Behind: a word, and a late report.
_AHEAD, _BEHIND = 2, 12
# A finished reply may lack this many seconds, and still count as whole.
_AT_END = 0.5


def _fault_in_cut(world: World, said: Said, got: Message | None) -> str | None:
    text, seconds = said.message().text, said.seconds_heard()
    kept, heard = "" if got is None else got.text, text[: said.characters_in(seconds)]
    if not text.startswith(kept):
        return f"{kept!r} is not the start of {text!r}"
    # A server that plays knows more than it has had time to say.
    slack = 2 * world.latency * (world.playback == "provider") + (0 if got and got.interrupted else _AT_END)
    if len(kept) > said.characters_in(seconds + slack) + _AHEAD:
        return f"{kept!r} is stored, but the caller heard {heard!r}"
    if len(kept) < len(heard) - _BEHIND and world.playback != "provider":
        return f"only {kept!r} is stored, but the caller heard {heard!r}"
    return None


def _heard_whole(world: World, said: Said) -> bool:
    """A cut that crosses the server's word that it has finished playing cannot be told from a real one."""
    # With no sound, nothing shows that the reply was released.
    if (world.holds or world.waits) and not said.played:
        return False
    if world.playback != "provider":
        return said.heard_whole()
    # A lone emoji has no sound, so there is no moment at which it was heard.
    if not said.played:
        return False
    ended = said.played[-1][1]
    crossed = any(-2 * world.latency <= at - ended <= 2 * world.latency + 2.2 for at in world.cuts)
    return said.heard_whole() and not crossed


def _fault_from(world: World, said: Sequence[Said], committed: Sequence[Message]) -> str | None:
    doubt = None
    for index, each in enumerate(said):
        got = committed[0] if committed else None
        if each.role == "user" or world.playback is None or _heard_whole(world, each):
            if each.message().text:
                if got != each.message():
                    return doubt or f"{got} should be {each.message()}"
                committed = committed[1:]
            continue
        # It may be left out, so the next message is either its own or a later one's.
        fault = None
        if got and got.role == "assistant" and each.message_id in (None, got.id):
            fault = _fault_in_cut(world, each, got) or _fault_from(world, said[index + 1 :], committed[1:])
            if fault is None:
                return None
        if if_left_out := _fault_in_cut(world, each, None):
            return fault or if_left_out
        doubt = doubt or fault
    return (doubt or f"{committed[0]} was never said") if committed else None


def _late_words_after_their_cut(speech: Sequence[Said]) -> list[Said]:
    """A sound may release a reply, and only then turn out to have words. It then follows what it cut."""
    moved = list(speech)
    for index, (said, following) in enumerate(pairwise(speech)):
        if said.role == "user" and not said.text and following.stopped and following.played:
            moved[index : index + 2] = following, said
    return moved


def history_faults(world: World, committed: Sequence[Message]) -> Iterator[str]:
    # A backchannel may stand on either side of a reply that it held, so those are compared by themselves.
    sounds = [
        message for said in world.said if (message := said.message()).text and world.is_backchannel(message)
    ]
    if sounds != list(filter(world.is_backchannel, committed)):
        yield f"the history lacks some of the backchannels {sounds}"
    speech = [said for said in world.said if not world.is_backchannel(said.message())]
    # A reply that was cancelled while held must have left no trace.
    if world.holds or world.waits:
        speech = [said for said in speech if said.message_id or not (said.stopped and said.seconds_unheard())]
    stored = [each for each in committed if not world.is_backchannel(each)]
    fault = _fault_from(world, speech, stored)
    if fault and (not world.holds or _fault_from(world, _late_words_after_their_cut(speech), stored)):
        want = [said.message() for said in world.said if said.message().text]
        yield f"the history is wrong\n{fault}\n got {list(committed)}\nsaid {want}"


def answer_faults(world: World) -> Iterator[str]:
    yield from (
        f"{call_id} was answered in a session that never made it" for call_id in world.unknown_answers
    )
    yield from (f"{call_id} was answered twice" for call_id, count in world.answers.items() if count > 1)


def prompt_faults(messages: list[dict[str, Any]], under_way: str | None) -> Iterator[str]:
    """By the rules of Chat Completions."""
    calls = [call["id"] for message in messages for call in message.get("tool_calls", ())]
    if under_way:
        yield "a reply was requested while another was under way"
    if not messages or messages[-1]["role"] == "assistant":
        yield "nothing at the end of the prompt calls for a reply"
    if len(set(calls)) < len(calls) or calls != [
        each["tool_call_id"] for each in messages if each["role"] == "tool"
    ]:
        yield "the prompt's calls and results do not pair up"


def hearing_faults(world: World, committed: Sequence[Message]) -> Iterator[str]:
    replies = [message.text for message in committed if message.role == "assistant"]
    for text in world.retold:
        if not any(text in reply for reply in replies):
            yield f"a session was given {text!r}, which the caller never heard"
    for said in world.crossings:
        if said.played and world.playback != "provider":
            yield f"{said.text!r} was played over the user"


def notification_faults(world: World, notification: Notification, max_attempts: int) -> Iterator[str]:
    state, name = notification.state, repr(notification.text)
    replies = [(said, alone) for each, said, alone in world.tellings if each is notification]
    if state not in ENDED:
        yield f"{name} is still {state}, waiting for {notification.waiting_for}"
    if state == "delivered" and not any(said.seconds_unheard() <= 0.51 for said, _ in replies):
        yield f"{name} is delivered, but was never " + ("heard" if replies else "told")
    told = sum(alone and said not in world.crossings and _heard_whole(world, said) for said, alone in replies)
    if told > (state == "delivered"):
        yield f"{name} is {state}, but was told whole {told} time(s)"
    if state == "failed" and notification.attempts < max_attempts:
        yield f"{name} failed with attempts to spare"
