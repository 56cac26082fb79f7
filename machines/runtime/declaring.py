"""What every chart is declared with, and how a declaration is read back."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, NewType

from statemachine import State, StateChart
from statemachine.factory import StateMachineMetaclass
from statemachine.transition import Transition
from statemachine.transition_list import TransitionList

Event = NewType("Event", str)
"""Each chart's file names its events as constants of this type, and a machine takes nothing else."""


class Fact(NamedTuple):
    """Something that is true or false of the whole call. `~fact` is its opposite."""

    name: str
    is_true: bool = True

    def __invert__(self) -> "Fact":
        return Fact(self.name, not self.is_true)

    def __str__(self) -> str:
        return self.name if self.is_true else f"not {self.name}"


UNEXPECTED = "unexpected"
RAISE = "raise_"
TELL = "tell_"
ALLOW = "allow"
"""An action that only makes `fire` return True."""


class _SetUpWhenInterpreted(StateMachineMetaclass):
    """Puts off the search for callbacks by naming convention, which is half the cost of declaring a chart.

    Only python-statemachine's own interpreter needs those callbacks, and a call never starts it.
    """

    def _setup(cls) -> None: ...

    def __call__(cls, *arguments: Any, **named: Any) -> Any:
        super()._setup()  # type: ignore[no-untyped-call]
        return super().__call__(*arguments, **named)


class Chart(StateChart[Any], metaclass=_SetUpWhenInterpreted):
    """A statechart in which neither an unhandled event nor an exception can pass unseen."""

    allow_event_without_transition = False
    catch_errors_as_events = False
    named_guards: ClassVar[Mapping[str, str]] = {}


def stay(*states: State, on: str | list[str] | None = None, cond: str | None = None) -> TransitionList:
    """Each of these states takes the event and remains. Without actions, it ignores the event."""
    transitions = TransitionList()
    for state in states:
        transitions |= state.to(None, on=on, cond=cond)
    return transitions


def never(*states: State) -> TransitionList:
    """The adapters cannot send the event in these states. If one does, the table raises."""
    return stay(*states, on=UNEXPECTED)


def then(event: Event) -> str:
    """An action that raises another event of the same chart, which waits until this transition is over."""
    return RAISE + event


def tell(report: str) -> str:
    """An action that gives the router a report, for the other charts."""
    return TELL + report


def is_built_in(action: str) -> bool:
    return action in (UNEXPECTED, ALLOW) or action.startswith((RAISE, TELL))


def when(*conditions: Fact | str) -> str:
    """A guard, in python-statemachine's own form. A string is a state of this chart, perhaps after `not`."""
    return " and ".join(
        str(each) if isinstance(each, Fact) else re.sub(r"(\w+)$", r"In('\1')", each) for each in conditions
    )


class Rule(NamedTuple):
    """One declared transition, in plain values."""

    source: str
    event: str
    guard: str
    target: str
    actions: tuple[str, ...]

    @property
    def possible(self) -> bool:
        return UNEXPECTED not in self.actions

    @property
    def does_something(self) -> bool:
        return self.possible and (bool(self.actions) or self.source != self.target)

    @property
    def condition(self) -> str:
        return self.guard.replace("In('", "").replace("')", "")

    @property
    def conditions(self) -> list[Fact | str]:
        """What `when` was given."""
        written = self.guard.split(" and ") if self.guard else []
        return [
            each.replace("In('", "").removesuffix("')")
            if each.endswith("')")
            else Fact(each.removeprefix("not "), not each.startswith("not "))
            for each in written
        ]

    @property
    def facts(self) -> list[Fact]:
        return [each for each in self.conditions if isinstance(each, Fact)]

    def holds(self, states: tuple[str, ...], is_true: Callable[[str], bool]) -> bool:
        """Whether the guard holds in these states. A fact is read only if the answer still depends on it."""
        asked = (each for each in self.conditions if isinstance(each, str))
        if any((each.removeprefix("not ") in states) == each.startswith("not ") for each in asked):
            return False
        return all(is_true(fact.name) == fact.is_true for fact in self.facts)

    @property
    def label(self) -> str:
        guard = f" [{self.condition}]" if self.guard else ""
        return f"{self.event}{guard} {self.effects}".rstrip()

    @property
    def effects(self) -> str:
        written = ", ".join(self.actions).replace(RAISE, "raise ").replace(TELL, "tell ")
        return written and f"/ {written}"

    def __str__(self) -> str:
        return f"{self.source} --{self.label}--> {self.target}"


def rule_of(transition: Transition) -> Rule:
    return Rule(
        transition.source.id,
        str(transition.event),
        " and ".join(str(spec) for spec in transition.cond),
        (transition.target or transition.source).id,
        tuple(str(spec) for spec in transition.on if not spec.is_convention),
    )


def name_of(chart: type[Chart]) -> str:
    return re.sub("(?<=.)([A-Z])", r"_\1", chart.__name__.removesuffix("Chart")).lower()


def regions(chart: type[Chart]) -> dict[str, list[State]]:
    """The states of each parallel region, in declared order. A flat chart is one region."""
    top = list(chart.states)
    if top[0].parallel:
        return {region.id: list(region.states) for region in top[0].states}
    return {name_of(chart): top}


def transitions(chart: type[Chart]) -> Iterator[Transition]:
    for states in regions(chart).values():
        for state in states:
            yield from state.transitions


def rules(chart: type[Chart]) -> list[Rule]:
    return [rule_of(transition) for transition in transitions(chart)]


def actions_of(chart: type[Chart]) -> set[str]:
    return {str(spec) for each in transitions(chart) for spec in each.on if not spec.is_convention}


def facts_of(chart: type[Chart]) -> list[str]:
    return list(dict.fromkeys(fact.name for rule in rules(chart) for fact in rule.facts))


def unaccounted(chart: type[Chart]) -> list[tuple[str, str]]:
    """The (state, event) pairs with no unguarded transition, among the events of the state's region."""
    missing = []
    for states in regions(chart).values():
        declared = [rule_of(transition) for state in states for transition in state.transitions]
        settled = {(rule.source, rule.event) for rule in declared if not rule.guard}
        events = dict.fromkeys(rule.event for rule in declared)
        live = [state.id for state in states if not state.final]
        missing += [(state, event) for state in live for event in events if (state, event) not in settled]
    return missing
