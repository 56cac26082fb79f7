"""Simulated calls through `stay_attached`, with drops and renewals, judged from outside like any other."""

import asyncio
import heapq
import selectors
from contextlib import asynccontextmanager
from functools import partial

from turnkeeper import ToolCall, stay_attached
from turnkeeper.testing import SimulatedCall


class _WorldsTime(selectors.DefaultSelector):
    """Whenever the loop has nothing to do, time jumps to its next timer or to the world's next act."""

    def __init__(self, world, at_rest):
        super().__init__()
        self._world, self._at_rest = world, at_rest

    def select(self, timeout=None):
        agenda, clock = self._world.agenda, self._world.clock
        if timeout == 0:
            clock.now += 1e-10  # the loop rings a timer a nanosecond early, and `tick` would then do nothing
            return []
        if agenda and (timeout is None or agenda[0][0] <= clock.now + timeout):
            due, _, action = heapq.heappop(agenda)
            clock.now = max(clock.now, due)
            asyncio.get_running_loop().call_soon(action)
        elif timeout is None:
            self._at_rest.set()
        else:
            clock.now += timeout + 1e-9
        return []


class Socket:
    def __init__(self, send):
        self.events, self._send = asyncio.Queue(), send

    async def send(self, frame):
        self._send(frame)

    async def __aiter__(self):
        while not isinstance(event := await self.events.get(), Exception):
            yield event
        raise event


def _answer_tools(call, event):
    if isinstance(event, ToolCall):
        chance = call._world.chance
        reply = call._world.scenario.provider == "gemini" or chance.random() < 0.7
        answer = partial(call.conversation.answer_tool, event.call_id, "done", reply=reply)
        call.after(chance.choice([0, 0.3, 2, 15]), answer)


class AttachedCall(SimulatedCall):
    """Here the act "restore" is `renew()`, and "move" is a hand-off to another `connect`."""

    def __init__(self, scenario):
        super().__init__(scenario, _answer_tools, {"lookup": {}}, {})
        self._hand_offs, self._renewing, self._faults, self._online = 0, False, [], False
        self._left_behind = set()  # the replies of earlier sockets

    def _act(self, act):
        if act == "drop" and self._online:
            self._go_offline()
            self._socket.events.put_nowait(ConnectionResetError())
        elif act in ("restore", "move"):
            self._note(act)
            self._hand_offs, self._renewing = self._hand_offs + (act == "move"), True
            self._call.renew(partial(self._connect, self._hand_offs) if act == "move" else None)
        elif act.endswith("keys"):
            # Here frames leave before the judge has read `KeysEntered`, so it could not know their cause.
            self._act("type")
        elif act != "drop":
            before = len(self._world.said)
            super()._act(act)
            if act == "type" and self._renewing:
                self._ledger.for_next_session |= {each.message().text for each in self._world.said[before:]}

    def _go_offline(self):
        self._note("offline")
        self._online, world = False, self._world
        # At a renewal, a reply that only awaits a tool ends whole.
        if self._renewing and world.scenario.provider == "gemini" and world.reply_audible_at is None:
            for said in (each for each in world.replying if not (each.over or each in self._left_behind)):
                world.reply_ends(said, ended_whole=not said.stopped)
            if reply := self._server._reply:
                world.may_tell(reply.said, reply.tells)
            for said in list(world.replying)[-1:]:
                world.may_tell(said, self._ledger._announced)
        self._left_behind.update(world.replying)
        world.drop()
        self._ledger.dropped()

    @asynccontextmanager
    async def _connect(self, hand_offs, handle):
        await asyncio.sleep(self._world.chance.choice([0.2, 2]))
        self._require(hand_offs == self._hand_offs, "a session was opened with the wrong connect")
        self._note("online")
        self._online, self._renewing, self._socket = True, False, Socket(self._frame_leaves)
        self._server = self._servers.open(new_session=True)
        self._ledger.reconnected(carries_on=True)
        self._ledger.for_next_session.clear()
        yield self._socket
        if self._online and not self.conversation.closed:
            self._is_left()

    def _is_left(self):
        world = self._world
        heard_at, is_duplex = world.reply_audible_at, world.scenario.provider == "gpt-live"
        replying = heard_at is not None and world.clock.now < heard_at + self._options.stall_timeout - 1
        hearing = world.ear.is_hearing and world.playback != "provider" and not is_duplex
        if not self._renewing or world.user_audible or replying or hearing:
            self._faults.append("a session was left, though the call was not quiet or no renewal was due")
        self._go_offline()

    def _frame_leaves(self, frame):
        if self._online:
            self._world.frame_is_made(frame)
            self._guarded(self._send, frame)

    def _guarded(self, check, *arguments):
        """An error in a transport would only look like a drop."""
        try:
            check(*arguments)
        except AssertionError as error:
            self._faults.append(str(error))

    def _pass_on(self, event):
        self._socket.events.put_nowait(event)

    async def _read(self):
        async for event in self._call:
            if not isinstance(event, dict):
                self._guarded(self._follow, event)
                self._agent(self, event)

    async def _run(self, at_rest):
        connect, at = partial(self._connect, 0), 0
        async with stay_attached(self.conversation, connect, max_failures=100) as self._call:
            for gap, act in self._world.scenario.acts:
                self._world.after(at := at + gap, partial(self._act, act))
            reading = asyncio.create_task(self._read())
            await at_rest.wait()
            reading.cancel()
            for fault in self._faults:
                self._fail(fault)
            self._require(not self._renewing or self.conversation.closed, "the renewal never came")
            self._check_at_rest()

    def play(self):
        at_rest = asyncio.Event()
        loop = asyncio.SelectorEventLoop(_WorldsTime(self._world, at_rest))
        loop.time = self._world.clock
        loop.set_exception_handler(lambda _, context: self._faults.append(repr(context.get("exception"))))
        try:
            loop.run_until_complete(self._run(at_rest))
        finally:
            loop.close()
        return self


def simulate_attached(scenario):
    return AttachedCall(scenario).play()
