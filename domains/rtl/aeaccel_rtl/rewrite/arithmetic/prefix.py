"""Prefix graphs for inputs that settle at different times.

A graph holds, for each column, the low ends of the spans that end there, as bits of an integer. A span joins
the next shorter span of its column to a span of a lower column, which the graph gains if it lacks it.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

Graph = tuple[int, ...]
_EFFORT = 16_000
"""Steps of annealing times columns: a plan takes some tens of milliseconds at any width."""
_SOFTNESS = 0.35
"""Paths that are nearly critical count too, because the times are guesses."""


@dataclass(frozen=True)
class Timing:
    arrivals: tuple[float, ...]
    node: float
    load: float
    tail: float
    """The delay that follows the last column's prefix, beyond that of the others."""
    price: float


def from_spans(spans: Iterable[Sequence[int]], size: int) -> Graph:
    rows = [0] * size
    for high, low in spans:
        if 0 < low < high < size:
            rows[high] |= 1 << low
    return tuple(rows)


def nodes(graph: Graph) -> list[tuple[int, int, int]]:
    """(high, middle, low), where high..middle joins middle-1..low. Each comes before its parts."""
    rows, found = list(graph), []
    for high in range(len(rows) - 1, 0, -1):
        row, low = rows[high] & ~1 | 1 << high, 0
        while row:
            middle = (row & -row).bit_length() - 1
            row &= row - 1
            found.append((high, middle, low))
            if low < middle - 1:
                rows[middle - 1] |= 1 << low
            low = middle
    return found


def to_spans(graph: Graph) -> list[list[int]]:
    return [[high, low] for high, _, low in nodes(graph) if low]


def cost(graph: Graph, timing: Timing) -> float:
    size, found = len(graph), nodes(graph)
    readers = [0] * (size * size)
    for high, middle, low in found:
        readers[high * size + middle] += 1
        readers[(middle - 1) * size + low] += 1
    delays = _delays(timing.load, size)
    times = {
        at * size + at: time + delays[readers[at * size + at]] for at, time in enumerate(timing.arrivals)
    }
    for high, middle, low in reversed(found):
        upper, lower, key = times[high * size + middle], times[(middle - 1) * size + low], high * size + low
        times[key] = (upper if upper > lower else lower) + timing.node + delays[readers[key] + (not low)]
    ends = [times[high * size] for high in range(size)]
    ends[-1] += timing.tail
    worst = max(ends)
    spread = _SOFTNESS * math.log(sum(math.exp((end - worst) / _SOFTNESS) for end in ends))
    return worst + spread + timing.price * len(found)


@lru_cache(maxsize=64)
def _delays(load: float, size: int) -> list[float]:
    """By the number of readers. Past a few, buffers take over."""
    return [
        load * (count - 1 if count < 6 else 4 + 3 * math.log2(count / 5)) for count in range(2 * size + 2)
    ]


@lru_cache(maxsize=256)
def plan(timing: Timing, seed: int) -> Graph:
    size = len(timing.arrivals)
    if size < 3:
        return (0,) * size
    start = min(_starts(timing), key=lambda graph: cost(graph, timing))
    return anneal(start, timing, random.Random(seed), min(_EFFORT // size, 3 * size * size))


def anneal(graph: Graph, timing: Timing, rng: random.Random, steps: int) -> Graph:
    now = cost(graph, timing)
    best = now, graph
    for step in range(steps):
        other = neighbour(graph, rng)
        then = cost(other, timing)
        if then <= now + rng.expovariate(1) * 0.4 * min(timing.price, 0.2) * (1 - step / steps):
            graph, now = other, then
            best = min(best, (now, graph))
    return best[1]


def neighbour(graph: Graph, rng: random.Random) -> Graph:
    """Add a span, drop one, or move one's end."""
    rows, high = list(graph), rng.randrange(2, len(graph))
    lows = [low for low in range(1, high) if rows[high] >> low & 1]
    move = rng.random()
    if lows and move < 0.65:
        rows[high] ^= 1 << rng.choice(lows)
    if not lows or move > 0.4:
        below = rng.choice([high - 1, *(low - 1 for low in lows if low > 1)])
        rows[high] |= 1 << rng.choice([below, *(low for low in range(1, below) if rows[below] >> low & 1)])
    return tuple(rows)


def _starts(timing: Timing) -> Iterator[Graph]:
    """Ripple, and trees from Sklansky's to Brent and Kung's, balanced by time rather than by count."""
    size = len(timing.arrivals)
    yield (0,) * size
    for scale in (1.0, 1.5, 3.0):
        latest = max(timing.arrivals)
        weights = [2 ** ((time - latest) / (scale * (timing.node + timing.load))) for time in timing.arrivals]
        for sparse in (1, 2, 3, 4, 8, size):
            yield from_spans(_halves(weights, 0, size - 1, sparse), size)


def _halves(weights: list[float], low: int, high: int, sparse: int) -> Iterator[tuple[int, int]]:
    """A tree over low..high. One column in `sparse` of each upper half joins the lower half directly."""
    pending = [(low, high, True)]
    while pending:
        low, high, lowest = pending.pop()
        if low < high:
            half, middle, below = sum(weights[low : high + 1]) / 2, low + 1, weights[low]
            while middle < high and below + weights[middle] / 2 < half:
                middle, below = middle + 1, below + weights[middle]
            yield high, low
            yield from ((at, middle) for at in range(high, middle, -sparse) if lowest or at == high)
            pending += [(low, middle - 1, lowest), (middle, high, False)]
