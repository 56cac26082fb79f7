"""Nothing awaits a callback, so an async one is refused rather than accepted and never run."""

import asyncio
from functools import partial

import pytest
from sinks import ListSink

from turnkeeper import BackgroundNotificationQueue, Conversation, TranscriptManager
from turnkeeper.testing import Scenario, simulate, sink_machine


async def coroutine(*_): ...


class Callable:
    async def __call__(self, *_): ...


def sink_with(method, callback):
    setattr(sink := ListSink(), method, callback)
    return sink


USES = {
    "send_to_client": lambda callback: TranscriptManager(sink_with("send_to_client", callback)),
    "current_turn_id": lambda callback: TranscriptManager(ListSink(), current_turn_id=callback),
    "on_before_flush": lambda callback: setattr(TranscriptManager(ListSink()), "on_before_flush", callback),
    "send_content": BackgroundNotificationQueue,
    "log": lambda callback: BackgroundNotificationQueue(print, callback),
    "clock": lambda callback: Conversation("gemini", clock=callback),
    "agent": lambda callback: simulate(Scenario("gemini", ()), callback),
    "add_user_message": lambda callback: sink_machine(
        lambda: sink_with("add_user_message", callback), list
    )(),
}


@pytest.mark.parametrize("callback", [coroutine, partial(coroutine, 1), Callable()])
@pytest.mark.parametrize("name", USES)
def test_it_is_refused_by_name(name, callback):
    with pytest.raises(TypeError, match=f"{name} must not be async"):
        USES[name](callback)


@pytest.mark.parametrize("method", ["send_to_client", "add_assistant_message"])
def test_a_lambda_around_one_is_found_when_it_is_called(method):
    manager = TranscriptManager(sink_with(method, lambda _: coroutine()))
    with pytest.raises(TypeError, match="returned a coroutine"):
        (manager.handle_output("Hi"), manager.flush())
    with pytest.raises(TypeError, match="returned a coroutine"):
        BackgroundNotificationQueue(lambda *_: coroutine()).send_or_queue([])


def test_a_sink_that_returns_a_coroutine_for_a_frame_is_refused():
    sink = ListSink()
    sink.send_to_client = lambda frame: asyncio.sleep(0)
    with pytest.raises(TypeError, match="returned a coroutine"):
        TranscriptManager(sink).handle_output("Hello")


def test_a_sink_may_have_async_reservations_if_none_is_made():
    sink = sink_with("reserve_user_message", coroutine)
    manager = TranscriptManager(sink)
    manager.handle_input("Hello")
    manager.flush()
    assert sink.messages == [("user", "Hello")]
    manager = TranscriptManager(sink, expects_authoritative_input=True, current_turn_id=lambda: 1)
    manager.correct_input("Hello")
    with pytest.raises(TypeError, match="returned a coroutine"):
        manager.flush()
