"""A Hypothesis state machine that drives a `TranscriptManager` into a sink, and checks both."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from hypothesis import currently_in_test_context, note
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from .. import checks
from ..documented.transcript import TranscriptManager
from ..shapes import TranscriptFrame, TranscriptSink
from .contract import Contract, Entry

S = TypeVar("S", bound=TranscriptSink)

_SINK_METHODS = (
    "send_to_client",
    "add_user_message",
    "add_assistant_message",
    "reserve_user_message",
    "seal_user_message",
)
_CALLBACKS = (*_SINK_METHODS, "on_before_flush", "on_input_finalized", "on_input_reserved")

_CHARACTERS = st.characters(categories=("L", "N", "P", "S"), exclude_characters="[", include_characters=" \n")
_TEXT = st.sampled_from(["yes", " yes", " ", "", "it's ", "東京"]) | st.text(_CHARACTERS, max_size=6)
_ID = st.integers(0, 2)
_FEEDS = ("correct_input", "handle_output", "show_interrupted_input_partial")
SIMPLE_CALLS: list[tuple[Any, ...]] = [
    *[("flush",), ("flush_input",), ("finalize_interrupted_input_partial",), ("save_output_prefix",)] * 2,
    *[(feed, text) for feed in _FEEDS for text in ("yes", " no ", " ")],
    *[("handle_input", "sure", turn_id) for turn_id in (None, 0, 1)],
    *[("handle_input", " ", None), ("seal_reserved_input", 0, "Exact."), ("seal_pending_input", None)],
]
_CALLS = st.sampled_from(SIMPLE_CALLS)


class InjectedError(Exception):
    """Stands for a store or a socket that is down."""


class _Tap:
    """Stands between the manager and the sink: checks each call, and may fail it or call back in."""

    def __init__(self, machine: "SinkMachine", sink: Any) -> None:
        self._machine, self._contract, self._sink = machine, machine.contract, sink
        self.written = 0
        self.frames: list[TranscriptFrame] = []

    def send_to_client(self, frame: TranscriptFrame) -> None:
        self.frames.append(frame.copy())
        self._machine.called_back("send_to_client")
        self._sink.send_to_client(frame)

    def _write(self, method: str, role: str, text: str) -> tuple[Entry, Any]:
        self._machine.called_back(method)
        assert self.written < len(self._contract.entries), f"{text!r} is written, though nothing is due"
        entry = self._contract.entries[self.written]
        assert (entry.role, entry.text) == (role, text), f"{text!r} is written where {entry.text!r} is due"
        assert (entry.reserved_as is not None) == (method == "reserve_user_message"), (
            f"{method} is the wrong write"
        )
        result = getattr(self._sink, method)(text)
        self.written += 1
        return entry, result

    def add_user_message(self, text: str) -> None:
        self._write("add_user_message", "user", text)

    def add_assistant_message(self, text: str) -> None:
        self._write("add_assistant_message", "assistant", text)

    def reserve_user_message(self, text: str) -> tuple[Entry, Any]:
        return self._write("reserve_user_message", "user", text)

    def seal_user_message(self, slot: tuple[Entry, Any], text: str | None = None) -> bool:
        entry, inner = slot
        assert not entry.sealed, "a slot is sealed twice"
        assert entry.sealing == (text,), f"a slot is sealed with {text!r} where {entry.sealing} is due"
        try:
            self._machine.called_back("seal_user_message")
        except InjectedError:
            entry.sealing = None
            raise
        assert self._sink.seal_user_message(inner, text), (
            "seal_user_message must return True for an open slot"
        )
        entry.sealed, entry.text = True, (text or "").strip() or entry.text
        return True


class SinkMachine(RuleBasedStateMachine):
    make_sink: Callable[[], Any]
    read_history: Callable[[Any], Iterable[tuple[str, str]]]

    def __init__(self) -> None:
        super().__init__()
        self.sink, self.contract = type(self).make_sink(), Contract()
        for name in _SINK_METHODS:
            checks.function(f"the sink's {name}", getattr(self.sink, name, None), optional=True)
        self.reserves = hasattr(self.sink, "reserve_user_message") and hasattr(self.sink, "seal_user_message")
        self.tap = _Tap(self, self.sink)
        self.manager = TranscriptManager(
            self.tap, expects_authoritative_input=True, current_turn_id=lambda: self.contract.turn_id
        )
        self.manager.on_before_flush = self._before_flush
        self.manager.on_input_finalized = self._input_finalized
        self.manager.on_input_reserved = self._input_reserved
        self.finalized: list[str] = []
        self.reserved: list[int] = []
        self.traps: dict[str, tuple[Any, ...] | None] = {}
        self.failures = self.hook_calls = 0
        self.flush_due = False

    def called_back(self, name: str) -> None:
        if name in self.traps:
            call = self.traps.pop(name)
            if call is None:
                self.failures += 1
                raise InjectedError
            self._apply(*call)

    def _before_flush(self) -> None:
        # The turn is committed after this hook, so only then does the contract follow.
        self.hook_calls += 1
        try:
            self.called_back("on_before_flush")
        finally:
            self.contract.flush()

    def _input_finalized(self, text: str) -> None:
        self.finalized.append(text)
        self.called_back("on_input_finalized")

    def _input_reserved(self, turn_id: int) -> None:
        self.reserved.append(turn_id)
        self.called_back("on_input_reserved")

    def _apply(self, method: str, *arguments: Any) -> None:
        if method == "handle_output" and arguments[0].strip():
            # A mark that is new in this turn, so that no text is a repeat across a tool call.
            text = arguments[0]
            arguments = (
                f"{text[: len(text) - len(text.lstrip())]}[{len(self.contract.output)}]{text.lstrip()}",
            )
        if currently_in_test_context():
            note(f"    manager.{method}({', '.join(map(repr, arguments))})")
        if method != "flush":
            due = getattr(self.contract, method)(*arguments)
            assert getattr(self.manager, method)(*arguments) == due, f"{method} must return {due}"
        elif self.flush_due:
            # This flush is inside another, which has had the hook.
            self.contract.flush()
            self.manager.flush()
        else:
            self.flush_due, hook_calls = True, self.hook_calls
            self.manager.flush()
            assert self.hook_calls == hook_calls + 1, "on_before_flush must fire once a flush"

    def call(self, method: str, *arguments: Any) -> None:
        failures, raised = self.failures, False
        try:
            self._apply(method, *arguments)
        except InjectedError:
            raised = True
        self.flush_due = False
        assert raised == (self.failures > failures), "a callback's exception must reach the caller"
        if method == "flush" and not raised:
            assert self.tap.written == len(self.contract.entries), "a flush left a write undone"
            assert not any(each.outstanding and each.sealing for each in self.contract.entries), (
                "a seal is undone"
            )

    @initialize()
    def first_turn(self) -> None:
        self.contract.turn_id = 0 if self.reserves else None

    @rule(turn_id=st.none() | _ID)
    def change_turn_id(self, turn_id: int | None) -> None:
        self.contract.turn_id = turn_id if self.reserves else None

    @rule(text=_TEXT)
    def correct_input(self, text: str) -> None:
        self.call("correct_input", text)

    @rule(text=_TEXT, turn_id=st.none() | _ID)
    def handle_input(self, text: str, turn_id: int | None) -> None:
        self.call("handle_input", text, turn_id)

    @rule(text=_TEXT)
    def handle_input_partial(self, text: str) -> None:
        self.call("handle_input_partial", text)

    @rule(text=_TEXT)
    def handle_output(self, text: str) -> None:
        self.call("handle_output", text)

    @rule()
    def flush(self) -> None:
        self.call("flush")

    @rule(turn_id=_ID, text=_TEXT)
    def seal_reserved_input(self, turn_id: int, text: str) -> None:
        self.call("seal_reserved_input", turn_id, text)

    @rule(calls=st.lists(_CALLS, min_size=6, max_size=24))
    def several(self, calls: list[tuple[Any, ...]]) -> None:
        """Long runs reach the deep states; a failure then shrinks to the single rules."""
        for call in calls:
            self.call(*call)

    @rule(call=_CALLS)
    def one(self, call: tuple[Any, ...]) -> None:
        self.call(*call)

    @rule(callback=st.sampled_from(_CALLBACKS))
    def fail_next(self, callback: str) -> None:
        self.traps[callback] = None

    @rule(callback=st.sampled_from(_CALLBACKS), call=_CALLS)
    def call_back_from(self, callback: str, call: tuple[Any, ...]) -> None:
        self.traps[callback] = call

    @rule(call=_CALLS, text=_TEXT, seal_fails=st.booleans())
    def reserve_and_race(self, call: tuple[Any, ...], text: str, seal_fails: bool) -> None:
        self.traps = {"on_input_reserved": ("seal_reserved_input", 0, text), "on_input_finalized": call}
        self.traps["seal_user_message"] = None if seal_fails else ("seal_reserved_input", 0, "Too late.")
        self.call("correct_input", "rough")
        self.call("flush")

    @invariant()
    def the_store_holds_what_was_written(self) -> None:
        stored = [(role, text.strip()) for role, text in type(self).read_history(self.sink)]
        due = [(entry.role, entry.text) for entry in self.contract.entries[: self.tap.written]]
        assert stored == due, f"the sink holds {stored}, but should hold {due}"

    @invariant()
    def frames_and_callbacks_come_once_and_in_order(self) -> None:
        contract = self.contract
        assert self.tap.frames == contract.frames
        finals = [each for each in contract.frames if each["role"] == "user" and not each["partial"]]
        assert self.finalized == [each["text"] for each in finals if "corrected" not in each]
        written = contract.entries[: self.tap.written]
        assert self.reserved == [entry.reserved_as for entry in written if entry.reserved_as is not None]


def sink_machine(
    make_sink: Callable[[], S], read_history: Callable[[S], Iterable[tuple[str, str]]]
) -> type[RuleBasedStateMachine]:
    """A state machine that fuzzes your sink; give pytest its `TestCase`.

    `make_sink` returns a new, empty sink. `read_history` returns its (role, text) pairs in order, with
    open slots at their provisional text.
    """
    return type("SinkMachine", (SinkMachine,), {"make_sink": make_sink, "read_history": read_history})
