"""Follows the provider's responses by id, as the response chart directs."""

from .. import limits
from ..machines import response
from ..machines.runtime.machine import Machine
from ..providers.signals import ResponseCreated, ResponseDone
from .context import Context
from .signals import ResponseBegan, ResponseEnded


class Response(Machine, chart=response.ResponseChart):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._signals = context.signals
        self.id: str | None = None
        # Out-of-band responses, and finished ones (None), whose deltas can trail a cancel.
        self._ignored: limits.Recent[str, ResponseCreated | None] = limits.Recent(
            limits.REMEMBERED_PROVIDER_IDS
        )
        self._items_aside: limits.Recent[str, ResponseCreated] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)

    def _is_ours(self, given: ResponseCreated | ResponseDone) -> bool:
        return given.id not in self._ignored and (given.id == self.id or not given.out_of_band)

    def is_aside(self, response_id: object) -> bool:
        return isinstance(response_id, str) and self._ignored.get(response_id) is not None

    def created(self, given: ResponseCreated) -> None:
        if self._is_ours(given):
            self.fire(response.CREATED_AGAIN if given.id == self.id else response.CREATED, given)
        elif given.id not in self._ignored:
            self._ignored.remember(given.id, given)

    def output_added(self, response_id: str | None, item: str | None) -> None:
        if item is not None and (aside := self._ignored.get(response_id or "")):
            self._items_aside.remember(item, aside)

    def item_placed(self, item: str) -> None:
        """An item that joins the conversation shows that its response only seemed out of band."""
        if (given := self._items_aside.pop(item, None)) and self._ignored.pop(given.id, None):
            self.created(ResponseCreated(given.id, False, given.request))

    def takes_output(self, response_id: str | None) -> bool:
        """Whether this output belongs to the conversation."""
        if response_id is None or response_id == self.id:
            self.fire(response.OUTPUT)
        elif response_id in self._ignored:
            return False
        else:
            self.fire(response.OTHER_OUTPUT, response_id)
        return True

    def leave_socket(self) -> None:
        self.fire(response.SOCKET_GONE)

    def takes_end(self, given: ResponseDone) -> bool:
        return self._is_ours(given) and self.id in (None, given.id)

    # Actions.

    def begin(self, given: ResponseCreated) -> None:
        self.id = given.id
        self._signals.append(ResponseBegan(given.request))

    def follow(self, response_id: str) -> None:
        self.id = response_id

    def end_as_cancelled(self, _: ResponseCreated) -> None:
        self._signals.append(ResponseEnded("cancelled", False))

    def end(self, given: ResponseDone) -> None:
        self._forget(given)
        self._signals.append(ResponseEnded(given.outcome, False))

    def end_empty(self, given: ResponseDone) -> None:
        self._forget(given)
        self._signals.append(ResponseEnded(given.outcome, True))

    def let_go(self, _: None) -> None:
        self.id = None

    def _forget(self, given: ResponseDone) -> None:
        self.id = None
        self._ignored.remember(given.id, None)
