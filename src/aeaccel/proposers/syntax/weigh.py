"""The job on a worker: find each graft's weight in turn, and keep the grafts that pay for their length."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from aeaccel.proposers.objective import FAILED, Allowance, Objective
from aeaccel.proposers.syntax.grafts import Graft, Plan
from aeaccel.proposers.syntax.stepwise import is_smooth, stepwise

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


def weigh(
    workbench: Workbench, plan: Plan, known: Sequence[float], size_penalty: float, allowance: Allowance
) -> tuple[list[Verdict], float]:
    """A verdict on each graft, and the cost. `known` is the parent's score on each case."""
    objective = Objective(workbench, allowance)
    cases = random.Random(allowance.seed).sample(objective.cases, allowance.cases)
    screen = cases[: math.ceil(_SCREEN_SHARE * len(cases))]
    sound = replace(plan, grafts=_sound(plan, objective, screen))
    if known:
        objective.expect(sound.trial(sound.origins), known)

    def score(weights: Sequence[float], on: Sequence[int]) -> float:
        return FAILED if objective.late else objective(sound.trial(weights), on)

    def price(weights: Sequence[float]) -> float:
        return size_penalty * sound.child(weights).size

    scales = [graft.scale for graft in sound.grafts]
    if plan.joint and is_smooth(partial(score, on=screen), sound.origins, scales):
        weights, gain = stepwise(partial(score, on=cases), price, sound.origins, scales)
        verdicts = [Verdict(weight, gain * bool(weight), abs(weight)) for weight in weights]
    else:
        verdicts = _in_turn(sound, score, price, cases, len(screen))
    found = dict(zip(sound.grafts, verdicts, strict=True))
    return [found.get(graft, Verdict(graft.origin)) for graft in plan.grafts], workbench.cost


def _sound(plan: Plan, objective: Objective, cases: Sequence[int]) -> list[Graft]:
    """The grafts that run. One that does not would spoil the trials of all."""
    if objective.late or objective(plan.trial(plan.origins), cases) != FAILED:
        return plan.grafts
    middle = len(plan.grafts) // 2
    halves = (plan.grafts[:middle], plan.grafts[middle:]) if middle else ()
    return [graft for half in halves for graft in _sound(replace(plan, grafts=half), objective, cases)]


def _in_turn(
    plan: Plan, score: Callable[..., float], price: Callable[..., float], cases: list[int], screened: int
) -> list[Verdict]:
    weights, verdicts = plan.origins, []
    for at, graft in enumerate(plan.grafts):

        def moved(weight: float, at: int = at) -> list[float]:
            return [*weights[:at], weight, *weights[at + 1 :]]

        if plan.joint and not graft.term.shape:
            verdicts.append(Verdict(graft.origin))
            continue
        length = price(moved(1.5)) - price(moved(0.0))
        verdicts.append(_judge(graft, lambda w, on: score(moved(w), on), cases, screened, length))
        weights[at] = verdicts[-1].weight
    return verdicts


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
    weight, scale = line_search(lambda w: score(w, cases[:screened]), graft.origin, graft.scale)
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
