"""The settings of a `Conversation`: checked once, and written at the head of its log."""

import math
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from . import checks
from .audio import AudioFormat, format_named
from .errors import ArgumentValueError
from .shapes import Captions, PlaybackSource

BACKCHANNELS = (
    *("ah", "ahem", "erm", "hm", "hmm", "mhm", "mhmm", "mm"),
    *("mm-hm", "mm-hmm", "uh", "uh-huh", "uhm", "um", "umm"),
)
"""Only sounds, and none that means no."""
HOLDING = {"barge_in_words": 0, "backchannels": BACKCHANNELS, "resume_after": 1, "answer_after": 0}
"""The options that hold a reply, with their defaults."""
_LEFT_OUT: dict[str, object] = {
    "speech_rate": None,
    "barge_in_after": 0,
    "status_events": False,
    "captions": "generated",
}
_LEFT_OUT |= {**HOLDING, "failure_events": False, "portable_prompts": False}
_MAY_BE_INFINITE = ("seal_timeout", "reply_timeout", "stall_timeout", "barge_in_after", "resume_after")


def audio_format(given: object) -> AudioFormat | None:
    if given is None:
        return None
    if not isinstance(given, str | tuple | list):
        raise checks.wrong_type("audio_format", "an AudioFormat or a mime type", given)
    parts = [given] if isinstance(given, str) else given
    if len(parts) not in (1, 2) or (found := format_named(*parts)) is None:
        raise ArgumentValueError(
            "audio_format must be like AudioFormat('pcm16', 24000), 'audio/pcm;rate=16000' or 'audio/pcmu'"
        )
    return found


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
    playback: PlaybackSource | None
    audio_format: AudioFormat | None
    speech_rate: float | None
    frame_ids: bool
    max_batch: int
    idle_after: float | None
    barge_in_after: float
    status_events: bool
    captions: Captions
    barge_in_words: int
    backchannels: tuple[str, ...]
    resume_after: float
    answer_after: float
    failure_events: bool
    portable_prompts: bool

    def __post_init__(self) -> None:
        checks.flag("external_stt", self.external_stt)
        checks.flag("realtime_text", self.realtime_text)
        checks.flag("frame_ids", self.frame_ids)
        checks.seconds("seal_timeout", self.seal_timeout)
        checks.seconds("reply_timeout", self.reply_timeout)
        checks.seconds("stall_timeout", self.stall_timeout)
        checks.flag("status_events", self.status_events)
        checks.seconds("barge_in_after", self.barge_in_after)
        checks.one_of("captions", self.captions, ("generated", "heard"))
        if self.captions == "heard" and self.playback is None:
            raise ArgumentValueError('captions="heard" needs playback=')
        checks.integer("barge_in_words", self.barge_in_words, minimum=0, maximum=100)
        checks.seconds("resume_after", self.resume_after)
        checks.seconds("answer_after", self.answer_after)
        if self.answer_after:
            checks.positive("answer_after", self.answer_after)
        checks.flag("failure_events", self.failure_events)
        checks.flag("portable_prompts", self.portable_prompts)
        checks.integer("max_attempts", self.max_attempts, minimum=1)
        checks.integer("max_batch", self.max_batch, minimum=1)
        if self.speech_rate is not None:
            checks.positive("speech_rate", self.speech_rate)
        if self.max_history is not None:
            checks.integer("max_history", self.max_history, minimum=0, maximum=sys.maxsize)
        if self.idle_after is not None:
            checks.positive("idle_after", self.idle_after)
        if self.playback is not None:
            checks.one_of("playback", self.playback, ("reported", "realtime", "provider"))

    @property
    def gives_audio(self) -> bool:
        return self.playback in ("reported", "realtime")

    def as_json(self) -> dict[str, Any]:
        """JSON has no infinity, so null stands for a timeout that never comes."""
        given = {name: None if value == math.inf else value for name, value in asdict(self).items()}
        return {name: value for name, value in given.items() if _LEFT_OUT.get(name, ...) != value}


def options_in(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a `Conversation`, from what `Options.as_json` wrote in any release."""
    given = {each.name: stored[each.name] for each in fields(Options) if each.name in stored}
    return given | {name: math.inf for name in given if name in _MAY_BE_INFINITE and given[name] is None}
