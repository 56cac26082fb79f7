"""The settings of a `Conversation`: checked once, and written at the head of its log."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from . import checks
from .audio import AudioFormat, format_named
from .errors import ArgumentValueError
from .shapes import Captions, PlaybackSource

WaitFunction = Callable[[str, str], float]
"""Takes the turn's text and the agent's last words, and returns the seconds to wait before answering."""

HESITATIONS = ("ah", "ahem", "eh", "er", "erm", "hm", "hmm", "mm", "uh", "uhm", "um", "umm")
_ASSENT = (
    *("aha", "mhm", "mhmm", "mm-hm", "mm-hmm", "oh", "uh-huh"),
    *("aye", "yea", "yeah", "yep", "yes", "yup"),
    *("all right", "alright", "ok", "okay", "okey-dokey", "right", "sure"),
    *("cool", "fine", "good", "great", "nice", "perfect", "wow"),
    *("absolutely", "correct", "exactly", "indeed", "of course", "that's right", "true"),
    *("got it", "gotcha", "I know", "I see", "makes sense", "understood"),
)
BACKCHANNELS = tuple(sorted((*HESITATIONS, *_ASSENT)))
"""What English speakers say to show that they are listening. None of it means no."""

HOLDING: dict[str, Any] = {
    "barge_in_words": None,
    "backchannels": BACKCHANNELS,
    "resume_after": 1,
    "answer_after": None,
}
"""The options that hold a reply, with their defaults."""

A_FUNCTION = "function"
"""Stands for a function given as `answer_after`, in a log or a snapshot."""

_IF_ABSENT: dict[str, object] = {
    "speech_rate": None,
    "barge_in_after": 0,
    "status_events": False,
    "captions": "generated",
    "barge_in_words": 0,
    "resume_after": 1,
    "answer_after": 0,
    "failure_events": False,
    "portable_prompts": False,
}
"""What a log or a snapshot means by leaving an option out. A new default never changes these."""
_BACKCHANNELS_IF_ABSENT = (
    *("ah", "ahem", "erm", "hm", "hmm", "mhm", "mhmm", "mm"),
    *("mm-hm", "mm-hmm", "uh", "uh-huh", "uhm", "um", "umm"),
)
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
    """The options as they were given. None in `barge_in_words`, `answer_after` or `portable_prompts` leaves
    the choice to turnkeeper.
    """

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
    barge_in_words: int | None
    backchannels: tuple[str, ...]
    resume_after: float
    answer_after: float | WaitFunction | None
    failure_events: bool
    portable_prompts: bool | None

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
            raise ArgumentValueError('captions="heard" needs playback, which is None')
        if self.barge_in_words is not None:
            checks.integer("barge_in_words", self.barge_in_words, minimum=0, maximum=100)
        checks.seconds("resume_after", self.resume_after)
        if callable(self.answer_after):
            checks.function("answer_after", self.answer_after)
        elif self.answer_after is not None:
            checks.wait("answer_after", self.answer_after)
        checks.flag("failure_events", self.failure_events)
        if self.portable_prompts is not None:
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
            checks.one_of("playback", self.playback, ("auto", "reported", "realtime", "provider"))

    @property
    def gives_audio(self) -> bool:
        return self.playback in ("auto", "reported", "realtime")

    @property
    def promises_audio(self) -> bool:
        """Whether an option was given that makes sense only in a call with audio."""
        return bool(self.captions == "heard" or self.barge_in_words or self.answer_after)

    def as_json(self) -> dict[str, Any]:
        """JSON has no infinity, so null stands for a timeout that never comes."""
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        given |= {name: None for name, value in given.items() if value == math.inf}
        given |= {"answer_after": A_FUNCTION} if callable(self.answer_after) else {}
        absent = _IF_ABSENT | {"backchannels": _backchannels_if_absent(given)}
        return {name: value for name, value in given.items() if absent.get(name, ...) != value}


def _backchannels_if_absent(stored: Mapping[str, Any]) -> tuple[str, ...]:
    return (
        _BACKCHANNELS_IF_ABSENT
        if stored.get("barge_in_words") or stored.get("answer_after")
        else BACKCHANNELS
    )


def options_in(stored: Mapping[str, Any], wait_function: WaitFunction | None = None) -> dict[str, Any]:
    """The arguments of a `Conversation`, from what `Options.as_json` wrote in any release.

    `wait_function` takes the place of a function that was given as `answer_after`.
    """
    given = {"playback": None, **_IF_ABSENT, "backchannels": _backchannels_if_absent(stored)}
    given |= {each.name: stored[each.name] for each in fields(Options) if each.name in stored}
    given |= {"answer_after": wait_function} if given["answer_after"] == A_FUNCTION else {}
    return given | {name: math.inf for name in given if name in _MAY_BE_INFINITE and given[name] is None}
