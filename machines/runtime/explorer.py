"""Visits every state that a finite model can reach, and finds a shortest trace to any violation."""

import random
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

MAX_STATES = 100_000
_LONGEST_WALK = 1_000


class ViolationError(Exception):
    """A model raises this, with the property's name, when a move breaks a safety property."""

    def __init__(self, name: str, detail: str) -> None:
        super().__init__(f"{name}: {detail}")
        self.name, self.detail = name, detail


class Model(Protocol):
    """A running system and its surroundings. Equal keys must mean equal futures."""

    def key(self) -> Hashable: ...
    def moves(self) -> list[str]: ...
    def apply(self, move: str) -> None: ...
    def unfinished(self) -> str | None:
        """The name of a progress property that is not met yet."""

    def is_quiet(self, move: str) -> bool:
        """Whether the move is only time passing, or the application letting go."""


@dataclass(frozen=True)
class Counterexample:
    name: str
    detail: str
    trace: Sequence[str]


@dataclass(frozen=True)
class Exploration:
    states: int
    transitions: int
    counterexample: Counterexample | None


@dataclass(slots=True, eq=False)
class _Node:
    untried: list[str]
    unfinished: str | None
    depth: int = 0
    parent: "_Node | None" = None
    move: str = ""
    edges: dict[str, "_Node"] = field(default_factory=dict)

    def trace(self) -> list[str]:
        moves, node = [], self
        while node.parent is not None:
            moves.append(node.move)
            node = node.parent
        return moves[::-1]

    def route_to_untried(self) -> list[str]:
        """One or two known moves to a state with more to try: cheaper than building a model anew."""
        for move, near in self.edges.items():
            if near.untried:
                return [move]
        for move, near in self.edges.items():
            for onward, far in near.edges.items():
                if far.untried:
                    return [move, onward]
        return []


def explore(build: Callable[[], Model], *, shortest: bool = True) -> Exploration:
    """Walking on from each new state saves rebuilding it; only a failure pays for breadth-first order."""
    walked = _search(build, _LONGEST_WALK)
    if walked.counterexample is None or not shortest:
        return walked
    in_order = _search(build, 1)
    # An oracle may remember more than the key, so the ordered search may find nothing.
    return in_order if in_order.counterexample else walked


def _search(build: Callable[[], Model], walk: int) -> Exploration:
    model = build()
    root = _Node(model.moves()[::-1], model.unfinished())
    nodes, todo, transitions = {model.key(): root}, deque([root]), 0
    while todo:
        node = todo[0]
        if not node.untried:
            todo.popleft()
            continue
        model, route, made = build(), node.trace(), []
        for _ in range(walk):
            if not node.untried:
                if not (route := node.route_to_untried()):
                    break
                for move in route:
                    node = node.edges[move]
            transitions += 1
            try:
                for move in route:
                    made.append(move)
                    model.apply(move)
                if route and nodes.get(model.key()) is not node:
                    raise AssertionError(
                        f"the model's key leaves something out: {made} should end as {node.trace()} does"
                    )
                route = []
                made.append(move := node.untried.pop())
                model.apply(move)
                if len(nodes) > MAX_STATES:
                    raise ViolationError("bounded", f"more than {MAX_STATES:,} states")
            except ViolationError as violation:
                return Exploration(
                    len(nodes), transitions, Counterexample(violation.name, violation.detail, made)
                )
            key = model.key()
            reached = nodes.get(key)
            if reached is None:
                reached = nodes[key] = _Node(
                    model.moves()[::-1], model.unfinished(), node.depth + 1, node, move
                )
                todo.append(reached)
            elif reached.depth > node.depth + 1:
                reached.depth, reached.parent, reached.move = node.depth + 1, node, move
            node.edges[move] = node = reached
    return Exploration(len(nodes), transitions, _stuck(list(nodes.values()), model.is_quiet))


def _stuck(nodes: list[_Node], is_quiet: Callable[[str], bool]) -> Counterexample | None:
    """An unfinished state from which some order of quiet moves never finishes."""
    waiting_on: dict[_Node, set[_Node]] = {}
    leading_to: dict[_Node, list[_Node]] = {node: [] for node in nodes}
    for node in nodes:
        if node.unfinished:
            waiting_on[node] = {to for move, to in node.edges.items() if is_quiet(move)}
            for to in waiting_on[node]:
                leading_to[to].append(node)
    finishing = [node for node in nodes if not node.unfinished]
    while finishing:
        done = finishing.pop()
        for node in leading_to[done]:
            waiting_on[node].remove(done)
            if not waiting_on[node]:
                del waiting_on[node]
                finishing.append(node)
    if not waiting_on:
        return None
    dead_ends = [node for node, onward in waiting_on.items() if not onward]
    first = min(dead_ends or waiting_on, key=lambda node: node.depth)
    detail = "nothing is left to finish it" if dead_ends else "time can pass for ever without finishing it"
    return Counterexample(first.unfinished or "", detail, first.trace())


def walk(build: Callable[[random.Random], Model], walks: int, length: int) -> Exploration:
    """Seeded random walks, for a model too large to explore. Quiet moves at the end must finish each."""
    transitions = 0
    for seed in range(walks):
        chance = random.Random(seed)
        model, made, odds = build(chance), list[str](), dict[str, float]()
        try:
            while moves := model.moves():
                if len(made) >= length:
                    moves = list(filter(model.is_quiet, moves))
                    odds = dict.fromkeys(moves, 1)
                    if not (name := model.unfinished()):
                        break
                    if not moves or len(made) > length + _LONGEST_WALK:
                        raise ViolationError(name, "time can pass for ever without finishing it")
                # Each walk favours a few kinds of move, which reaches deeper than an even choice.
                weights = [odds.setdefault(move, 0.02 + chance.random() ** 3) for move in moves]
                made += chance.choices(moves, weights)
                model.apply(made[-1])
        except ViolationError as violation:
            detail = f"walk {seed}: {violation.detail}"
            return Exploration(0, transitions, Counterexample(violation.name, detail, made))
        transitions += len(made)
    return Exploration(0, transitions, None)
