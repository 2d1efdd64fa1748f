"""Numerical growth, a method of a campaign: start from a neighbouring shape's scheme, and take products out.

A good scheme for one shape tends to contain a good one for the next smaller, so this reaches schemes that
have no symmetry, and that random starts do not find.
"""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from aeaccel_tensor import transforms
from aeaccel_tensor.exact import Solution, exact_by, patience
from aeaccel_tensor.method import Job
from aeaccel_tensor.scheme import Ring, Scheme, Shape, ordered, resized
from aeaccel_tensor.solver.climb import Climb, numerical, projected, turned

POOL = 8
MOST_RANK = 128
PATIENCE = 24
ADVANCE = 0.2


@dataclass(frozen=True)
class Route:
    """Schemes with these sizes along an axis: two to merge, a larger one to project, or the shape's own."""

    shape: Shape
    axis: int
    sizes: tuple[int, ...]
    rank: int  # of the sources. A better source makes a new route.

    @property
    def prior(self) -> float:
        """Naive products and a projection's remnants are loose. Two good schemes side by side are rigid."""
        return 1.0 if self.sizes[-1] == 1 else 0.5 if self.sizes[0] > self.shape[self.axis] else 0.1

    @property
    def hope(self) -> float:
        """The rank that it may well reach."""
        return self.rank * self.shape[self.axis] / sum(self.sizes) - 3 * (self.sizes[-1] == 1)


@dataclass
class _Record:
    climbs: int = 0
    best: float = math.inf


@dataclass(frozen=True)
class _Result:
    climb: Climb
    lower: bool
    scheme: Scheme | None
    seconds: float


class GrowthSearch:
    def __init__(self, ring: Ring, seed: int, deadline: float) -> None:
        self._ring, self._deadline = ring, deadline
        self._rng = np.random.default_rng(seed)
        self._pools: dict[Shape, deque[Scheme]] = {}
        self._records: dict[Route, _Record] = defaultdict(_Record)
        self._seconds: dict[Shape, float] = defaultdict(float)
        self._waiting: dict[Shape, list[tuple[Route, Climb]]] = defaultdict(list)

    def job(self, goals: Mapping[Shape, int], ranks: Callable[[Shape], int]) -> Job | None:
        shapes = [shape for shape in goals if ranks(shape) <= MOST_RANK]
        for shape in sorted(shapes, key=lambda shape: (self._seconds[shape] + 1) * ranks(shape) ** 3):
            if (
                begun := self._waiting[shape].pop()
                if self._waiting[shape]
                else self._begin(shape, ranks(shape))
            ):
                self._seconds[shape] += ADVANCE
                (route, climb), left = begun, self._deadline - time.monotonic()
                return Job(partial(_run, climb, self._ring, ranks(shape), left), route)
        return None

    def learn(self, result: tuple[Route, _Result]) -> list[Scheme]:
        route, ran = result
        climb, record = ran.climb, self._records[route]
        self._seconds[route.shape] += ran.seconds - ADVANCE
        if ran.lower:
            record.best = min(record.best, climb.scheme.rank)
            if route.shape in self._pools and climb.scheme.rank == self._pools[route.shape][0].rank:
                self._pools[route.shape].append(climb.scheme)
        if not climb.over:
            self._waiting[route.shape].append((route, climb))
        return [ran.scheme] if ran.scheme else []

    def offer(self, scheme: Scheme) -> None:
        shape = ordered(scheme.shape)
        if scheme.ring is not Ring.C and scheme.rank <= MOST_RANK:
            self._pools[shape] = deque([numerical(scheme)], POOL)
            for axis in range(3):
                for step in (-1, 0, 1):
                    self._seconds[ordered(resized(shape, axis, shape[axis] + step))] *= 0.5

    def save(self, folder: Path) -> None:
        """The campaign's finds, which it offers again, are all that is worth keeping."""

    def load(self, folder: Path) -> None:
        """See `save`."""

    def _begin(self, shape: Shape, known: int) -> tuple[Route, Climb] | None:
        def appeal(route: Route) -> float:
            record = self._records[route]
            return route.prior * math.exp2(min(known - min(record.best, route.hope), 0)) / (1 + record.climbs)

        if (route := max(self._routes(shape), key=appeal, default=None)) is None:
            return None
        self._records[route].climbs += 1
        rng = self._rng.spawn(1)[0]
        first, *rest = (self._draw(resized(shape, route.axis, size), rng) for size in route.sizes)
        if rest:
            first = transforms.merge(first, rest[0], route.axis)
        elif first.shape != shape:
            first = projected(first, route.axis, rng)
        return route, Climb(first, PATIENCE << (int(rng.geometric(0.6)) - 1), rng)

    def _routes(self, shape: Shape) -> Iterator[Route]:
        ways: list[tuple[int, tuple[int, ...]]] = [(0, (shape[0],))]
        for axis, size in enumerate(shape):
            if size not in shape[:axis]:
                ways += [
                    (axis, (size + 1,)),
                    *((axis, (size - part, part)) for part in range(1, size // 2 + 1)),
                ]
        for axis, sizes in ways:
            parts = [ordered(resized(shape, axis, size)) for size in sizes]
            if all(part[0] == 1 or part in self._pools for part in parts):
                rank = sum(math.prod(part) if part[0] == 1 else self._pools[part][0].rank for part in parts)
                yield Route(shape, axis, sizes, rank)

    def _draw(self, shape: Shape, rng: np.random.Generator) -> Scheme:
        if min(shape) == 1:
            return numerical(transforms.naive(shape))
        pool = self._pools[ordered(shape)]
        return turned(pool[rng.integers(len(pool))], shape, rng)


def _run(climb: Climb, ring: Ring, known: int, seconds_left: float) -> _Result:
    started, lower, scheme = time.monotonic(), climb.advance(), None
    if lower and climb.scheme.rank < known:
        solution = Solution(climb.scheme.factors)
        scheme = exact_by(started + seconds_left, solution, ring, climb.rng, patience(known))
    return _Result(climb, lower, scheme, time.monotonic() - started)
