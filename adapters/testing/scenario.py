"""What happens in a simulated call: plain data, so that a failing one shrinks and can be kept as a test."""

import random
from dataclasses import dataclass

from hypothesis import strategies as st

from ..errors import ArgumentValueError

# The other providers need another kind of agent, so they are asked for by name.
_DRAWN = ("gemini", "openai", "xai")
PROVIDERS = (*_DRAWN, "cascade", "gpt-live")
# These need nothing of an agent. The others show it events and states that it may not have asked for.
_PLAIN_ACTS = ("speak", "notify", "type", "urgent", "expiring", "hold", "drop", "unprompted reply")
_DRAWN_ACTS = (*_PLAIN_ACTS, "interrupt", "cancel", "replace", "restore", "move")
# These would take decisions that belong to the agent, such as to hang up, so they happen only by name.
PHONE_ACTS = ("keys", "private keys", "generate reply", "say", "only listen", "hang up")
ACTS = (*_DRAWN_ACTS, *PHONE_ACTS)
_PLAIN_QUIRKS = (
    "late transcripts",
    "missing transcripts",
    "tool calls",
    "empty turns",
    "stalls",
    "talks on",
    "slow link",
    "playback",
    "external stt",
    "older protocol",
    "stray output",
    "server stops",
    "refused text",
    "odd speech ends",
    "server tools",
)
QUIRKS = (
    *_PLAIN_QUIRKS,
    *("reported playback", "realtime playback", "provider playback", "batches"),
    *("lost turn ends", "control tokens", "crossed speech", "carries on"),
    *("held replies", "thinks ahead", "named playback", "no playback", "no holds"),
)
_GAPS = (5.0, 0.0, 0.05, 0.3, 0.7, 1.2, 2.0, 3.0, 12.0)


@dataclass(frozen=True)
class Scenario:
    """`acts` are (seconds after the previous act, what happens). `seed` settles everything left open."""

    provider: str
    acts: tuple[tuple[float, str], ...]
    quirks: tuple[str, ...] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        acts = [act for _, act in self.acts]
        for name, given, known in (
            ("provider", [self.provider], PROVIDERS),
            ("acts", acts, ACTS),
            ("quirks", self.quirks, QUIRKS),
        ):
            if unknown := [each for each in given if each not in known]:
                raise ArgumentValueError(f"{name}: {unknown[0]!r} is not one of {', '.join(known)}")

    @classmethod
    def from_seed(cls, seed: int, *, everything: bool = False) -> "Scenario":
        """A random scenario, for long runs without Hypothesis's bookkeeping."""
        chance = random.Random(seed)
        providers, acts, quirks = _choices(everything)
        weights = (8, 4, 2, 2, *(1 for _ in acts[4:]))
        kinds = chance.choices(acts, weights=weights, k=chance.randint(1, 14))
        timed = tuple((chance.choice(_GAPS), kind) for kind in kinds)
        return cls(chance.choice(providers), timed, tuple(q for q in quirks if chance.random() < 0.5), seed)


def _choices(everything: bool) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    return (_DRAWN, _DRAWN_ACTS, QUIRKS) if everything else (_DRAWN[:2], _PLAIN_ACTS, _PLAIN_QUIRKS)


def calls(
    provider: str | None = None, *, max_acts: int = 12, everything: bool = False
) -> st.SearchStrategy[Scenario]:
    """A Hypothesis strategy for scenarios, on one provider or on several.

    With `everything`, they also turn on options such as `playback`, and use every act but a phone line's.
    """
    providers, kinds, quirks = _choices(everything)
    acts = st.tuples(st.sampled_from(_GAPS), st.sampled_from(("speak", *kinds)))
    return st.builds(
        Scenario,
        st.sampled_from(providers) if provider is None else st.just(provider),
        st.lists(acts, min_size=1, max_size=max_acts).map(tuple),
        st.lists(st.sampled_from(quirks), unique=True).map(tuple),
        st.integers(0, 2**32),
    )
