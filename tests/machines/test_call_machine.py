"""The main test of whole calls: Hypothesis and seeds drive the rules of `CallMachine`."""

from unittest.mock import patch

import pytest
from hypothesis import seed, settings
from hypothesis.stateful import run_state_machine_as_test
from our_call import MACHINES, machine_for, walk

from turnkeeper.conversation.delivery.delivery import Delivery
from turnkeeper.conversation.delivery.fillers import Fillers
from turnkeeper.machines.runtime.declaring import name_of, rules
from turnkeeper.machines.runtime.table import table_of
from turnkeeper.verify.catalog import EXPLORED

each_machine = pytest.mark.parametrize(
    "machine", MACHINES, ids=lambda each: each.provider + "-disorderly" * each.disorderly
)


def draw_calls(machine):
    run_state_machine_as_test(
        seed(0)(lambda: machine()), settings=settings(max_examples=20, stateful_step_count=25)
    )


@each_machine
def test_calls_that_hypothesis_draws(machine):
    draw_calls(machine)


@each_machine
@pytest.mark.parametrize("first", [1_000, 1_025, 1_050, 1_075])
def test_calls_that_seeds_draw(machine, first):
    for number in range(first, first + (25 if machine.disorderly else 8)):
        walk(machine, number)


@pytest.mark.structure
def test_together_they_take_95_in_100_transitions_and_80_in_each_chart(capsys):
    """`verify` takes every transition. This test keeps the rules from falling behind the charts."""
    charts = [chart for chart in EXPLORED if "documented" not in chart.__module__]
    for chart in charts:
        table_of(chart).load(chart)
    for machine in MACHINES:
        draw_calls(machine)
        for number in range(500 if machine.disorderly else 80):
            walk(machine, number)
    counts = {}
    for chart in charts:
        declared = {rule for rule in rules(chart) if rule.does_something}
        counts[name_of(chart)] = len(declared & table_of(chart).taken()), len(declared)
    counts["all"] = tuple(map(sum, zip(*counts.values(), strict=True)))
    with capsys.disabled():
        for name, (taken, total) in counts.items():
            print(f"{name:16}{taken:5} of{total:5}{taken / total:6.0%}")
    shares = {name: taken / total for name, (taken, total) in counts.items()}
    assert [name for name, share in shares.items() if share < (0.95 if name == "all" else 0.8)] == []


def forget_key(self, result, real=Delivery.ended):
    real(self, result)
    self._by_key.pop(result.key, None)


@pytest.mark.parametrize(
    ("owner", "method", "planted", "complaint"),
    [
        (Fillers, "is_playing", lambda self: False, "two fillers play at once"),
        (Delivery, "ended", forget_key, "outlived its replacement"),
    ],
)
def test_a_fault_that_needs_two_of_a_kind_is_found(owner, method, planted, complaint):
    machine = machine_for("openai", disorderly=True)
    with patch.object(owner, method, planted), pytest.raises(AssertionError, match=complaint):
        list(map(walk, [machine] * 500, range(500)))
