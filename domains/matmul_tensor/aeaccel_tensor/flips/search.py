"""The flip-graph method of a campaign: which shape to walk on next, and from where."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aeaccel import InputError
from aeaccel_tensor import transforms
from aeaccel_tensor.flips import store
from aeaccel_tensor.flips.arms import Arm, boldest, steadiest
from aeaccel_tensor.flips.bits import Rows, fits
from aeaccel_tensor.flips.jobs import Outcome, Route, Task
from aeaccel_tensor.flips.pool import Entry, Pool
from aeaccel_tensor.flips.reshape import as_rows
from aeaccel_tensor.flips.symmetry import Symmetry, family, start
from aeaccel_tensor.method import Job
from aeaccel_tensor.scheme import Ring, Scheme, Shape, ordered, resized

_STRAY = 0.3  # the chance of working on a neighbour of a shape instead, and so on from there
_HEATS = 6  # starts that a job tries along a route
_ROUTE_PACE = 250_000
_SYMMETRY_PACE = 400_000
# A cube has cyclic symmetry, under which walks go deepest, and its schemes project onto many shapes.
_CUBE_COST = 15  # of a flip, where that of other shapes is m n p
_CUBE_SYMMETRIC_SHARE = 0.96
_SYMMETRIC_SHARE = 0.08
_TRIAL = 30  # symmetric walks, after which a cube loses its favour if they lag
_LAG = 1.08


@dataclass(frozen=True)
class _Ticket:
    """A task, with the accounts that it is charged to."""

    task: Task
    goal: Shape
    arm: Arm
    parent: Entry | None

    @property
    def estimate(self) -> int:
        return 3 * self.task.patience


class FlipSearch:
    """Walks mod 2 on the open shapes and their neighbours, which grow from and project onto each other."""

    def __init__(self, ring: Ring, seed: int) -> None:
        self._ring = ring
        self._rng = np.random.default_rng(seed)
        self._pools: dict[Shape, Pool] = {}
        self._races: dict[Shape, dict[Symmetry, Arm]] = {}
        self._routes: dict[tuple[Shape, Route, int], Arm] = {}
        self._stale: dict[Shape, float] = defaultdict(float)  # effort on a goal, discounted by progress
        self._balance: dict[Shape, float] = defaultdict(float)  # symmetric flips beyond their share

    def job(self, goals: Mapping[Shape, int], ranks: Callable[[Shape], int]) -> Job | None:
        candidates = [shape for shape in goals if _walkable(shape)]
        if not candidates:
            return None
        # Small shapes go first: they are cheap, and the others grow from them.
        goal = min(candidates, key=lambda shape: self._stale[shape] + math.prod(shape) ** 4)
        shape, origin, arm = self._choose(goal)
        sources, parent = self._sources(shape, origin, arm)
        kept = self._pools[shape].ceiling if shape in self._pools else math.prod(shape)
        seed = int(self._rng.integers(1 << 63))
        # A rank that is reached but will not lift must not end every walk before it starts.
        enough = goals.get(shape, 0) if parent is None else 0
        task = Task(
            shape, origin, sources, arm.patience, enough, ranks(shape), kept, self._ring, seed, arm.notable
        )
        ticket = _Ticket(task, goal, arm, parent)
        self._charge(ticket, ticket.estimate)
        return Job(task.run, ticket)

    def learn(self, result: tuple[_Ticket, Outcome]) -> list[Scheme]:
        ticket, outcome = result
        shape, rank = ticket.task.shape, len(outcome.rows)
        self._charge(ticket, outcome.spent - ticket.estimate)
        if outcome.unfinished is not None:
            ticket.arm.unfinished = outcome.unfinished
        if outcome.depth is not None:
            ticket.arm.depths.append(outcome.depth)
        pool = self._pools.setdefault(shape, Pool())
        pool.add(Entry(outcome.rows), outcome.sound, ticket.parent)
        ticket.arm.record(rank if outcome.sound else max(rank, pool.ceiling))
        return [outcome.scheme] if outcome.scheme else []

    def offer(self, scheme: Scheme) -> None:
        shape = ordered(scheme.shape)
        if not _walkable(shape):
            return
        for near in (shape, *_neighbours(shape)):
            self._stale[near] *= 0.5 if near == shape else 0.9
        try:
            rows = as_rows(transforms.mod2(scheme))
        except InputError:  # an even denominator, or a complex coefficient
            return
        self._pools.setdefault(shape, Pool()).add(Entry(rows), sound=True)

    def save(self, folder: Path) -> None:
        store.save(self._file(folder), self._pools, self._races)

    def load(self, folder: Path) -> None:
        if self._file(folder).exists():
            self._pools, records = store.load(self._file(folder))
            for shape, arms in records.items():
                for arm, record in zip(self._race(shape).values(), arms, strict=True):
                    arm.spent, arm.best, arm.hits, arm.plays = record

    def _file(self, folder: Path) -> Path:
        return folder / f"flips-{self._ring}.npz"

    def _charge(self, ticket: _Ticket, flips: int) -> None:
        ticket.arm.spent += flips
        cube = self._thrives(ticket.goal)
        self._stale[ticket.goal] += flips * (_CUBE_COST if cube else math.prod(ticket.goal))
        if ticket.parent:
            ticket.parent.spent += flips
        share = _CUBE_SYMMETRIC_SHARE if cube else _SYMMETRIC_SHARE
        symmetric = isinstance(ticket.task.origin, Symmetry) and ticket.task.shape == ticket.goal
        self._balance[ticket.goal] += flips * (symmetric - share)

    def _thrives(self, shape: Shape) -> bool:
        """Whether it is a cube whose symmetric walks keep up with the others."""
        if shape[0] != shape[2]:
            return False
        arms = self._race(shape).values()
        played = sum(arm.plays for arm in arms)
        return played < _TRIAL or min(arm.best for arm in arms) <= _LAG * self._pools[shape].rank

    def _choose(self, shape: Shape) -> tuple[Shape, Route | Symmetry, Arm]:
        """A shape at or near a goal, and a way to start on it."""
        symmetric = self._balance[shape] < 0
        while not symmetric and self._rng.random() < _STRAY:
            near = _neighbours(shape) or [shape]
            shape = near[self._rng.integers(len(near))]
        routes = {} if symmetric else dict(self._open_routes(shape))
        if routes:
            route = steadiest(routes)
            return shape, route, routes[route]
        race = self._race(shape)
        symmetry = boldest(race, math.prod(shape) / 56) if symmetric else Symmetry(shape)
        return shape, symmetry, race[symmetry]

    def _race(self, shape: Shape) -> dict[Symmetry, Arm]:
        if shape not in self._races:
            self._races[shape] = {s: Arm(_prior(s), _SYMMETRY_PACE) for s in family(shape)}
        return self._races[shape]

    def _open_routes(self, shape: Shape) -> Iterator[tuple[Route, Arm]]:
        """Each route whose schemes are at hand. A better source makes it a new arm."""
        routes = [Route(0, (shape[0],))]
        for axis, size in enumerate(shape):
            if size not in shape[:axis]:
                routes += [Route(axis, (size - part, part)) for part in range(1, size // 2 + 1)]
                routes.append(Route(axis, (size + 1,)))
        for route in routes:
            pooled = [ordered(part) for part in route.shapes(shape) if min(part) > 1]
            if all(part in self._pools for part in pooled):
                key = shape, route, sum(self._pools[part].rank for part in pooled)
                yield route, self._routes.setdefault(key, Arm(route.prior, _ROUTE_PACE))

    def _sources(
        self, shape: Shape, origin: Route | Symmetry, arm: Arm
    ) -> tuple[list[list[Rows]], Entry | None]:
        """The schemes to start from, and the pool's entry if the walk merely goes on from it."""
        if isinstance(origin, Symmetry):
            unfinished, arm.unfinished = arm.unfinished, None
            return ([] if unfinished is None else [[unfinished]]), None
        parts = [ordered(part) for part in origin.shapes(shape)]
        if parts == [shape]:
            entry = self._pools[shape].draw(self._rng, unsound=True)
            return [[entry.rows]], entry
        return [[self._source(part) for part in parts] for _ in range(_HEATS)], None

    def _source(self, shape: Shape) -> Rows:
        return self._pools[shape].draw(self._rng).rows if min(shape) > 1 else start(Symmetry(shape))[1]


def _prior(symmetry: Symmetry) -> float:
    """A symmetry's share before anything is known of it.

    Cyclic walks go deepest, and those with more orbits need more flips to show it. A block of two diagonal
    entries is the first product of Strassen's scheme, so each one doubles the share.
    """
    if not symmetry.cyclic:
        return 1
    return (32 << sum(len(block) == 2 for block in symmetry.blocks)) / symmetry.order**4


def _walkable(shape: Shape) -> bool:
    """With a dimension of 1, the naive scheme is the best."""
    return min(shape) > 1 and fits(shape)


def _neighbours(shape: Shape) -> list[Shape]:
    near = {ordered(resized(shape, axis, shape[axis] + step)) for axis in range(3) for step in (-1, 1)}
    return sorted(filter(_walkable, near))
