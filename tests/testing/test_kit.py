"""`turnkeeper.testing`: the simulator on our own code, and the kit catching other people's faults."""

from dataclasses import replace

import pytest
from hypothesis import Phase, given, settings
from hypothesis.stateful import run_state_machine_as_test
from sinks import ListSink

from turnkeeper import Conversation, ToolCall
from turnkeeper.testing import FakeClock, Scenario, calls, simulate, sink_machine


@settings(max_examples=300)
@given(calls())
def test_simulated_calls_come_out_right(scenario):
    call = simulate(scenario, playback=None)
    assert call.conversation.history == call.said


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_seeded_calls_with_everything_come_out_right(first):
    played = [simulate(Scenario.from_seed(seed, everything=True)) for seed in range(first, first + 100)]
    assert any(message.unheard for call in played for message in call.conversation.history)
    assert any(each.state == "cancelled" for call in played for each in call.notifications)


def test_the_simulated_caller_notices_words_that_were_stored_unheard(monkeypatch):
    monkeypatch.setattr("turnkeeper.text.heard.Timeline.heard_length", lambda _, text, *__: len(text))
    scenario = Scenario("openai", ((0, "speak"), (3, "speak")), ("reported playback",), 0)
    with pytest.raises(AssertionError, match="is stored, but the caller heard"):
        [simulate(replace(scenario, seed=seed)) for seed in range(20)]


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_seeded_calls_come_out_right(first):
    ended = {
        each.state
        for seed in range(first, first + 100)
        for each in simulate(Scenario.from_seed(seed)).notifications
    }
    assert ended == {"delivered", "expired", "failed"}


OLD_WITH_STT = ("external stt", "older protocol")
FOUND = {
    "an announcement outlived an interruption around its call": (
        "gemini",
        [(0, "notify"), (1.2, "speak")],
        ("late transcripts", "tool calls", "older protocol"),
    ),
    "a blocking call passed for the telling": ("gemini", [(0, "notify")], ("tool calls", "stalls")),
    "a stalled response was asked for a reply for ever": (
        "openai",
        [(0, "notify")],
        ("tool calls", "stalls"),
    ),
    "a question was doubled when its interruption came after it": (
        "gemini",
        [(0.7, "type"), (3, "speak")],
        ("tool calls", "slow link", *OLD_WITH_STT),
    ),
    "a question was doubled when a reply raced it": (
        "gemini",
        [(0, "speak"), (3, "speak")],
        ("slow link", *OLD_WITH_STT),
    ),
    "a reply to speech that only the application heard delivered": (
        "gemini",
        [(0, "notify"), (1.2, "speak")],
        ("empty turns", *OLD_WITH_STT),
    ),
    "an interruption before any speech left the announcement in flight": (
        "gemini",
        [(0, "notify"), (0.7, "speak")],
        ("late transcripts", "tool calls", "older protocol"),
    ),
}


@pytest.mark.parametrize("fault", FOUND)
def test_shrunk_calls_that_once_failed(fault):
    # Many seeds, so that the case survives changes to the order of the simulator's draws.
    provider, acts, quirks = FOUND[fault]
    for seed in range(400):
        call = simulate(Scenario(provider, tuple(acts), quirks, seed), playback=None)
        assert call.conversation.history == call.said


def test_the_simulator_catches_an_agent_that_leaves_a_call_unanswered():
    def agent(call, event):
        if isinstance(event, ToolCall) and event.name == "weather":
            call.conversation.answer_tool(event.call_id, event.arguments["city"])

    @given(calls("openai"))
    def check(scenario):
        simulate(scenario, agent, tools={"weather": {"city": "Oslo"}, "forgotten": {}})

    with pytest.raises(AssertionError, match=r"never answered call_\d+, a call to forgotten"):
        check()


class AppendsOnSeal(ListSink):
    def seal_user_message(self, slot, text=None):
        if text and text.strip():
            del self.messages[slot]
            self.messages.append(("user", text))
        return True


class ErasesOnBlank(ListSink):
    def seal_user_message(self, slot, text=None):
        if text is not None:
            self.messages[slot] = ("user", text)
        return True


class DropsRepeats(ListSink):
    def add_user_message(self, text):
        if ("user", text) not in self.messages:
            super().add_user_message(text)


@pytest.mark.structure
@pytest.mark.parametrize("faulty", [ErasesOnBlank, DropsRepeats])
def test_the_sink_machine_catches_a_faulty_sink(faulty):
    machine = sink_machine(faulty, lambda sink: sink.messages)
    with pytest.raises(AssertionError, match="the sink holds"):
        run_state_machine_as_test(machine, settings=settings(phases=[Phase.generate]))  # shrinking is slow


@pytest.mark.structure
def test_the_sink_machine_shrinks_a_failure_to_a_short_trace():
    machine = sink_machine(AppendsOnSeal, lambda sink: sink.messages)
    with pytest.raises(AssertionError, match="the sink holds") as caught:
        run_state_machine_as_test(machine, settings=settings(report_multiple_bugs=False))
    steps = [note for note in caught.value.__notes__ if note.startswith("state.") and "=" in note]
    assert 1 <= len(steps) <= 5


def test_the_fake_clock_ticks_at_each_deadline_on_the_way():
    conversation = Conversation("gemini", clock=(clock := FakeClock()))
    notification = conversation.notify("result")
    clock.advance(25, conversation)
    assert (clock(), notification.state, notification.attempts) == (25, "failed", 2)


def test_a_misspelt_scenario_is_refused():
    with pytest.raises(ValueError, match="acts: 'shout'"):
        Scenario("gemini", ((0, "shout"),))


@pytest.mark.parametrize(
    ("provider", "seed"),
    [
        ("gemini", 6195),
        ("gemini", 13225),
        ("gemini", 19300),
        ("gpt-live", 22171),
        ("gpt-live", 47069),
        ("openai", 32682),
    ],
    ids=[
        "no audio",
        "typing as it plays",
        "typing on a slow link",
        "emoji",
        "two words at one instant",
        "no sound behind a cut",
    ],
)
def test_rare_calls_from_the_fuzz_campaign_end_with_a_history(provider, seed):
    assert simulate(
        replace(Scenario.from_seed(seed, everything=True), provider=provider)
    ).conversation.history
