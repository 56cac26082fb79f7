"""Hypothesis drives the two documented classes; seeded random walks go deeper."""

import random
from contextlib import suppress

import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from sinks import ListSink, PlainSink

from turnkeeper import BackgroundNotificationQueue
from turnkeeper.machines.runtime.declaring import name_of
from turnkeeper.machines.runtime.table import table_of
from turnkeeper.testing import sink_machine
from turnkeeper.testing.sinks import SIMPLE_CALLS
from turnkeeper.verify import unused
from turnkeeper.verify.catalog import EXPLORED

SIMPLE_QUEUE_CALLS = [
    *[("offer", priority, call_id) for priority in ("normal", "high") for call_id in (None, None, "a")],
    *[
        (name,)
        for name in (
            "audio",
            "audio",
            "reset",
            "interrupt",
            "hold",
            "release",
            "release",
            "turn",
            "turn",
            "clear",
        )
    ],
]
QUEUE_CALLS = st.sampled_from(SIMPLE_QUEUE_CALLS)


class QueueMachine(RuleBasedStateMachine):
    @initialize(truncation=st.booleans())
    def start(self, truncation):
        self.queue = BackgroundNotificationQueue(self.send, message_truncation=truncation)
        self.truncation, self.held, self.audible, self.interrupted = truncation, False, False, False
        self.accepted, self.sent, self.waiting, self.cleared, self.ids = 0, [], [], set(), {}
        self.at_once, self.flushes_allowed, self.trap = set(), 0, None

    def send(self, turns, turn_complete):
        number = int(turns[0]["parts"][0]["text"])
        assert not self.held, "sent while held"
        if number not in self.at_once:
            assert self.flushes_allowed > 0, "more than one flush a turn"
            assert number == self.waiting[0], "not the front of the queue"
            self.flushes_allowed -= 1
        trap, self.trap = self.trap, None
        if trap == "fail":
            raise OSError
        for call in trap or ():
            self.apply(*call)
        self.sent.append(number)
        self.cleared.discard(number)
        with suppress(ValueError):
            self.waiting.remove(number)

    def offer(self, priority, call_id):
        number, duplicate = self.accepted, call_id in self.ids
        now = not self.held and (not self.audible or (priority == "high" and self.truncation))
        if not duplicate:
            self.accepted += 1
            self.ids |= {call_id: number} if call_id else {}
            self.at_once.add(number) if now else self.waiting.insert(0 if priority == "high" else 999, number)
        turns = [{"role": "user", "parts": [{"text": str(-1 if duplicate else number)}]}]
        try:
            self.queue.send_or_queue(turns, priority=priority, tool_call_id=call_id)
        except OSError:
            self.cleared.add(number)  # the caller was told, so it is theirs to retry
            self.ids.pop(call_id, None)
        else:
            assert duplicate or (number in self.sent) == now

    def apply(self, name, *arguments):
        queue = self.queue
        if name == "offer":
            self.offer(*arguments)
        elif name in ("hold", "release"):
            self.held = name == "hold"
            queue.set_held(self.held)
        elif name in ("audio", "reset"):
            self.audible = name == "audio"
            queue.mark_audio_received() if self.audible else queue.reset_audio()
        elif name == "interrupt":
            self.interrupted = True
            queue.mark_interrupted()
        elif name == "clear":
            self.cleared |= set(self.waiting)
            self.waiting, self.ids = [], {}
            queue.clear()
        else:
            self.flushes_allowed += not (self.interrupted or self.held)
            self.audible = self.interrupted = False
            queue.on_turn_complete()

    @rule(calls=st.lists(QUEUE_CALLS, min_size=1, max_size=6))
    def call(self, calls):
        for call in calls:
            self.flushes_allowed, plain = 0, self.trap is None and self.waiting
            with suppress(OSError):
                self.apply(*call)
            assert not (plain and self.flushes_allowed), "a turn's end let nothing out"

    @rule(
        trap=st.just("fail") | st.lists(QUEUE_CALLS, min_size=1, max_size=3) | st.just([("turn",), ("hold",)])
    )
    def on_next_send(self, trap):
        self.trap = trap

    @invariant()
    def each_is_sent_once_or_still_queued_or_cleared(self):
        assert sorted([*self.sent, *self.waiting, *self.cleared]) == list(range(self.accepted))


MACHINES = {
    "reserving sink": (sink_machine(ListSink, lambda sink: sink.messages), 100, 30),
    "plain sink": (sink_machine(PlainSink, lambda sink: sink.messages), 20, 30),
    "queue": (QueueMachine, 60, 20),
}


def run(name, number):
    machine, examples, steps = MACHINES[name]
    seeded = seed(number)(lambda: machine())
    run_state_machine_as_test(seeded, settings=settings(max_examples=examples, stateful_step_count=steps))


@pytest.mark.parametrize("name", MACHINES)
def test_invariants_hold(name):
    run(name, 0)


@pytest.mark.parametrize("number", range(12))
def test_long_walks_agree_with_the_contracts(number):
    """The same oracles without Hypothesis's overhead, so far more steps for the time."""
    chance = random.Random(number)
    for _ in range(4):
        manager, queue = MACHINES["reserving sink"][0](), QueueMachine()
        manager.first_turn()
        queue.start(truncation=chance.random() < 0.5)
        for _ in range(120):
            manager.call(*chance.choice(SIMPLE_CALLS))
            queue.call([chance.choice(SIMPLE_QUEUE_CALLS)])
        manager.the_store_holds_what_was_written()
        manager.frames_and_callbacks_come_once_and_in_order()
        queue.each_is_sent_once_or_still_queued_or_cleared()


@pytest.mark.structure
def test_hypothesis_takes_every_transition_of_the_documented_classes():
    needs = {"queue": "queue", "turn": "reserving sink", "reservation": "reserving sink"}
    charts = [chart for chart in EXPLORED if name_of(chart) in needs]
    for chart in charts:
        table_of(chart).load(chart)
    # Seeds mean other things in other Hypothesis versions, so go on until done, within reason.
    for number in range(1, 40):
        missing = [found.detail for chart in charts for found in unused(chart, table_of(chart).taken())]
        for name in sorted({needs[each.split(":")[0]] for each in missing}):
            run(name, number)
    assert missing == []
