"""Two runs that must agree. Neither needs to know what is right, so these find what no property names."""

import asyncio
import random
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from unittest.mock import patch

import pytest
from attached import Socket

from turnkeeper import Audio, Conversation, MessageCommitted, NotificationChanged, limits, stay_attached
from turnkeeper.aio.microphone import Microphone
from turnkeeper.conversation.conversation import core_of
from turnkeeper.conversation.hold import Hold
from turnkeeper.testing import Scenario, simulate
from turnkeeper.verify.phone import PhoneModel
from turnkeeper.wire import OpenAIWire

ENDS_THE_CALL = ("hang_up", "when_heard")


def without_ids(event):
    match event:
        case MessageCommitted(message):
            return message
        case NotificationChanged(notification, state):
            return notification.text, state
        case Audio(data):
            return len(data)
        case {"text": text, "partial": partial}:
            return text, partial
    return type(event).__name__


@contextmanager
def noting(notes):
    events, data_to_send = Conversation.events, Conversation.data_to_send

    def noted_events(self):
        notes.extend(map(without_ids, found := events(self)))
        notes.append((self.status, [each.waiting_for for each in self.notifications]))
        return found

    def noted_frames(self):
        found = data_to_send(self)
        notes.extend(frame.get("type") or list(frame) for frame in found)
        return found

    with patch.multiple(Conversation, events=noted_events, data_to_send=noted_frames):
        yield notes


def play(model, seed, left_out, count=40):
    chance, odds = random.Random(seed), {}
    for _ in range(count):
        moves = [each for each in model.moves() if not each.startswith(left_out)]
        weights = [odds.setdefault(each, 0.02 + chance.random() ** 3) for each in moves]
        model.apply(chance.choices(moves, weights)[0])


def come_to_rest(model):
    for _ in range(40):
        for move in ("connect", "answering on", "stops", "answer", "end", "wait"):
            if move in model.moves():
                model.apply(move)


def take_a_turn(model):
    """A call rightly remembers that it has had audio, and how its last turn ended."""
    for move in ("starts", "stops Hello.", "start", "speak", "end"):
        if move in model.moves():
            model.apply(move)
    come_to_rest(model)


def after_a_past(seed, past):
    model = PhoneModel(("",), random.Random(seed))
    play(model, seed + 10_000, ENDS_THE_CALL, past)
    come_to_rest(model)
    take_a_turn(model)
    model.request = None
    with noting([]) as notes:
        play(model, seed, (*ENDS_THE_CALL, "interrupt", "connect", "drop", "move"))
    return notes


def residues(seeds):
    return [seed for seed in seeds if after_a_past(seed, 40) != after_a_past(seed, 0)]


def test_a_call_that_has_come_to_rest_does_what_a_new_one_does():
    assert residues(range(60)) == []


def test_a_count_of_sounds_that_outlives_its_reply_is_found_as_a_residue():
    def requested(self):
        sounds, _ = self.sounds, real(self)
        self.sounds = sounds

    real = Hold.requested
    with patch.multiple(Hold, requested=requested, forget_sounds=lambda self: None):
        assert any(residues([seed]) for seed in range(200))


async def sockets_after_gaps(count):
    """The same script runs in each gap and on each socket. Returns what each socket was sent."""
    sent, wire, may_open, opened = [], OpenAIWire(), asyncio.Event(), asyncio.Queue()

    @asynccontextmanager
    async def connect(handle):
        await may_open.wait()
        may_open.clear()
        sent.append([])
        opened.put_nowait(socket := Socket(sent[-1].append))
        yield socket

    async def until(is_true):
        async with asyncio.timeout(10):
            while not is_true():
                await asyncio.sleep(0.001)

    may_open.set()
    conversation = Conversation("openai", playback=None)
    async with stay_attached(conversation, connect) as call:
        socket = await opened.get()
        for _ in range(count):
            socket.events.put_nowait(ConnectionResetError())
            await until(lambda: not conversation.status.connected)
            for _ in range(6):
                await call.send_audio(bytes(limits.MICROPHONE_BYTES // 20 * 2))
            result = conversation.notify("News.")
            may_open.set()
            socket = await opened.get()
            await until(lambda: any(each["type"] == "response.create" for each in sent[-1]))
            request = next(each for each in sent[-1] if each["type"] == "response.create")
            for event in wire.reply_starts(request) + wire.says("Told.") + wire.reply_ends():
                socket.events.put_nowait(event)
            assert await result.outcome() == "delivered"
    # Each socket is given a longer history, which is the one thing that may differ.
    return [
        sorted((each["type"], len(each.get("audio", ""))) for each in frames if "item" not in each)
        for frames in sent[1:]
    ]


def test_each_socket_is_treated_as_the_first_was():
    first, *later = asyncio.run(sockets_after_gaps(3))
    assert (len(first), later) == (7, [first, first])


def test_a_count_of_microphone_bytes_that_never_goes_down_is_found_as_a_residue():
    with patch.object(Microphone, "take", lambda self: self.chunks.popleft()):
        first, *later = asyncio.run(sockets_after_gaps(3))
    assert later != [first, first]


def after_a_break(seed, how):
    # A snapshot holds no audio, filler or private key, and audio that is playing does not move with it.
    left_out = (*ENDS_THE_CALL, "move", "exact recorded", "filler", "press D")
    model = PhoneModel(("",), random.Random(seed))
    play(model, seed, left_out, seed % 30)
    if (
        model.conversation.status.agent == "speaking"
        or model.core.router.reply_held
        or model.core.router.keys_pending
    ):
        return None
    model.apply("drop")
    model.apply(how)
    play(model, seed + 1, (*left_out, "interrupt"))
    come_to_rest(model)
    return model.conversation.history, model.conversation.chat_messages()


def test_a_snapshot_has_the_same_future_as_a_drop():
    assert [seed for seed in range(100) if after_a_break(seed, "move") != after_a_break(seed, "drop")] == []


@pytest.mark.parametrize("provider", ["gemini", "openai", "xai"])
def test_the_quick_way_for_deltas_and_the_slow_way_agree(provider):
    def run(seed, is_slow):
        def begin(self, *given, **options):
            real(self, *given, **options)
            if is_slow:
                core_of(self).translator.read_deltas()

        real = Conversation.__init__
        with patch.object(Conversation, "__init__", begin), noting([]) as notes:
            simulate(replace(Scenario.from_seed(seed), provider=provider))
        return notes

    assert [seed for seed in range(60) if run(seed, False) != run(seed, True)] == []
