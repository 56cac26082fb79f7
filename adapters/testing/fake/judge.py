"""Watches the conversation of an agent that runs a random scenario, and judges the outcome."""

from collections.abc import Iterator

from ...audio import DEFAULT_FORMAT, bytes_per_second
from ...conversation.core import Core
from ...conversation.history.slots import Slot, UserMessage
from ...events import Message
from .. import oracle
from .live_world import LiveWorld


class Judge:
    def __init__(self, world: LiveWorld) -> None:
        self._world = world
        self._core: Core | None = None
        self._committed: list[Message] = []

    def clock(self) -> float:
        return self._world.clock.now

    def watch(self, core: Core) -> None:
        self._core, self._world.speech_rate = core, core.options.speech_rate
        if self._world.scenario.provider == "cascade":
            self._world.bytes_per_second = bytes_per_second(core.options.audio_format or DEFAULT_FORMAT)
        core.history.on_commit.append(self._note)

    def _note(self, slot: Slot) -> None:
        typed = isinstance(slot, UserMessage) and slot.turn_id is None
        self._committed += [slot.message()] * bool(slot.text and not typed)

    def is_at_rest(self) -> bool:
        world, core = self._world, self._core
        if core is None or core.session.is_in("closed"):
            return True
        return (
            not (world.agenda or world.ear.is_hearing or core.history.slots) and core.router.nothing_is_open
        )

    def faults(self) -> Iterator[str]:
        world, core = self._world, self._core
        yield from oracle.answer_faults(world)
        # The agent has hung up, so the rest never reached it.
        if core is None or core.session.is_in("closed"):
            return
        for call in core.delivery.tools.open.values():
            yield f"the agent never answered {call.call_id}, a call to {call.name}"
        for result in core.delivery.in_line():
            yield f"{result.text!r} is still waiting for {result.public.waiting_for}"
        # With an external STT, only the agent knows what was transcribed.
        if not core.options.external_stt:
            world.playback = "realtime" if core.options.playback == "auto" else core.options.playback
            yield from oracle.history_faults(world, self._committed)
            world.playback = "reported"
