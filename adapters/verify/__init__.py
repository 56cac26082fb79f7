"""Explores the charts as the adapters compose them, and gives a verdict on each property."""

import gc
import os
import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

from ..machines.runtime.declaring import Chart, Rule, name_of, regions, rules
from ..machines.runtime.explorer import Counterexample, Exploration, explore, walk
from ..machines.runtime.table import table_of
from . import properties
from .cascade import CascadeModel
from .catalog import EXPLORED
from .delivery import DeliveryModel
from .documented import ManagerModel, QueueModel
from .hearing import HearingModel
from .history import HistoryModel
from .holding import HoldingModel
from .late_text import LateTextModel
from .model import BaseModel
from .phone import PhoneModel
from .sessions import GoodbyeModel, ReplaysModel, ResultsModel
from .settings import SettingsModel
from .whole.moves import DuplexModel, WholeModel

_WALK = 100


@dataclass(frozen=True)
class Scope:
    """One model, with its bounds. Each bound is on what is alive at once: calls are of any length."""

    name: str
    bounds: str
    build: Callable[..., BaseModel]
    walks: int = 0
    """If any, it is walked at random and not explored, and `build` takes the walk's source of chance."""

    def search(self, *, shortest: bool = True) -> Exploration:
        return walk(self.build, self.walks, _WALK) if self.walks else explore(self.build, shortest=shortest)

    @property
    def checks(self) -> tuple[properties.Property, ...]:
        return self.build(*[random.Random(0)] * bool(self.walks)).checks


def _walked(name: str, model: Callable[..., BaseModel], walks: int, only: str = "") -> Scope:
    """The walks make `only` the moves that begin with one of these."""
    bounds = f"{walks} walks of {_WALK} moves; {only or 'every input and option'}"
    return Scope(name, bounds, partial(model, tuple(only.split(", "))), walks)


def _whole(provider: str, walks: int, only: str = "") -> Scope:
    model = DuplexModel if provider == "gpt-live" else WholeModel
    return _walked(f"whole call, {provider}", partial(model, provider), walks, only)


def _delivery(provider: str, notifications: int, attempts: int, features: str) -> Scope:
    build = partial(DeliveryModel, provider, notifications, attempts, frozenset(features.split(", ")))
    return Scope(
        f"delivery, {provider}", f"{notifications} alive, max_attempts={attempts}; {features}", build
    )


def _history(provider: str, slots: int, features: str) -> Scope:
    build = partial(HistoryModel, provider, slots, frozenset(features.split(", ")))
    return Scope(f"history, {provider}", f"{slots} uncommitted; {features}", build)


def _hearing(provider: str, source: str, replies: int, words: int, features: str) -> Scope:
    build = partial(HearingModel, provider, source, replies, words, frozenset(features.split(", ")))
    return Scope(f"playback, {provider}", f"{source}, {replies} replies of {words} words; {features}", build)


def _cascade(attempts: int, features: str) -> Scope:
    build = partial(CascadeModel, frozenset(features.split(", ")), attempts)
    return Scope("cascade", f"2 uncommitted, max_attempts={attempts}; {features}", build)


SCOPES = (
    _whole("gemini", 120),
    _whole("openai", 120),
    _whole("xai", 40),
    _whole("cascade", 100),
    _whole("gpt-live", 80),
    _whole("gemini", 60, "renew, leave, drop, connect, wait, speech, start, call, answer, give_handle, end"),
    _whole("xai", 40, "renew, leave, connect, wait, speech, start, say, end completed"),
    _whole("cascade", 20, "suspect, hear, wait, speech, start, say, end"),
    _whole("cascade", 30, "idle, job, wait, speech, hear blank"),
    _whole("cascade", 20, "wait, hear, start, say text, call tool"),
    _whole("gemini", 40, "notify normal, speech, suspect, interrupt, wait"),
    _whole("openai", 40, "notify filler, call, answer, start, end, speech, interrupt, wait"),
    _whole("gemini", 40, "start_thinking, say text, generate, next_message, interrupt, end, wait"),
    _whole("gemini", 40, "start, say, play, generate, type, interrupt, end, drop, connect, wait"),
    _whole("openai", 30, "renew, leave, connect, speech, start, call, end, wait"),
    _walked("held replies", HoldingModel, 220),
    _walked(
        "held replies",
        HoldingModel,
        60,
        "moment, wait, starts, stops, type, say, tool_round, end",
    ),
    Scope("late text", f"150 walks of {_WALK} moves; no options, two speakers", LateTextModel, 150),
    _walked("session settings", SettingsModel, 300),
    _walked(
        "session settings",
        SettingsModel,
        400,
        "notify, record, start, audio, end, moment, wait, refuse, close, play, type, interrupt",
    ),
    _walked("session settings", SettingsModel, 20, "host_reconnects, type, start, stops, end, wait"),
    _walked("phone line", PhoneModel, 400),
    _walked("phone line", PhoneModel, 150, "when_heard, hang_up, move, type, starts, wait"),
    _walked("phone line", PhoneModel, 40, "hang_up, start, stops, end, moment, wait"),
    Scope("TranscriptManager", "3 turn ids, 2 utterance ids", ManagerModel),
    Scope("queue", "3 queued", partial(QueueModel, False)),
    Scope("queue", "3 queued; message_truncation", partial(QueueModel, True)),
    _history("gemini", 2, "provider speech, close"),
    _history("gemini", 1, "provider speech, tools, slow stalls"),
    _history("gemini", 3, "provider speech, application speech"),
    _history("gemini", 1, "text parts, tools"),
    _history("gemini", 2, "external STT, provider speech, application speech"),
    _history("openai", 2, "provider speech, tools, close"),
    _history("openai", 2, "provider speech, repeats"),
    _history("openai", 1, "external STT, provider speech, application speech, early deltas"),
    _history("openai", 1, "provider speech, application speech, early deltas"),
    _history("openai", 2, "external STT"),
    _delivery("gemini", 1, 1, "normal, tools, provider speech, thoughts"),
    _delivery("gemini", 1, 1, "normal, high, hold, link"),
    _delivery("openai", 1, 1, "normal, high, hold, tools"),
    _delivery("openai", 1, 1, "high, provider speech"),
    _delivery("gemini", 3, 2, "normal, high, provider speech, close"),
    _delivery("openai", 3, 2, "normal, high, link"),
    _delivery("openai", 2, 2, "normal, expiring, hold, close"),
    _delivery("openai", 1, 1, "normal, provider speech, application speech, repeats"),
    _delivery("openai", 1, 1, "normal, provider playback, application playback, repeats"),
    _delivery("openai", 1, 1, "high, provider playback, repeats"),
    _delivery("openai", 1, 1, "normal, server tools, refused text"),
    _delivery("openai", 1, 1, "normal, provider speech, link, slow sends"),
    _delivery("gemini", 1, 1, "normal, application speech, slow sends"),
    _delivery("gemini", 1, 1, "normal, tools, link, slow sends"),
    _delivery("openai", 0, 2, "typing, echoes, refused tool replies"),
    _delivery("openai", 1, 1, "normal, typing, application speech, slow stalls"),
    _delivery("gemini", 1, 1, "normal, tools, quick tools, typing, thoughts, link, close, slow stalls"),
    _delivery("openai", 1, 2, "normal, cancel, slow sends, link, close"),
    _delivery("openai", 1, 2, "normal, provider playback, clears, link, refused text, close"),
    _delivery("gemini", 2, 2, "normal, cancel, batches"),
    _delivery("gemini", 1, 1, "normal, tools, link, sessions"),
    _delivery("openai", 1, 1, "normal, typing, link, sessions"),
    _delivery("openai", 1, 1, "normal, hanging up, provider speech"),
    _delivery("xai", 1, 1, "high, hanging up, provider speech"),
    _delivery("xai", 1, 1, "high, provider speech, slow stalls"),
    _hearing("openai", "reported", 1, 2, "normal, interrupt"),
    _hearing("openai", "reported", 1, 1, "speech, toggle"),
    _hearing("openai", "realtime", 2, 1, "high, drop"),
    _hearing("openai", "provider", 2, 1, "drop"),
    _hearing("openai", "provider", 1, 1, "normal, interrupt, close"),
    _hearing("gemini", "reported", 1, 2, "tools, stray"),
    _hearing("gemini", "reported", 1, 1, "normal, stalls, close"),
    _hearing("gemini", "reported", 1, 1, "normal, crossing, drop"),
    _hearing("gemini", "realtime", 1, 1, "speech, idle, no transcripts"),
    _cascade(2, "text"),
    _cascade(2, "notify, playback"),
    _cascade(1, "notify"),
    _cascade(1, "tools"),
    Scope("sessions, gemini", "1 tool call", partial(ResultsModel, "gemini")),
    Scope("sessions, openai", "1 tool call", partial(ResultsModel, "openai")),
    Scope("sessions, gemini", "a goodbye, and snapshots", GoodbyeModel),
    Scope("sessions, openai", "3 messages given again", ReplaysModel),
)


@dataclass(frozen=True)
class Result:
    scope: Scope
    exploration: Exploration
    taken: dict[str, set[Rule]]
    """By chart, the transitions that have run since `empty_tables`."""


def check(scope: Scope) -> Result:
    return Result(scope, scope.search(), {name_of(chart): table_of(chart).taken() for chart in EXPLORED})


def empty_tables() -> None:
    for table in map(table_of, EXPLORED):
        table.load(table.chart)


def _start_worker() -> None:
    empty_tables()
    # Exploring makes objects so fast that the collector would take a fifth of the time.
    gc.freeze()
    gc.set_threshold(50_000, 50)


def check_all() -> Iterator[Result]:
    with ProcessPoolExecutor(min(len(SCOPES), os.cpu_count() or 1), initializer=_start_worker) as pool:
        yield from pool.map(check, SCOPES)


def unused(chart: type[Chart], taken: set[Rule]) -> Iterator[Counterexample]:
    """The states that these transitions never enter, and the transitions that are not among them."""
    name, reached = name_of(chart), {rule.target for rule in taken}
    for states in regions(chart).values():
        for state in states:
            if not state.initial and state.id not in reached:
                yield Counterexample(properties.REACHABLE.name, f"{name}: {state.id}", ())
    for rule in rules(chart):
        if rule.does_something and rule not in taken:
            yield Counterexample(properties.LIVE.name, f"{name}: {rule}", ())


def verdicts(results: Sequence[Result]) -> dict[properties.Property, Counterexample | bool]:
    """For each property: True if it holds, a counterexample, or False if a failure cut its search short."""
    failed = [result for result in results if result.exploration.counterexample]
    found = [result.exploration.counterexample for result in failed if result.exploration.counterexample]
    if not failed:
        for chart in EXPLORED:
            found += unused(
                table_of(chart).chart, set().union(*(each.taken[name_of(chart)] for each in results))
            )
    cut_short = {checked for result in failed for checked in result.scope.checks}
    judged: dict[properties.Property, Counterexample | bool] = {}
    for each in properties.ALL:
        examples = [example for example in found if example.name == each.name]
        decided = each not in cut_short and (bool(each.charts) or not failed)
        judged[each] = min(examples, key=lambda example: len(example.trace)) if examples else decided
    return judged
