"""What the model is told of a background job, through `attach` on the real clients."""

import asyncio
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from loopback import run, server
from pydantic import BaseModel

from turnkeeper import Conversation, TurnkeeperError, attach


class Booking(BaseModel):
    day: date


@dataclass
class Price:
    euros: Decimal


async def gives(result):
    return result


async def inner_await_is_cancelled():
    (inner := asyncio.get_running_loop().create_future()).cancel()
    await inner


async def raises(error):
    raise error


async def group_fails():
    async with asyncio.TaskGroup() as group:
        group.create_task(raises(LookupError("no seats")))
        group.create_task(raises(ExceptionGroup("inner", [TimeoutError()])))


def told(start, provider="openai"):
    async def main():
        async with (
            server(provider, lambda peer: peer.socket.wait_closed()) as loopback,
            loopback.connect() as connection,
            attach(conversation := Conversation(provider), connection) as call,
        ):
            conversation.set_held(True)
            return (await (await start(call))).text

    return run(main())


LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("work", "text"),
    [
        (lambda: gives({date(2027, 1, 2): {3}}), 'finished: {"2027-01-02": [3]}'),
        (lambda: gives([Booking(day=date(2027, 1, 2))]), 'finished: [{"day": "2027-01-02"}]'),
        (lambda: gives(Price(Decimal("1.50"))), 'finished: {"euros": "1.50"}'),
        (lambda: gives(LOOP), "finished, but its result cannot be put into words."),
        (inner_await_is_cancelled, "failed."),
        (group_fails, "failed."),
    ],
)
def test_the_words(work, text):
    assert told(lambda call: gives(call.run_in_background(work(), name="It"))) == f"It {text}"


def test_a_result_past_the_limit_is_cut_short():
    text = told(lambda call: gives(call.run_in_background(gives("x" * 2_000_000), name="It")))
    assert (text[:14], text[-13:], len(text)) == ("It finished: x", "x [cut short]", 1_000_000)


def test_another_thread_may_start_one(provider):
    assert told(lambda call: asyncio.to_thread(call.run_in_background, gives("done")), provider).endswith(
        "done"
    )


def test_with_no_loop_at_all_the_error_says_so():
    class Socket:
        async def send(self, frame): ...
        def __aiter__(self): ...

    with pytest.raises(TurnkeeperError, match="no event loop"):
        attach(Conversation("openai"), Socket()).run_in_background(gives(1))
