"""Turns the word of two voice detectors into the marks of utterances."""

from ...machines import detector
from ...machines.runtime.machine import Machine
from ..context import Context
from .placement import Placement

# Seconds by which the provider may signal speech that the application has already heard to its end.
# Longer would merge an utterance that the provider missed with the next one, and lose that one's text.
SIGNAL_LAG = 1


class Detector(Machine, chart=detector.DetectorChart):
    def __init__(self, context: Context, placement: Placement) -> None:
        super().__init__()
        self._timers, self._placement = context.timers, placement
        if context.options.external_stt:
            self.fire(detector.EXPECT_EXTERNAL)

    def provider_started(self, item: str | None) -> None:
        latest = self._placement.latest
        soon = (
            latest is not None and latest.ended is not None and self._timers.now - latest.ended <= SIGNAL_LAG
        )
        self.fire(detector.PROVIDER_STARTED_SOON if soon else detector.PROVIDER_STARTED, item)

    def mark_start(self, item: str | None) -> None:
        self._placement.speech_started(item)

    def mark_end(self, _: None) -> None:
        self._placement.speech_stopped()

    def suspect_speech(self, _: None) -> None:
        self._placement.speech_suspected()

    def confirm_speech(self, _: str | None) -> None:
        self._placement.speech_confirmed()

    def end_question(self, _: None) -> None:
        self._placement.question_over()
