"""What a conversation's events must say of it on any server, however that behaves."""

from collections.abc import Iterator

from ..conversation.conversation import Conversation, Event
from ..conversation.delivery.notification import Notification, NotificationChanged
from ..events import Audio, MessageCommitted, StopAudio

_FOLLOWS = {
    None: ("queued",),
    "queued": ("sent", "expired", "failed", "cancelled"),
    "sent": ("queued", "delivered", "failed", "cancelled"),
}


class Consistency:
    def __init__(self) -> None:
        self._conversation: Conversation | None = None
        self._faults: list[str] = []
        self._committed: dict[int, str] = {}
        self._states: dict[Notification, str] = {}
        self._lines: dict[int, str] = {}
        self._mark: int | None = None

    def _look_at(self, conversation: Conversation) -> None:
        """A call that goes on from a snapshot has its marks and its captions from there on."""
        if conversation is not self._conversation:
            self._conversation, self._mark, self._lines = conversation, None, {}

    def follow(self, conversation: Conversation, event: Event) -> None:
        self._look_at(conversation)
        match event:
            case MessageCommitted(message):
                self._committed[message.id] = message.text
            case NotificationChanged(notification, state):
                if state not in _FOLLOWS.get(before := self._states.get(notification), ()):
                    self._faults.append(f"{notification.text!r} was {before}, and became {state}")
                self._states[notification] = state
            case Audio(data, mark):
                if self._mark is not None and mark != self._mark + len(data):
                    self._faults.append(f"{len(data)} bytes took the mark from {self._mark} to {mark}")
                self._mark = mark
            case StopAudio(mark):
                self._mark = mark
            case {"id": int(number), "text": str(text)}:
                self._lines[number] = text

    def faults(self, conversation: Conversation) -> Iterator[str]:
        yield from self._faults
        for message in conversation.history:
            if (text := self._committed.get(message.id, message.text)) != message.text:
                yield f"{text!r} was committed, and is now {message.text!r}"
        for each in conversation.notifications:
            if self._states.get(each) != each.state:
                yield f"{each.text!r} became {each.state} with no event"
            if not each.waiting_for:
                yield f"{each.text!r} is {each.state}, and waits for nothing"

    def caption_faults(self, conversation: Conversation) -> Iterator[str]:
        """With `frame_ids`, the latest frame of each message has its text. A cut shows at the seal."""
        self._look_at(conversation)
        for message in conversation.history:
            line = self._lines.get(message.id, message.text)
            if line != message.text and not (message.pending and message.unheard):
                yield f"the captions show {line!r}, and the history has {message.text!r}"
