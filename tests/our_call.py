"""`CallMachine` with all that an application can do. Hypothesis and seeds drive the same rules."""

import random
from collections import Counter
from typing import ClassVar

from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, rule

from turnkeeper import Audio, ToolCall
from turnkeeper.conversation.conversation import core_of
from turnkeeper.testing import CallMachine, Scenario
from turnkeeper.testing.call_machine import NEXT_REPLY, PAUSES
from turnkeeper.testing.disorder import moves_of
from turnkeeper.testing.scenario import ACTS, PROVIDERS
from turnkeeper.verify.whole.checks import as_it_stands

OPTIONS = {
    "playback": ["auto", "auto", None, "reported", "realtime"],
    "max_batch": [1, 3],
    "max_attempts": [1, 2, 3],
    "barge_in_after": [0, 0, 0, 0.5],
    "idle_after": [None, 2],
    "external_stt": [False, False, True],
    "frame_ids": [False, True],
    "stall_timeout": [20, 120],
}
ON_ONE_PROVIDER = {
    "gemini": {"realtime_text": [False, False, True]},
    "openai": {"playback": [*OPTIONS["playback"], "provider"]},
    "cascade": {"answer_after": [None, None, 0.4], "playback": ["auto", "reported"]},
    "gpt-live": {"external_stt": [False], "barge_in_after": [0]},
}
A_SECOND = bytes(48_000)


def notify(**options):
    return lambda self: self.conversation.notify("News.", **options)


def on_a_call(act):
    return lambda self: self.call.calls and act(self.conversation, self.call.calls[-1])


def with_audio(act):
    return lambda self: self.core.router.gives_audio and act(self)


def answer(age, **options):
    return lambda self: [
        self.conversation.answer_tool(each, "done", **options) for each in self.call.calls[-age:][:1]
    ]


def set_draining(self, draining):
    self.call.is_draining = draining
    self.core.end_send()


def send_one_frame(self):
    self.call.is_draining = False
    if self.core.router.sending:
        self.core.end_send()
    elif frame := self.core.begin_send():
        self.call.frames.append(frame)


def next_socket(self, *, resumed=False):
    self.conversation.set_connected(False)
    self.core.carry_on(resumed and self.provider == "gemini")


def answer_a_loop(self):
    for _ in range(25 * (self.provider == "cascade")):
        self.call.misbehave("calls a tool")
        self.call.misbehave("ends its reply")
        self.call.advance(0)
        answer(1)(self)
        self.call.advance(0)


def set_answering(answering):
    return lambda self: self.provider == "cascade" and self.conversation.set_answering(answering)


def move_to_another_process(self):
    """The snapshot must equal a drop. What a goodbye waits for does not move, and nor does unheard audio."""
    set_draining(self, True)
    self.call.advance(0)
    old = self.conversation
    is_comparable = old.snapshot()["state"] == "open" and not (
        self.core.options.playback and self.core.history.under_way()
    )
    self.call._move()
    if is_comparable:
        old.set_connected(False)
        moved, dropped = as_it_stands(self.conversation), as_it_stands(old)
        assert moved == dropped, f"a snapshot gives {moved}, and a drop {dropped}"


# The orderly server's judge does not know what these should do, so they need a disorderly one.
UNJUDGED = {
    "notifies": notify(),
    "notifies urgently": notify(priority="high"),
    "notifies once": notify(max_attempts=1),
    "notifies by key": lambda self: self.conversation.notify("Keyed.", key="key"),
    "queues a reply": lambda self: self.conversation.generate_reply("Greet the caller."),
    "notifies protected": notify(interruptible=False),
    "plays a recording": with_audio(notify(audio=A_SECOND)),
    "plays a protected recording": with_audio(notify(audio=A_SECOND, interruptible=False)),
    "plays a filler": with_audio(on_a_call(lambda c, id: c.notify("Filler.", audio=A_SECOND, during=id))),
    "plays a late filler": with_audio(
        on_a_call(lambda c, id: c.notify("Filler.", audio=A_SECOND, during=id, delay=1))
    ),
    "says words": lambda self: self.conversation.say("Exact words."),
    "cancels": lambda self: [each.cancel() for each in self.conversation.notifications[:1]],
    "types": lambda self: self.conversation.send_text("Typed."),
    "answers": answer(1),
    "answers an earlier call": answer(2),
    "answers a loop of calls": answer_a_loop,
    "answers quietly": answer(1, reply=False),
    "interrupts": lambda self: self.conversation.interrupt(),
    "presses a key": lambda self: self.conversation.press_key("1"),
    "presses a private key": lambda self: self.conversation.press_key("2", private=True),
    "holds": lambda self: self.conversation.set_held(True),
    "releases": lambda self: self.conversation.set_held(False),
    "starts playing": lambda self: self.conversation.set_playing(True),
    "stops playing": lambda self: self.conversation.set_playing(False),
    "reports a mark": with_audio(
        lambda self: self.core.options.playback != "realtime" and self.conversation.played(self.mark)
    ),
    "app hears speech begin": lambda self: self.conversation.set_user_speaking(True),
    "app hears speech end": lambda self: self.conversation.set_user_speaking(False),
    "gives a transcript": lambda self: (
        self.core.options.external_stt
        and self.conversation.turn_id
        and self.conversation.transcribed(self.conversation.turn_id, "Exact.")
    ),
    "adds a context": lambda self: self.conversation.add_context("Context."),
    "starts a job": lambda self: self.core.set_working(True),
    "ends a job": lambda self: self.core.set_working(False),
    "sets the idle time": lambda self: self.conversation.set_idle_after(1),
    "only listens": set_answering(False),
    "answers again": set_answering(True),
    "disconnects": lambda self: self.conversation.set_connected(False),
    "connects": lambda self: self.conversation.set_connected(True),
    "restores": lambda self: self.conversation.set_connected(True, restore=True),
    "is rejected": lambda self: (self.core.rejected(), self.core.carry_on(False)),
    "renews": lambda self: self.core.renew(False),
    "renews at once": lambda self: self.core.renew(True),
    "takes a new socket": next_socket,
    "resumes": lambda self: next_socket(self, resumed=True),
    "moves to another process": move_to_another_process,
    "stops sending": lambda self: set_draining(self, False),
    "sends again": lambda self: set_draining(self, True),
    "sends one frame": send_one_frame,
    "closes when heard": lambda self: self.conversation.close(when_heard=True),
    "hangs up": lambda self: self.conversation.hang_up("Goodbye."),
    "closes": lambda self: self.conversation.close(),
}
# A walk dwells on one of these at a time, since chance seldom brings such moves together.
THEMES = [
    theme.split(", ")
    for theme in (
        "",
        "notifies, gives a whole reply unasked, starts a reply unasked, ends its reply, refuses a request",
        "notifies, gives a whole reply unasked, starts the requested reply, refuses an item, closes",
        "hears a word, says words, app hears speech begin, app hears speech end, ends its reply",
        "hears a word, says words, app hears speech begin, app hears speech end, is interrupted",
        "calls a tool, answers, notifies, resumes, refuses an item, hears speech begin, stops sending",
        "calls a background tool, ends its reply, resumes, answers, notifies",
        "types, transcribes, gives a whole reply, hears speech begin, hears speech end, speaks aloud",
        "closes when heard, speaks aloud, moves to another process, connects, notifies",
        "renews, hears speech begin, hears speech end, gives a whole reply, takes a new socket",
        "notifies protected, speaks aloud, calls a tool, ends its reply, interrupts",
        "notifies, sends one frame, cancels, calls a tool, is interrupted, is rejected, connects",
        "sets the idle time, hears speech begin, hears speech end, transcribes nothing, starts a job",
        "calls a tool, plays a filler, plays a late filler, notifies by key, queues a reply, holds",
        "writes, calls a tool, gives short audio, says words",
    )
]
LAST_ACTS = ("hang up", "hangs up", "closes", "closes when heard")


class OurCall(CallMachine):
    tools: ClassVar = {"lookup": {}}
    mark = 0

    @property
    def core(self):
        return core_of(self.conversation)

    @classmethod
    def acts(cls):
        return list(UNJUDGED) if cls.disorderly else list(ACTS)

    def on_event(self, call, event):
        if isinstance(event, Audio):
            self.mark = event.mark
        elif isinstance(event, ToolCall) and not self.disorderly:
            delay = call._world.chance.choice([0, 0.3, 2, 15])
            call.after(delay, lambda: call.conversation.answer_tool(event.call_id, "done"))

    @initialize(seed=st.integers(0, 999))
    def the_server_has(self, seed):
        """The options and the quirks are drawn together."""
        chance, choices = random.Random(seed), OPTIONS | ON_ONE_PROVIDER.get(self.provider, {})
        if self.disorderly:
            options = {name: chance.choice(values) for name, values in choices.items()}
            self._begin(options | {"background_tools": ["background"]})
        else:
            self._begin({}, Scenario.from_seed(seed, everything=True).quirks)

    @rule(act=st.runner().flatmap(lambda self: st.sampled_from(self.acts())))
    def application(self, act):
        if not self.disorderly:
            self.call.act(act)
        elif not self.conversation.closed:
            UNJUDGED[act](self)

    @invariant()
    def two_of_a_kind_never_go_together(self):
        live = Counter((each.text, each.state) for each in self.conversation.notifications)
        assert live["Filler.", "sent"] <= 1, "two fillers play at once"
        assert live["Keyed.", "queued"] <= 1, "a notification outlived its replacement"

    def teardown(self):
        if self.disorderly:
            set_draining(self, True)
            self.conversation.set_user_speaking(False)
        super().teardown()


def machine_for(provider, disorderly):
    return type("OurCall", (OurCall,), {"provider": provider, "disorderly": disorderly})


MACHINES = [machine_for(provider, disorderly) for provider in PROVIDERS for disorderly in (False, True)]


def steps_of(machine):
    """Each rule with each of its arguments, by who makes the move."""
    waits = [("time_passes", {"then": then, "luck": 0}) for then in (*PAUSES[1:], 30)]
    acts = [("application", {"act": act}) for act in machine.acts()]
    if machine.disorderly:
        return waits, acts, [("server_misbehaves", {"how": how}) for how in moves_of(machine.provider)]
    asks = [("caller_asks_and_the_reply", {"reply": reply, "then": 0, "luck": 0}) for reply in NEXT_REPLY]
    return waits, acts, [("caller_speaks", {"then": 0, "luck": 0}), *asks]


def walk(machine, seed, length=150):
    """A few kinds of move at a time, which reaches deeper than all kinds at once. Returns the call."""
    chance, state, made = random.Random(seed), machine(), [f"the_server_has(seed={seed})"]
    state.the_server_has(seed=seed)
    try:
        for number in range(length if machine.disorderly else length // 5):
            if number % 50 == 0:
                waits, acts, server = steps_of(machine)
                acts = [each for each in acts if number or each[1]["act"] not in LAST_ACTS]
                steps = chance.sample(waits, 2) + chance.sample(acts, chance.randint(1, 6))
                steps += chance.sample(server, min(len(server), chance.randint(1, 8)))
                theme = chance.choice(THEMES)
                steps += [each for each in acts + server if next(iter(each[1].values())) in theme] * 2
            name, arguments = chance.choice(steps)
            arguments = arguments | ({"luck": seed + number} if "luck" in arguments else {})
            made.append(f"{name}(**{arguments})")
            getattr(state, name)(**arguments)
            state.events_agree_with_the_conversation()
            state.two_of_a_kind_never_go_together()
        state.teardown()
    except Exception as error:
        error.add_note("\n".join(f"state.{each}" for each in made))
        raise
    return state.call
