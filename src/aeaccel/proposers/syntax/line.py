"""A search along one weight, in few probes, for a score that may be noisy or move in steps."""

from __future__ import annotations

import math
from collections.abc import Callable

_RUNGS = 4
_FACTOR = 4


def line_search(
    score: Callable[[float], float], noise: Callable[[], float], origin: float, step: float
) -> tuple[float, float | None]:
    """The best weight found, and the size of step at which the weight matters, if it does.

    In a ranking, a term often changes nothing but noise over decades of weight, and helps only just before
    it takes over. So each sign is followed outwards until the score clearly falls, not just while it rises.
    """
    seen = {origin: score(origin)}

    def probe(weight: float) -> float:
        weight = float(f"{weight:.3g}")
        seen[weight] = score(weight)
        return seen[weight]

    def has_gain() -> bool:
        return max(seen.values()) > seen[origin] + noise()

    def climb(offset: float) -> float:
        """The size of the offset at which the score fell; infinity if it never did."""
        top = seen[origin]
        for _ in range(_RUNGS):
            found = probe(origin + offset)
            if found < top - noise():
                return abs(offset)
            if found == top != seen[origin]:
                break
            offset, top = offset * (10 if found == seen[origin] else _FACTOR), max(top, found)
        return math.inf

    edge = climb(step)
    if not has_gain():
        edge = min(edge, climb(-step))
    if not has_gain() and edge == step:
        probe(_vertex(seen))
        edge /= _FACTOR
        for offset in (edge, -edge):
            if not has_gain():
                probe(origin + offset)
    if not has_gain():
        return origin, edge / 2 if edge < math.inf else None
    for _ in range(1 if noise() else 3):
        probe(_vertex(seen))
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
