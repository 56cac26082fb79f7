"""The settings of a `Conversation`: checked once, and written at the head of its log."""

from dataclasses import dataclass

from . import checks


@dataclass(frozen=True, slots=True)
class Options:
    external_stt: bool
    background_tools: tuple[str, ...]
    seal_timeout: float
    reply_timeout: float
    stall_timeout: float
    max_attempts: int
    max_history: int | None
    realtime_text: bool

    def __post_init__(self) -> None:
        checks.flag("external_stt", self.external_stt)
        checks.flag("realtime_text", self.realtime_text)
        checks.seconds("seal_timeout", self.seal_timeout)
        checks.seconds("reply_timeout", self.reply_timeout)
        checks.seconds("stall_timeout", self.stall_timeout)
        checks.integer("max_attempts", self.max_attempts, minimum=1)
        if self.max_history is not None:
            checks.integer("max_history", self.max_history, minimum=0)
