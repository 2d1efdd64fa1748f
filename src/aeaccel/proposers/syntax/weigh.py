"""The job on a worker: find each graft's weight in turn, and keep the grafts that pay for their length."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aeaccel.program.blocks import Program
from aeaccel.proposers.objective import FAILED, Allowance, Objective
from aeaccel.proposers.source import splice
from aeaccel.proposers.syntax.grafts import Graft, Plan

if TYPE_CHECKING:
    from aeaccel.evaluation.workbench import Workbench

_SCREEN_SHARE = 1 / 8


@dataclass(frozen=True)
class Verdict:
    weight: float
    gain: float = 0.0
    """In score, less the penalty for size."""
    scale: float | None = None
    """The size of step that the search ended on, if it had any effect."""


def child(plan: Plan, weights: Sequence[float]) -> Program:
    pairs = zip(plan.grafts, weights, strict=True)
    return splice(plan.program, [graft.final(weight) for graft, weight in pairs if weight != graft.origin])


def weigh(
    workbench: Workbench, plan: Plan, known: Sequence[float], size_penalty: float, allowance: Allowance
) -> tuple[list[Verdict], float]:
    """A verdict on each graft, and the cost. `known` is the parent's score on each case."""
    objective = Objective(workbench, allowance)
    cases = random.Random(allowance.seed).sample(objective.cases, allowance.cases)
    screen = cases[: math.ceil(_SCREEN_SHARE * len(cases))]
    sound = _sound(plan.grafts, lambda grafts: objective(_trial(plan, grafts, {}), screen), objective)
    if sound and known:
        objective.expect(_trial(plan, sound, {}), known)
    weights: dict[Graft, float] = {}
    verdicts = {graft: Verdict(graft.origin) for graft in plan.grafts}
    for graft in sound:

        def score(weight: float, on: Sequence[int] = screen, graft: Graft = graft) -> float:
            return (
                FAILED if objective.late else objective(_trial(plan, sound, {**weights, graft: weight}), on)
            )

        length = child(plan, [1.5 if one is graft else one.origin for one in plan.grafts]).size
        length -= child(plan, [0.0 if one is graft else one.origin for one in plan.grafts]).size
        verdicts[graft] = _judge(graft, score, cases, len(screen), size_penalty * length)
        weights[graft] = verdicts[graft].weight
    return list(verdicts.values()), workbench.cost


def _trial(plan: Plan, grafts: Sequence[Graft], weights: dict[Graft, float]) -> Program:
    return splice(plan.program, [graft.trial(weights.get(graft, graft.origin)) for graft in grafts])


def _sound(grafts: list[Graft], score: Callable[[list[Graft]], float], objective: Objective) -> list[Graft]:
    """The grafts that run. One that does not would spoil the trials of all."""
    if objective.late or score(grafts) != FAILED:
        return grafts
    halves = (grafts[: len(grafts) // 2], grafts[len(grafts) // 2 :]) if len(grafts) > 1 else ()
    return [graft for half in halves for graft in _sound(half, score, objective)]


def _judge(
    graft: Graft, score: Callable[..., float], cases: list[int], screened: int, price: float
) -> Verdict:
    def race(weight: float, bonus: float) -> float | None:
        """The gain on all cases. They are doubled only while the weight stays ahead."""
        count = screened
        while True:
            gain = score(weight, cases[:count]) - score(graft.origin, cases[:count]) + bonus
            if not 0 <= gain < math.inf:
                return None
            if count >= len(cases):
                return gain
            count *= 2

    if graft.origin and (gain := race(0.0, price)) is not None:
        return Verdict(0.0, gain)
    weight, scale = line_search(score, graft.origin, graft.scale)
    gain = race(weight, 0.0 if graft.origin else -price) if weight != graft.origin else None
    return Verdict(weight, gain, scale) if gain else Verdict(graft.origin, 0.0, scale)


def line_search(score: Callable[[float], float], origin: float, step: float) -> tuple[float, float | None]:
    """The best weight that a few probes find, and the size of step at which the weight matters."""
    seen = {origin: score(origin)}

    def beats(weight: float, rival: float = origin) -> bool:
        weight = float(f"{weight:.3g}")
        seen[weight] = score(weight)
        return seen[weight] > seen[rival]

    shrinks = 0
    for _ in range(4):
        if beats(origin + step) or beats(origin - step):
            break
        if len(set(seen.values())) == 1:
            step *= 10
            continue
        if beats(_vertex(seen)):
            break
        step, shrinks = step / 4, shrinks + 1
        if shrinks == 2:
            return origin, 2 * step
    for _ in range(5):
        best = max(seen, key=seen.__getitem__)
        if best == origin:
            return origin, step if shrinks else None
        if min(seen) < best < max(seen) or not beats(origin + 3 * (best - origin), best):
            break
    beats(_vertex(seen))
    best = max(seen, key=seen.__getitem__)
    return best, abs(best - origin)


def _vertex(seen: dict[float, float]) -> float:
    """The top of the parabola through the best point and its neighbours; or that point, if it has none."""
    points = sorted(seen)
    at = points.index(max(seen, key=seen.__getitem__))
    if not 0 < at < len(points) - 1:
        return points[at]
    a, b, c = points[at - 1 : at + 2]
    left, right = (b - a) * (seen[b] - seen[c]), (c - b) * (seen[b] - seen[a])
    return b + ((c - b) * right - (b - a) * left) / (2 * (left + right)) if 0 < left + right < math.inf else b
