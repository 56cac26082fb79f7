"""`CallMachine`: the simulator as a Hypothesis state machine, for fuzzing an agent's own rules."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from ..conversation.conversation import Conversation, Event, core_of
from ..events import ToolCall
from ..providers.base import Wire
from .consistency import Consistency
from .disorder import DisorderlyCall, moves_of
from .scenario import Scenario
from .simulator import SimulatedCall

PAUSES = (0, 0.05, 0.3, 0.7, 1.2, 2, 3, 5, 12)
# Hypothesis takes a small integer that starts at 0 for a choice of strategy, and shrinks that very slowly.
_SECONDS = st.integers(1, len(PAUSES)).map(lambda number: PAUSES[number - 1])
_LUCK = st.integers(1, 99)
_QUIRKS = (
    *("late transcripts", "missing transcripts", "talks on", "slow link", "stray output", "odd speech ends"),
    *("lost turn ends", "crossed speech", "held replies"),
)
NEXT_REPLY = {
    "calls a tool": "tool calls",
    "is empty": "empty turns",
    "stalls": "stalls",
    "breaks off": "server stops",
}


def rule_for(act: str) -> Callable[..., None]:
    """A rule in which this act of a `Scenario` happens."""

    def step(self: "CallMachine", then: float, luck: int) -> None:
        self.call.act(act)
        self.time_passes(then, luck)

    return step


def named(**rules: Callable[..., None]) -> list[Callable[..., None]]:
    """Hypothesis prints a rule by its function's name."""
    for name, step in rules.items():
        step.__name__ = step.__qualname__ = name
    return [rule(then=_SECONDS, luck=_LUCK)(step) for step in rules.values()]


class CallMachine(RuleBasedStateMachine):
    """Subclass it, set `provider`, write `on_event`, and add your own rules and invariants.

    In each rule, `then` is the seconds that pass afterwards, and `luck` settles the server's choices in that
    time. So the steps that a failure prints repeat it exactly.

    Attributes:
        call: The `SimulatedCall`.
    """

    provider: ClassVar[str] = "openai"
    options: ClassVar[Mapping[str, Any]] = {}
    """Those of the `Conversation`."""
    tools: ClassVar[Mapping[str, Wire]] = {}
    """Each tool that the model may call, with its arguments."""
    disorderly: ClassVar[bool] = False
    """Whether the server also sends any event at any time. Then only the call's consistency is checked."""
    call: SimulatedCall

    def __init__(self) -> None:
        super().__init__()
        self._begin(self.options)

    @property
    def conversation(self) -> Conversation:
        return self.call.conversation

    def on_event(self, call: SimulatedCall, event: Event) -> object:
        """The agent, which is given each event. It must answer tool calls."""
        if isinstance(event, ToolCall):
            call.conversation.answer_tool(event.call_id, "done")
        return None

    def _begin(self, options: Mapping[str, Any], quirks: tuple[str, ...] = ()) -> None:
        scenario = Scenario(self.provider, (), quirks + ("tool calls",) * bool(self.tools))
        self._consistency = Consistency()
        kind = DisorderlyCall if self.disorderly else SimulatedCall
        self.call = kind(scenario, self._follow, self.tools, dict(options))

    def _follow(self, call: SimulatedCall, event: Event) -> object:
        self._consistency.follow(call.conversation, event)
        return self.on_event(call, event)

    @initialize(quirks=st.lists(st.sampled_from(_QUIRKS), unique=True))
    def the_server_has(self, quirks: list[str]) -> None:
        """Your own `initialize` may have run already, so this keeps the call and changes only its server."""
        self.call._world.take_on(tuple(quirks))

    @rule(then=_SECONDS, luck=_LUCK)
    def time_passes(self, then: float, luck: int) -> None:
        self.call._world.chance.seed(luck)
        self.call.advance(then)

    caller_speaks, caller_types, caller_presses_keys, model_speaks_unasked, line_drops, session_is_lost = (
        named(
            caller_speaks=rule_for("speak"),
            caller_types=rule_for("type"),
            caller_presses_keys=rule_for("keys"),
            model_speaks_unasked=rule_for("unprompted reply"),
            line_drops=rule_for("drop"),
            session_is_lost=rule_for("restore"),
        )
    )

    @rule(reply=st.sampled_from(list(NEXT_REPLY)), then=_SECONDS, luck=_LUCK)
    def caller_asks_and_the_reply(self, reply: str, then: float, luck: int) -> None:
        self.call._world.due_quirk = NEXT_REPLY[reply]
        self.call.act("speak")
        self.time_passes(then + 2, luck)

    @rule(then=_SECONDS, luck=_LUCK)
    def player_lags(self, then: float, luck: int) -> None:
        """From now on the application says that audio plays for a second after each reply's text."""
        self.call._world.take_on(("playback",))
        self.time_passes(then, luck)

    @precondition(lambda self: self.disorderly)
    @rule(how=st.runner().flatmap(lambda self: st.sampled_from(list(moves_of(self.provider)))))
    def server_misbehaves(self, how: str) -> None:
        assert isinstance(self.call, DisorderlyCall)
        self.call.misbehave(how)

    @invariant()
    def events_agree_with_the_conversation(self) -> None:
        """The simulator's other checks run at every frame and event, and once more at the end."""
        self.call.advance(0)
        faults, options = (
            list(self._consistency.faults(self.conversation)),
            core_of(self.conversation).options,
        )
        if options.frame_ids and options.captions == "generated":
            faults += self._consistency.caption_faults(self.conversation)
        if faults:
            raise AssertionError(faults[0])

    def teardown(self) -> None:
        # Hypothesis also calls this after a failure, which a second failure must not hide.
        if sys.exception() is None:
            self.call.finish()
