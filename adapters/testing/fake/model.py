"""The fake provider's model: what a test tells it to do, and what it was given."""

from typing import Any, NamedTuple

from ... import checks


class Move(NamedTuple):
    to: str
    text: str
    tool: str | None = None
    arguments: dict[str, Any] | None = None


class Model:
    """Each reply uses up the first scripted move that fits.

    With none, it reads out the notification, result or typed text that it was last given, and to speech
    it says "Okay."

    Attributes:
        sessions: For each session, the texts that it was given, in order: the caller's speech, restored
            history, typed text, notifications and tools' results.
        frames: Every frame from the client, but for microphone audio.
        audio_bytes: Of microphone audio.
    """

    def __init__(self) -> None:
        self.sessions: list[list[str]] = []
        self.frames: list[dict[str, Any]] = []
        self.audio_bytes = 0
        self._moves: list[Move] = []
        self._latest, self._is_speech = "", True
        # These texts are still speech when a new session is given them as text.
        self._spoken: set[str] = set()

    @property
    def given(self) -> list[str]:
        """The texts of all the sessions."""
        return [text for session in self.sessions for text in session]

    def replies(self, text: str, *, to: str = "") -> None:
        """Say this once, when the latest thing that it was given contains `to`."""
        checks.words("text", text)
        checks.text("to", to)
        self._moves.append(Move(to, text))

    def calls(
        self, tool: str, arguments: dict[str, Any] | None = None, *, to: str = "", saying: str = ""
    ) -> None:
        """Call this tool once, after `saying`, when the latest thing that it was given contains `to`."""
        checks.identifier("tool", tool)
        checks.text("to", to)
        checks.text("saying", saying)
        self._moves.append(Move(to, saying, tool, checks.json_copy("arguments", arguments or {})))

    def _take(self, text: str, *, is_speech: bool = False, is_own: bool = False) -> None:
        self.sessions[-1].append(text)
        self._spoken |= {text} if is_speech else set()
        if not is_own:
            self._latest, self._is_speech = text, is_speech or text in self._spoken

    def _next_move(self, declared: set[str] | None) -> Move:
        for index, move in enumerate(self._moves):
            if move.to in self._latest and (declared is None or move.tool in (None, *declared)):
                return self._moves.pop(index)
        return Move("", "Okay." if self._is_speech else self._latest)
