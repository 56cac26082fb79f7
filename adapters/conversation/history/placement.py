"""What the routes ask of the part that decides which message a piece of text belongs to."""

from typing import Any

from ...shapes import Role
from .slots import AgentMessage, Slot, UserMessage


class Placement:
    """`Exchange` goes by order, `Items` by ids, and `Segmenter` by the times of words.

    Each of them ignores whatever tells it nothing, or cannot come from its kind of provider.
    """

    latest: UserMessage | None = None
    """The user's latest message, while more may come of it."""
    spoken: AgentMessage | None = None
    """Where messages go by order: the open reply, once it has had audio or a transcript."""

    # Voice detection.

    def speech_started(self, item: str | None) -> None: ...
    def speech_suspected(self) -> None: ...
    def speech_confirmed(self) -> None: ...
    def speech_stopped(self) -> None: ...

    def one_stopped(self, item: str | None) -> bool:
        """Returns whether others are still speaking. If so, only this item's speech has been ended."""
        return False

    def discard(self, item: str | None) -> None: ...
    def speech_committed(self, item: str | None) -> None: ...
    def question_over(self) -> None: ...

    def has_uncommitted_speech(self) -> bool:
        return False

    # The user's text.

    def user_text(self, item: str | None, delta: str) -> bool:
        """Returns whether the delta prolongs a question that has no speech signals."""
        return False

    def slot_for_final(self, item: str | None, text: str) -> UserMessage | None:
        """Where messages have ids: the utterance that this final text belongs to, unless it is dropped."""
        return None

    def user_draft(self, item: str | None, text: str) -> None: ...
    def user_transcript(self, slot: UserMessage | None, text: str) -> None: ...
    def name_typed(self, slot: Slot, item: str) -> None: ...
    def item_placed(self, item: str, previous: str | None) -> None: ...
    def timed_out(self, slot: object) -> None: ...
    def turn_dropped(self) -> None: ...

    # The reply.

    def voiced(self, item: str | None) -> AgentMessage | None:
        """The message that a chunk of audio belongs to."""
        return None

    def reply_text(self, item: str | None, delta: str) -> bool:
        """Returns whether the delta is output. A lone space starts nothing."""
        return False

    def written_text(self, delta: str) -> str | None:
        """Returns "shown" or "unspoken"; or None for a lone space, which starts nothing."""
        return None

    def reply_began(self) -> None: ...
    def reply_transcript(self, item: str | None, text: str) -> None: ...
    def timed(self, item: str | None, text: str, start: float, end: float | None) -> None: ...
    def tool_called(self) -> None: ...
    def message_cut(self, item: str | None) -> None: ...
    def interrupted(self) -> None: ...
    def turn_complete(self) -> None: ...
    def reply_over(self) -> None: ...
    def disconnected(self) -> None: ...

    # Where the provider marks no turns.

    def look_at(self, role: Role, text: str, start: float | None, end: float | None) -> Any:
        """End the messages that are over by this delta's time. Returns what is left of it to `place`."""

    def place(self, word: Any) -> None: ...
    def follow_tools(self, *, blocking: bool) -> None: ...
    def end_open_reply(self) -> None: ...

    def ends_sentence(self) -> bool:
        return False
