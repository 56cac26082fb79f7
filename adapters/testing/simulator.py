"""Plays a scenario against a `Conversation` and an agent, and checks the outcome against the truth."""

import heapq
import json
from collections import Counter, deque
from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from typing import Any

from .. import checks
from ..conversation.conversation import Conversation, Event, core_of
from ..conversation.delivery.notification import Notification, NotificationChanged, result_of
from ..events import (
    Audio,
    Idle,
    KeysEntered,
    Message,
    MessageCommitted,
    Status,
    StopAudio,
    ToolCall,
    ToolCallCancelled,
)
from ..providers.base import Wire
from ..wire import whole
from . import oracle
from .ledger import Ledger
from .said import Said
from .scenario import ACTS, Scenario
from .servers import Servers
from .world import World

Agent = Callable[["SimulatedCall", Event], object]

_MAX_STEPS = 50_000
_TRACE_LINES = 60
_USERS_ACTS = ("speak", "type", "keys", "private keys")


class _WatchedConversation(Conversation):
    """Typed text, results and interruptions are part of the truth, whoever gives them."""

    world: World
    ledger: Ledger
    unanswered: dict[str, str]

    def set_answering(self, answering: bool) -> None:
        was_listening, self.world.only_listens = self.world.only_listens, not answering
        if not (answering or was_listening):
            self.world.stop_reply()
            self.ledger.interrupted()
        elif answering and was_listening:
            self.ledger.answering_again()
        super().set_answering(answering)

    def hang_up(self, goodbye: str | None = None, *, audio: bytes | None = None) -> None:
        super().hang_up(goodbye, audio=audio)
        self.world.has_hung_up = True

    def send_text(self, text: str) -> None:
        super().send_text(text)
        self.world.said.append(Said("user", text))
        self.ledger.asked()

    def answer_tool(self, call_id: str, result: object, *, reply: bool = True) -> bool:
        # In these cases no frame need show the call's id.
        if not reply or self.world.scenario.provider == "cascade":
            self.unanswered.pop(call_id, None)
        if (taken := super().answer_tool(call_id, result, reply=reply)) and reply:
            self.ledger.asked(by_result=True)
        return taken

    def interrupt(self, message_id: int | None = None) -> bool:
        if (has_cut := super().interrupt(message_id)) or message_id is None:
            self.ledger.interrupted()
        return has_cut


class SimulatedCall:
    """What an agent sees of a simulated call, and what `simulate` returns."""

    def __init__(
        self, scenario: Scenario, agent: Agent, tools: Mapping[str, Wire], options: dict[str, Any]
    ) -> None:
        self._world = world = World(scenario, tools, self._receive)
        world.external_stt = options.setdefault("external_stt", world.external_stt)
        sources = ("provider",) * (scenario.provider == "openai") + ("reported", "realtime")
        chosen = [source for source in sources if world.has(f"{source} playback")]
        source = chosen[scenario.seed % len(chosen)] if chosen else "realtime"
        quirky: dict[str, dict[str, Any]] = {
            "named playback": {"playback": source},
            "no playback": {} if chosen else {"playback": None},
            "batches": {"max_batch": 3},
        }
        options = {
            name: value for quirk in filter(world.has, quirky) for name, value in quirky[quirk].items()
        } | options
        if scenario.provider == "cascade" and options.get("playback", "auto") is not None:
            if world.has("no holds") and not world.has("held replies"):
                options = {"barge_in_words": 0, "answer_after": 0} | options
            if world.has("thinks ahead"):
                options = {"playback": "auto", "answer_after": 0.4} | options
        conversation = _WatchedConversation(scenario.provider, clock=world.clock, **options)
        given = core_of(conversation).options
        world.playback = source if given.playback == "auto" else given.playback
        if scenario.provider == "cascade" and world.playback:
            world.holds, world.waits = given.barge_in_words != 0, given.answer_after != 0
        self._ledger = Ledger(world, given.max_attempts, given.reply_timeout)
        conversation.world, conversation.ledger = world, self._ledger
        self.conversation: Conversation = conversation
        """The current one: the act "move" replaces it."""
        self.notifications: list[Notification] = []
        """Every notification so far, the scenario's and the agent's."""
        self._agent, self._options = agent, core_of(conversation).options
        world.speech_rate = self._options.speech_rate
        self._servers = Servers(world)
        self._server = self._servers.open()
        self._records = options.get("record") is not None
        self._online, self._playing, self._holds, self._busy_until = True, False, 0, 0.0
        self._before_move: set[Said] = set()
        self._withdrawn: set[Notification] = set()
        self._idle_in_a_row = 0
        self._committed: list[Message] = []
        self._unanswered: dict[str, str] = {}
        conversation.unanswered = self._unanswered
        self._trace: deque[tuple[float, str, object]] = deque(maxlen=_TRACE_LINES)
        world.on_speech_end = self._ask_transcriber

    @property
    def said(self) -> list[Message]:
        """What was really said, as far as its text reached the client, whether or not it was heard."""
        return [message for said in self._world.said if (message := said.message()).text]

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        """Run `action` later in simulated time: the stand-in for a slow tool."""
        checks.function("action", action)
        self._world.after(seconds, lambda: checks.ran(action()))

    def act(self, act: str, after: float = 0) -> None:
        """Have one of a scenario's acts happen, this many seconds from now."""
        checks.one_of("act", act, ACTS)
        self._world.after(after, partial(self._act, act))

    def advance(self, seconds: float) -> None:
        """Let this much time pass, with all that happens in it."""
        checks.wait("seconds", seconds)
        end = self._world.clock.now + seconds
        self._run_until(end)
        self._world.clock.now = end

    def finish(self) -> None:
        """Let the call come to rest, and raise `AssertionError` unless it came out right."""
        self._run_until(inf)
        self._check_at_rest()

    def _play(self) -> None:
        at = 0.0
        for gap, act in self._world.scenario.acts:
            self.act(act, at := at + gap)
        self.finish()

    def _run_until(self, end: float) -> None:
        world = self._world
        self._pump()
        for _ in range(_MAX_STEPS):
            deadline = self.conversation.next_deadline
            is_over = end == inf and not world.agenda and self._is_only_idle()
            deadline = inf if deadline is None or is_over else deadline
            if world.agenda and world.agenda[0][0] <= min(deadline, end):
                world.clock.now, _, action = heapq.heappop(world.agenda)
                action()
            elif deadline <= end and deadline < inf:
                world.clock.now = max(world.clock.now, deadline)
                self._note("tick")
                self.conversation.tick()
            else:
                return
            self._pump()
        self._fail("the call never comes to rest")

    def _is_only_idle(self) -> bool:
        """An idle call ticks for ever, so it is at rest once the agent has been told a few times."""
        return self._idle_in_a_row >= 3

    # The caller and the application.

    def _act(self, act: str) -> None:
        world, conversation = self._world, self.conversation
        if conversation.closed:
            return
        # One person does one thing at a time. Without speech signals, only its transcript places an
        # utterance, so nothing else reaches the client's history until that has come.
        places_at_once = act != "speak" or world.external_stt
        unplaced = places_at_once and not self._server.signals_speech and world.has("late transcripts")
        if act in _USERS_ACTS and (wait := self._busy_until + 7 * unplaced - world.clock.now) > 0:
            world.after(wait + 0.01, partial(self._act, act))
            return
        self._note(act)
        if act == "speak" and self._online:
            self._speak()
        elif act == "type":
            conversation.send_text("typed" + whole("".join(world.pieces())))
        elif act in ("keys", "private keys"):
            for key in f"{world.chance.randrange(10_000)}#":
                conversation.press_key(key, private=act == "private keys")
        elif act in ("generate reply", "say"):
            speak = conversation.say if act == "say" else conversation.generate_reply
            speak(f"result {len(self.notifications) + 1}")
        elif act == "only listen" and world.scenario.provider == "cascade" and not world.only_listens:
            conversation.set_answering(False)
            world.after(world.chance.uniform(0.5, 8), lambda: self.conversation.set_answering(True))
        elif act == "hang up":
            conversation.hang_up(world.chance.choice([None, "Goodbye."]))
        elif act in ("notify", "urgent", "expiring", "replace"):
            conversation.notify(
                f"result {len(self.notifications) + 1}",
                priority="high" if act == "urgent" else "normal",
                expires_in=3 if act == "expiring" else None,
                key="table" if act == "replace" else None,
            )
        elif act == "cancel" and self.notifications:
            if (notification := world.chance.choice(self.notifications[-2:])).cancel():
                self._withdrawn.add(notification)
                # The application has withdrawn the result that was owed.
                if notification.tool_call_id:
                    self._ledger.excuse()
        elif (
            act == "interrupt"
            and world.playback
            and (self._server.signals_speech or not world.has("late transcripts"))
        ):
            world.stop_reply()
            conversation.interrupt()
        elif act == "hold":
            self._hold(+1)
            world.after(world.chance.uniform(0.5, 8), partial(self._hold, -1))
        elif act in ("drop", "restore", "move") and self._online:
            self._online = False
            world.drop()
            self._ledger.dropped()
            # A log is of one conversation.
            if act == "move" and not self._records:
                self._move()
            else:
                conversation.set_connected(False)
            resumes = act == "drop" and world.scenario.provider != "gpt-live"
            world.after(world.chance.choice([0.2, 2, 15]), partial(self._reconnect, restore=not resumes))
        elif act == "unprompted reply" and self._online:
            self._server.volunteer()

    def _move(self) -> None:
        """To another process, as far as the conversation can tell. Its handles do not move."""
        world, old = self._world, self.conversation
        world.stop_reply()
        snapshot = json.loads(json.dumps(old.snapshot()))
        self.conversation = new = _WatchedConversation.from_snapshot(snapshot, clock=world.clock)
        new.world, new.ledger, new.unanswered = world, self._ledger, self._unanswered
        self._playing, self._before_move = False, set(world.said)
        results = list(map(result_of, old.notifications))
        told = [each for each, said, _ in world.tellings if said.generated and said.seconds_unheard() < 0.51]
        lapsing = [
            each
            for each in results
            if each.expires_at <= world.clock.now or each.is_in("unwanted") or each.public in told
        ]
        lost = Counter(each.text for each in results) - Counter(
            each.text for each in [*lapsing, *map(result_of, new.notifications)]
        )
        self._require(not lost or new.closed, f"{list(lost)} did not move")
        self.notifications[:] = [each for each in self.notifications if each not in old.notifications]

    def _speak(self) -> None:
        world, said, seconds = self._world, Said("user"), self._world.chance.uniform(0.3, 2.5)
        self._busy_until = world.clock.now + seconds + 2 * world.latency
        world.over_link(partial(self._server.hear, said, seconds))
        if world.external_stt and not self._server.signals_speech:
            world.begins(said, signalled=True)
            self.conversation.set_user_speaking(True)
            world.after(seconds, partial(self._stop_speaking, said))

    def _stop_speaking(self, said: Said) -> None:
        self._world.speech_ends(said)
        self.conversation.set_user_speaking(False)

    def _ask_transcriber(self, said: Said) -> None:
        world, turn_id = self._world, self.conversation.turn_id
        if world.external_stt and turn_id is not None and not world.has("missing transcripts", 0.2):
            text = "" if world.has("missing transcripts", 0.2) else f"Exactly {turn_id}."

            def report() -> None:
                self._note("transcribed", (turn_id, text))
                # The transcriber of earlier speech went with its process.
                if said not in self._before_move:
                    said.exact = text
                    self.conversation.transcribed(turn_id, text)

            slowest = min(6 if world.has("late transcripts") else 0.5, 0.9 * self._options.seal_timeout)
            world.after(world.chance.uniform(0, slowest), report)

    def _hold(self, change: int) -> None:
        self._holds += change
        self.conversation.set_held(self._holds > 0)

    def _reconnect(self, *, restore: bool) -> None:
        self._note("reconnect")
        self._online, self._server = True, self._servers.open(new_session=restore)
        self._ledger.reconnected(carries_on=(carries_on := restore and self._world.has("carries on")))
        # `stay_attached` carries on like this.
        if carries_on:
            core_of(self.conversation).carry_on(resumed=False)
        else:
            self.conversation.set_connected(True, restore=restore)

    def _follow_playback(self) -> None:
        heard_at = self._world.reply_audible_at
        self._playing = heard_at is not None and self._world.clock.now < heard_at + 1
        self.conversation.set_playing(self._playing)
        if self._playing:
            self._world.after(1, self._follow_playback)

    # The client's loop.

    def _receive(self, event: Wire) -> None:
        self._note("<-", event)
        self._ledger.received(event)
        if not self._playing and self._world.reply_audible_at is not None and self._world.has("playback"):
            self._follow_playback()
        self._pass_on(event)

    def _pass_on(self, event: Wire) -> None:
        self.conversation.receive(event)
        self._pump()

    def _take_frames(self) -> list[Wire]:
        return self.conversation.data_to_send()

    def _pump(self) -> None:
        while True:
            frames, events = self._take_frames(), self.conversation.events()
            for frame in frames:
                self._world.frame_is_made(frame)
            for event in events:
                self._follow(event)
            for frame in frames:
                self._send(frame)
            if not events:
                return
            for event in events:
                checks.ran(self._agent(self, event))

    def _follow(self, event: Event) -> None:
        world = self._world
        self._idle_in_a_row = event.count if isinstance(event, Idle) else 0
        if isinstance(event, Audio):
            if said := world.ear.speaker_of(event.data):
                # A reply that was only paused goes on.
                said.stopped &= not world.holds
                said.message_id = event.message_id
            heard_in = world.ear.play(said, len(event.data) / world.bytes_per_second)
            if world.playback == "reported":
                world.after(heard_in, lambda: self.conversation.played(event.mark))
        elif isinstance(event, StopAudio):
            self._note("stop audio")
            self._ledger.disturbed()
            world.ear.stop()
            world.stop_reply()
        elif isinstance(event, MessageCommitted):
            self._committed.append(event.message)
            if event.message.role == "user":
                self._ledger.user_committed()
        elif isinstance(event, KeysEntered):
            count = len(event.keys.removesuffix("#"))
            entered = f"{count} key{'s' * (count != 1)}, withheld" if event.private else event.keys
            world.said.append(Said("user", f"Keypad: {entered}"))
            if not event.private:
                self._ledger.asked()
        elif isinstance(event, ToolCall):
            self._unanswered[event.call_id] = event.name
            self._ledger.excuse()
        elif isinstance(event, ToolCallCancelled):
            self._unanswered.pop(event.call_id, None)
        elif isinstance(event, NotificationChanged):
            self._note(event.state, event.notification.text)
            self._unanswered.pop(event.notification.tool_call_id or "", None)
            if event.notification not in self.notifications:
                self.notifications.append(event.notification)
            if event.notification.priority == "high":
                self._ledger.disturbed()
            if event.state in ("queued", "failed"):
                world.may_be_withheld(event.notification)
            if event.state == "sent" and not world.has_hung_up:
                self._check_moment()

    def _send(self, frame: Wire) -> None:
        self._note("->", frame)
        told, written = self._ledger.carried_by(frame, self.conversation.notifications), json.dumps(frame)
        for fault in self._ledger.frame_faults(frame, told, self._committed):
            self._fail(fault)
        self._require(self._withdrawn.isdisjoint(told), "a cancelled notification was sent")
        self._world.frame_leaves(frame)
        for call_id in [call_id for call_id in self._unanswered if f'"{call_id}"' in written]:
            del self._unanswered[call_id]
        self._world.over_link(partial(self._server.take, frame, told))

    # The checks.

    def _note(self, what: str, detail: object = "") -> None:
        self._trace.append((self._world.clock.now, what, detail))

    def _fail(self, what: str) -> None:
        trace = "\n".join(f"{at:8.2f} {step} {detail}"[:200] for at, step, detail in self._trace)
        raise AssertionError(f"{what}\n{self._world.scenario}\nThe last steps:\n{trace}")

    def _require(self, holds: object, what: str) -> None:
        if not holds:
            self._fail(what)

    def _check_moment(self) -> None:
        world, heard_at = self._world, self._world.reply_audible_at
        replying = heard_at is not None and world.clock.now < heard_at + self._options.stall_timeout - 1
        self._require(not world.user_audible, "a notification was sent over the user")
        self._require(not replying, "a notification was sent over a reply")
        self._require(
            self._online and not self._playing, "a notification was sent offline or during playback"
        )
        self._require(
            world.playback == "provider" or not world.ear.is_hearing, "a notification was sent over audio"
        )
        self._require(not world.server_calls, "a notification was sent while the server ran a tool")
        self._require(not self._holds, "a notification was sent while held")

    def _check_at_rest(self) -> None:
        world, conversation = self._world, self.conversation
        self._require(conversation.closed or not world.has_hung_up, "the call is still open after hang_up")
        # The agent has hung up, so the rest of the truth never reached it.
        if conversation.closed:
            return
        for fault in (*oracle.answer_faults(world), *self._ledger.faults_at_rest()):
            self._fail(fault)
        for call_id, name in self._unanswered.items():
            self._fail(f"the agent never answered {call_id}, a call to {name}")
        for fault in oracle.history_faults(world, self._committed):
            self._fail(fault)
        for fault in oracle.hearing_faults(world, self._committed):
            self._fail(fault)
        for notification in self.notifications:
            for fault in oracle.notification_faults(
                world, notification, result_of(notification).max_attempts
            ):
                self._fail(fault)
        conversation.close()
        left = [each for each in conversation.events() if not isinstance(each, Status)]
        self._require(not left, "something was still open when the call came to rest")


def _answer_tools(call: SimulatedCall, event: Event) -> None:
    if isinstance(event, ToolCall):
        delay = call._world.chance.choice([0, 0.3, 2, 15])
        call.after(delay, lambda: call.conversation.answer_tool(event.call_id, "done"))


def simulate(
    scenario: Scenario,
    agent: Agent = _answer_tools,
    *,
    tools: Mapping[str, Wire] | None = None,
    **options: Any,
) -> SimulatedCall:
    """Run one call to its end, and raise `AssertionError` unless it came out right.

    `agent(call, event)` gets each of the conversation's events, and must answer tool calls. `tools`
    maps each name that the model may call to its arguments. `options` go to the `Conversation`.
    """
    checks.function("agent", agent)
    call = SimulatedCall(scenario, agent, tools or {"lookup": {}}, options)
    call._play()
    return call
