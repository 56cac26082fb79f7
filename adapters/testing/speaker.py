"""The server's own player, as on WebRTC and SIP."""

from ..wire import OpenAIWire
from .said import Said
from .world import Process, World


class Speaker:
    def __init__(self, world: World, wire: OpenAIWire) -> None:
        self._world, self._wire = world, wire
        # These are the items of the audio that is now playing.
        self._items: dict[Said, str] = {}
        world.unreported = set()
        self.generating = False

    def play(self, said: Said, item: str, seconds: float) -> None:
        world, was_silent = self._world, not self._items
        self._items[said], self.generating = item, True
        world.ear.play(said, seconds)
        world.unreported.add(said)
        if was_silent:
            world.emit(self._wire.playback("started"))
            items = self._items
            world.run(self._until_drained(), lambda: items is self._items)

    def _until_drained(self) -> Process:
        world, patience = self._world, 20
        while world.ear.is_hearing or (self.generating and (patience := patience - 1)):
            yield max(world.ear.free_at - world.clock(), 0.1)
        items, self._items = self._items, {}
        world.emit(self._wire.playback("stopped"), lambda: world.unreported.difference_update(items))

    def clear(self) -> None:
        items, self._items = self._items, {}
        if items:
            cut = self._world.ear.stop() or list(items)[-1:]
            self._world.emit(
                self._wire.playback("cleared"), lambda: self._world.unreported.difference_update(items)
            )
            for said in cut:
                said.stopped = True
                self._world.emit(self._wire.truncates(items[said], int(said.seconds_heard() * 1000)))
