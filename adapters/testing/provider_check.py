"""`check_provider`: tries a provider of your own on recordings of it."""

import copy
import json
from collections.abc import Iterable, Iterator
from typing import Any

from .. import provider as terms
from .. import providers
from ..clock import FakeClock
from ..conversation.conversation import Conversation, core_of
from ..errors import ArgumentValueError, TurnkeeperError
from ..events import Message, ToolCall
from ..provider import Command, Entry, Provider, Traits, from_json, json_form, to_json

_LEFT_OPEN = {
    "provider_hears": "UserStopped must follow UserStarted",
    **dict.fromkeys(["speaking", "thinking", "awaiting_tool"], "ReplyEnded must follow a reply's output"),
}


def _commands(traits: Traits) -> Iterator[tuple[Command, str | None]]:
    """Each that it can be given, with what its frames must hold. None allows it to write nothing."""

    def if_kept(text: str) -> str | None:
        return text if traits.remembers else None

    yield terms.Microphone(bytes(320), 16_000), ""
    yield terms.Say("user", "typed", "turnkeeper_1"), if_kept("typed")
    yield terms.Say("system", "notified", "turnkeeper_2"), if_kept("notified")
    for result in ("found", {"seats": ["found"]}):
        yield terms.AnswerCall("call", "tool", result, "turnkeeper_3", True, False), if_kept("found")
    prompt = None if traits.remembers else [{"role": "user", "content": "asked"}]
    yield terms.RequestReply("turnkeeper_4", prompt), "asked" if prompt else "" if traits.requests else None
    entries = [
        Entry("user", "asked"),
        Entry("assistant", "said"),
        Entry("tool", "found", "call", "tool", "{}"),
    ]
    yield terms.Seed([*entries, Entry("system", "notified")], "turnkeeper_h"), None
    yield from [(terms.Cancel("reply"), "")] * traits.cancels
    yield from [(terms.Truncate("item", 500), ""), (terms.Truncate("item", None), "")] * traits.truncates
    yield from [(terms.ClearAudio(), "")] * traits.plays_audio


def _new(provider: type[Provider] | Provider) -> Provider:
    return copy.deepcopy(provider) if isinstance(provider, Provider) else provider()


def _write_faults(provider: type[Provider] | Provider) -> Iterator[str]:
    for command, needed in _commands(provider.traits):
        try:
            frames = list(_new(provider).write(command) or ())
            text = "".join(
                str(each) if isinstance(each, bytes) else json.dumps(dict(**each)) for each in frames
            )
        except Exception as error:
            yield f"write must give JSON objects or bytes; {command} gave {error!r}"
        else:
            if needed is not None and not (frames and needed in text):
                yield f"write must not lose a command that its traits allow; {command} gave {frames}"


def _read(provider: Provider, event: Any) -> list[terms.Signal | terms.SendFrame]:
    signals = list(provider.read(event) or ())
    for signal in signals:
        json_form.check(signal)
        if not isinstance(signal, terms.SendFrame):
            from_json(json.loads(json.dumps(to_json(signal))))
    return signals


def _play(provider: type[Provider] | Provider, events: Iterable[Any]) -> list[Message]:
    first, second, clock = _new(provider), _new(provider), FakeClock()
    conversation = Conversation(copy.deepcopy(provider), clock=clock)
    for number, event in enumerate(events, 1):
        try:
            signals = _read(first, given := copy.deepcopy(event))
            conversation.receive(copy.deepcopy(event))
        except (TurnkeeperError, LookupError, TypeError, ValueError, AttributeError) as error:
            raise AssertionError(
                f"event {number}: read must give well-formed signals that its traits allow: {error!r}"
            ) from error
        if given != event:
            raise AssertionError(
                f"event {number}: read must not change the event, which the application gets too"
            )
        if signals != _read(second, copy.deepcopy(event)):
            raise AssertionError(
                f"event {number}: read must depend on the events so far, and on no clock or shared state"
            )
        for each in conversation.events():
            if isinstance(each, ToolCall):
                conversation.answer_tool(each.call_id, "done")
        conversation.data_to_send()
    for state in core_of(conversation).router.speakers.configuration if provider.traits.marks_turns else ():
        if state in _LEFT_OPEN:
            raise AssertionError(f"at the end: {_LEFT_OPEN[state]}")
    clock.advance(3_600, conversation)
    return conversation.history


def check_provider(provider: type[Provider] | Provider, *recordings: Iterable[Any]) -> list[list[Message]]:
    """Raise `AssertionError`, naming the rule, unless the provider keeps to the interface.

    Args:
        recordings: Each is the server events of one call, as `read` takes them, up to a quiet moment.

    Returns:
        The history of each, to compare with what was said.
    """
    kind = providers.load(provider)
    provider = provider if isinstance(provider, Provider) else kind
    if not recordings:
        raise ArgumentValueError("give at least one recording")
    for fault in _write_faults(provider):
        raise AssertionError(fault)
    histories = []
    for number, events in enumerate(recordings, 1):
        try:
            histories.append(_play(provider, events))
        except AssertionError as error:
            raise AssertionError(f"recording {number}, {error}") from error.__cause__
    return histories
