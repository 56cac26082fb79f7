"""Prints what `turnkeeper verify` found."""

import time
from collections.abc import Iterable

from ..machines.runtime.explorer import Counterexample
from ..verify import Result, verdicts


def report(results: Iterable[Result]) -> bool:
    """Prints each result as it comes. Returns whether every property holds."""
    began, seen = time.monotonic(), []
    print(f"{'states':>8} {'transitions':>12}  model (bounds)")
    for result in results:
        seen.append(result)
        found, scope = result.exploration, result.scope
        size = "-" if scope.walks else f"{found.states:,}"
        print(f"{size:>8} {found.transitions:12,}  {scope.name} ({scope.bounds})", flush=True)
    states = sum(result.exploration.states for result in seen)
    transitions = sum(result.exploration.transitions for result in seen)
    print(f"{states:8,} {transitions:12,}  in all, in {time.monotonic() - began:.0f} s\n")
    judged = verdicts(seen)
    for each, verdict in judged.items():
        word = "FAILS" if isinstance(verdict, Counterexample) else "holds" if verdict else "undecided"
        print(f"{word:10}{each.name:25}{each.statement}")
        if isinstance(verdict, Counterexample):
            where = (f"{r.scope.name}: " for r in seen if r.exploration.counterexample is verdict)
            print(f"{'':10}{next(where, '')}{verdict.detail}")
            for number, move in enumerate(verdict.trace, 1):
                print(f"{number:12}. {move}")
    return all(verdict is True for verdict in judged.values())
