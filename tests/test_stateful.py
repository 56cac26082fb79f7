"""Hypothesis drives the public methods; between them, the machines must take every transition."""

import random
from contextlib import suppress

import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from rig import Rig, brief
from sinks import ListSink, PlainSink

from turnkeeper import BackgroundNotificationQueue, NotificationChanged, ToolCall
from turnkeeper.machines import CHARTS
from turnkeeper.machines.table import table_of
from turnkeeper.testing import sink_machine
from turnkeeper.testing._sink_machine import SIMPLE_CALLS
from turnkeeper.verify import unused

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


def restate(call):
    for _ in range(2):
        call.event("response.output_text.done", item_id=call.wire.last_item, text="A")


def happenings(call, chance):
    """Anything at all that either side can do next, in any order: far more than a real server does."""
    wire, notify = call.wire, call.conversation.notify
    calls = [event.call_id for event in call.of_type(ToolCall)]
    flag = chance.random() < 0.4
    moves = {
        "speech_starts": call.speech_starts,
        "speech_stops": call.speech_stops,
        "hears": lambda: call.hears(chance.choice(["u", "u", " "])),
        "notify": lambda: notify(
            "N", priority="high" if flag else "normal", expires_in=chance.choice([None, 5])
        ),
        "type": lambda: call.closed or call.send_text("t"),
        "answer": lambda: calls and call.answer_tool(chance.choice(calls[-2:]), "r"),
        "held": lambda: call.set_held(flag),
        "playing": lambda: call.set_playing(flag),
        "speaking": lambda: call.set_user_speaking(flag),
        "connected": lambda: call.set_connected(not flag),
        "transcribed": lambda: call.stt and call.turn_id and call.transcribed(call.turn_id, "x" * (not flag)),
        "wait": lambda: call.wait(chance.choice([1, 11, 125])),
        "asks": call.asks,
        "mutters": lambda: (call.set_user_speaking(True), call.set_user_speaking(False)),
        "replies": lambda: call.replies("a"),
        "announces": lambda: (notify("N"), call.starts_announcing("a")),
    }
    if call.provider == "gemini" or wire.response:
        moves |= {
            "says": lambda: call.says(chance.choice(["a", "a", " "])),
            "calls": lambda: call.calls(f"c{len(calls)}", chance.choice(["lookup", "background"])),
            "ends": call.reply_ends,
            "cut": call.reply_is_cut,
        }
    if call.provider == "gemini":
        return moves | {"thinks": call.thinks, "interrupts": call.interrupts}
    moves |= {
        "starts": lambda: call.reply_starts(None if flag else call.request),
        "transcribes": lambda: call.transcribes(chance.choice(["U", ""])),
        "refuses": lambda: call.refuses(call.request or {}),
        "says nothing": lambda: (call.reply_starts(None if flag else call.request), call.reply_ends()),
        "is refused": lambda: (notify("N"), call.refuses(call.request or {})),
        "overlaps": lambda: (call.starts_announcing("a"), call.asks(), call.wait(11), call.transcribes("U")),
        "seeds": lambda: call.adds({"role": "assistant", "content": [{"type": "output_text", "text": "A"}]}),
        "restates": lambda: (call.starts_announcing("a"), restate(call), call.says(chance.choice("a "))),
    }
    return moves


class ConversationMachine(RuleBasedStateMachine):
    @initialize(provider=st.sampled_from(["gemini", "openai"]), stt=st.booleans())
    def start(self, provider, stt):
        self.call = Rig(provider, external_stt=stt, background_tools=["background"])
        self.call.stt, self.changes, self.held, self.checked = stt, {}, False, 0

    @rule(number=st.integers(0, 2**32), steps=st.integers(1, 60))
    def burst(self, number, steps):
        """A few kinds of happening at a time, which reaches deeper than all kinds at once."""
        chance = random.Random(number)
        kinds = chance.sample(sorted(happenings(self.call, chance)), chance.randint(4, 10))
        for _ in range(steps):
            happenings(self.call, chance)[chance.choice(kinds)]()
            self.follow()
        if number % 8 == 7:
            self.call.close()
            self.follow()

    def follow(self):
        for event in self.call.seen[self.checked :]:
            if isinstance(event, NotificationChanged):
                earlier = self.changes.get(event.notification)
                allowed = {None: "queued", "queued": "sent expired failed", "sent": "queued delivered failed"}
                assert event.state in allowed.get(earlier, "").split(), f"{earlier} became {event.state}"
                assert event.state != "sent" or "sent" not in self.changes.values(), "two in flight"
                self.changes[event.notification] = event.state
        self.checked = len(self.call.seen)

    @invariant()
    def commits_are_the_settled_front_of_the_history(self):
        committed = [line.rstrip("/") for line in self.call.committed]
        assert committed == [brief(each).rstrip("/") for each in self.call.history[: len(committed)]]

    @invariant()
    def each_notification_is_as_reported_and_says_what_it_waits_for(self):
        for notification, state in self.changes.items():
            assert (notification.state, bool(notification.waiting_for)) == (
                state,
                state in ("queued", "sent"),
            )

    def teardown(self):
        if hasattr(self, "call"):
            call = self.call
            call.set_held(False)
            call.set_playing(False)
            call.set_connected(True)
            call.wait(100_000)
            self.follow()
            assert not {"queued", "sent"} & set(self.changes.values())
            assert (len(call.committed), call.next_deadline) == (len(call.history), None)


MACHINES = {
    "reserving sink": (sink_machine(ListSink, lambda sink: sink.messages), 100, 30),
    "plain sink": (sink_machine(PlainSink, lambda sink: sink.messages), 20, 30),
    "queue": (QueueMachine, 60, 20),
    "conversation": (ConversationMachine, 200, 8),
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
def test_every_declared_transition_is_taken():
    for chart in CHARTS:
        table_of(chart).load(chart)  # emptied, so that afterwards it holds exactly what the machines took
    # Seeds mean other things in other Hypothesis versions, so go on until done, within reason.
    needs = {"queue": ["queue"]} | dict.fromkeys(
        ["input", "turn", "reply", "reservation"], ("reserving sink",)
    )
    for number in range(1, 30):
        missing = [found.detail for chart in CHARTS for found in unused(chart, table_of(chart).taken())]
        names = {name for each in missing for name in ["conversation", *needs.get(each.split(":")[0], [])]}
        for name in sorted(names):
            run(name, number)
    assert missing == []
