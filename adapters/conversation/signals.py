"""What one part of a conversation has to tell another. The router passes each on."""

from typing import Any

from ..signals import Signal
from ..text.heard import Played

# From the history.


class UserGotIn(Signal):
    """A new question began, so the next reply may be to that."""


class UserAsked(Signal):
    """Text showed that the user has spoken, though no speech signal did."""


class SlotTimedOut(Signal):
    slot: object


# From delivery.


class Connected(Signal): ...


class Disconnected(Signal): ...


class Closed(Signal): ...


class CloseDue(Signal):
    """The goodbye has been heard."""


class FloorFree(Signal): ...


class FloorClosed(Signal):
    """Nothing that waits for the floor will get it."""


class ProviderSpeechStalled(Signal): ...


class ApplicationSpeechStalled(Signal): ...


class ReplyBegan(Signal): ...


class ReplySpoke(Signal):
    """The reply has begun to produce output, or has gone on after a pause."""


class ReplyCut(Signal): ...


class ReplyLost(Signal):
    """The reply stalled, or its socket went."""


class ReplyOver(Signal): ...


class TurnDropped(Signal):
    """The reply that was due never came."""


class EndMissing(Signal):
    """The reply is whole, though the provider has not said that it is over."""


class ReplyCompleted(Signal):
    """It said something, and ended whole."""


class Crossed(Signal):
    """An announcement has begun over the user."""


class PollDue(Signal): ...


class RequestDue(Signal): ...


class CancelDue(Signal): ...


class CutDue(Signal):
    """Something urgent may cut the audio that is playing."""


class ReplyWanted(Signal): ...


class ReplyUnwanted(Signal): ...


class Announced(Signal): ...


class Told(Signal):
    texts: list[str]


class AnnouncementOver(Signal): ...


class AnnouncementUnanswered(Signal): ...


class BackOff(Signal):
    """The model had nothing to say, so the next attempt waits as if a reply were due."""


class ToolsChanged(Signal): ...


class ResultKnown(Signal):
    call: Any
    text: str


class ResultLost(Signal):
    """Its answer did not reach the model, or cannot."""

    call: Any
    text: str


class CallIdReused(Signal):
    call_id: str


class ToolAnswered(Signal):
    call: Any
    result: object
    reply: bool


# From the response chart.


class ResponseBegan(Signal):
    request: str | None


class ResponseEnded(Signal):
    outcome: str
    empty: bool


# From playback.


class ClearDue(Signal):
    """The server must drop the audio that it still holds."""


class Playing(Signal):
    playing: bool


class ServerFinished(Signal): ...


class ServerCleared(Signal): ...


class ServerAudioLost(Signal):
    """The socket went while the server was playing."""


class AudioCut(Signal):
    harmless: bool
    """Whether the latest reply counts as heard whole, all the same."""


class MessageHeard(Signal):
    message: Any


class MessageShortened(Signal):
    message: Any
    played: Played


class MessageUnheard(Signal):
    message: Any
    played: Played


class DeleteDue(Signal):
    """None of this item's audio was passed on, so there is no time to truncate it at."""

    item: str


class TruncateDue(Signal):
    item: str
    milliseconds: int
