"""`search` for one shape, and `table` for the paper's 54."""

import math
import os
import runpy
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aeaccel import InputError, leave_report, option_seconds, require_extra
from aeaccel_tensor import formats
from aeaccel_tensor.known import ALPHAEVOLVE, BEST_KNOWN
from aeaccel_tensor.library import Find, Library
from aeaccel_tensor.method import Method
from aeaccel_tensor.scheme import Ring, Scheme, Shape, name, ordered, parse_ring, parse_shape
from aeaccel_tensor.solver import defaults
from aeaccel_tensor.solver.strategy import Strategy

METHODS = ("flips", "solver", "growth")
MOST_ENTRIES = 256
"""In a matrix of a searched shape. Verifying 16x16x16 takes 0.2 s, and 32x32x32 half a minute."""
HEAD_START = 1.0
"""Core-seconds for the flip graph alone, which settles small shapes before JAX could even be imported."""
NUMERICAL_REACH = 64


@dataclass(frozen=True)
class Options:
    max_time: float | str = 60
    seed: int = 0
    workers: int | None = None  # by default, one for each core
    methods: Sequence[str] = METHODS
    strategy: Path | str | None = None  # a winner of the tensor-solver task. It runs with no sandbox.
    report: Callable[[Find], None] = lambda find: None
    cluster: str | None = None  # a Dask scheduler's address, or "local". `workers` then caps its slots.


@dataclass(frozen=True)
class Result:
    """The best scheme that was reached, verified. `found` says whether it has the rank that was asked for."""

    scheme: Scheme
    found: bool
    method: str
    seconds: float


def search(
    shape: Shape | str,
    rank: int | None = None,
    ring: Ring | str = Ring.Q,
    options: Options | None = None,
    folder: Path | str | None = None,
) -> Result:
    """Search from nothing for a scheme of at most this rank; with no rank, down to the best known.

    A folder keeps every find, and a later search there goes on from them.
    """
    shape, ring = parse_shape(shape if isinstance(shape, str) else name(shape)), parse_ring(ring)
    _, n, p = key = ordered(shape)
    if n * p > MOST_ENTRIES:
        raise InputError(f"{name(shape)} is too large to search: a matrix may have {MOST_ENTRIES} entries")
    if rank is not None and rank < n * p:
        raise InputError(
            f"no {name(shape)} scheme has rank {rank}: a matrix of {n * p} entries needs as many"
        )
    stop = rank or BEST_KNOWN[ring].get(key, 0)
    with _searched({key: (stop,)}, ring, options or Options(), folder) as library:
        scheme = library.scheme(shape)
        return Result(scheme, rank is None or scheme.rank <= rank, library.method(shape), library.seconds)


def table(
    folder: Path | str, ring: Ring | str = Ring.C, options: Options | None = None
) -> dict[Shape, Result]:
    """Start or resume a campaign over the paper's shapes. `found` says that AlphaEvolve's rank is matched.

    Each shape's best scheme is written to `best/` in the folder.
    """
    ring = parse_ring(ring)
    best_known = BEST_KNOWN[ring]
    stops = {shape: (max(rank, best_known[shape]), best_known[shape]) for shape, rank in ALPHAEVOLVE.items()}
    results = {}
    with _searched(stops, ring, options or Options(max_time="5m"), folder) as library:
        for shape, rank in ALPHAEVOLVE.items():
            scheme = library.scheme(shape)
            formats.write(scheme, Path(folder, "best", f"{name(shape)}.json"))
            results[shape] = Result(scheme, scheme.rank <= rank, library.method(shape), library.seconds)
    leave_report(folder)
    return results


@contextmanager
def _searched(
    stops: Mapping[Shape, tuple[int, ...]], ring: Ring, options: Options, folder: Path | str | None
) -> Iterator[Library]:
    """The library after a campaign, with its folder still locked. Ctrl-C ends the search as time does."""
    require_extra("tensor", "jax", "numba", "threadpoolctl")
    from aeaccel_tensor.campaign import Campaign, Member

    deadline = time.monotonic() + option_seconds("the time limit", options.max_time, allow_zero=True)
    methods, strategy = _methods(options.methods, ring), _strategy(options.strategy, stops)
    workers = len(os.sched_getaffinity(0)) if options.workers is None else options.workers
    if not 1 <= workers <= 1024 or options.seed < 0:
        raise InputError("the workers must be from 1 to 1024, and the seed must not be negative")
    library = Library(ring)

    def seed() -> int:
        # A resumed campaign must not retrace its steps.
        return int(np.random.default_rng([options.seed, resumed]).integers(2**63))

    def flips() -> Method:
        from aeaccel_tensor.flips.search import FlipSearch

        return FlipSearch(ring, seed())

    def solver() -> Method:
        from aeaccel_tensor.solver.search import SolverSearch

        return SolverSearch(ring, seed(), strategy, deadline)

    def growth() -> Method:
        from aeaccel_tensor.solver.growth import GrowthSearch

        return GrowthSearch(ring, seed(), deadline)

    members = [
        Member("flips", flips),
        Member("solver", solver, HEAD_START, share=0.9, reach=NUMERICAL_REACH),
        Member("growth", growth, 2 * HEAD_START, share=0.4, reach=NUMERICAL_REACH),
    ]
    if folder is not None:
        from aeaccel_tensor.archive import opened
    with nullcontext() if folder is None else opened(Path(folder), library) as archive:
        resumed = archive.earlier_runs if archive else 0
        chosen = [member for member in members if member.name in methods]
        campaign = Campaign(library, stops, chosen, archive, options.report)
        with suppress(KeyboardInterrupt):
            if options.cluster:
                campaign.run_on(options.cluster, deadline, options.workers)
            else:
                campaign.run(deadline, workers)
        yield library


def _methods(names: Sequence[str], ring: Ring) -> set[str]:
    if not names or set(names) - set(METHODS):
        raise InputError(f"{','.join(names)!r:.60} does not name methods. Choose from {', '.join(METHODS)}.")
    if ring is Ring.Z2 and "flips" not in names:
        raise InputError("solver and growth work with real and complex numbers. Mod 2, use flips.")
    return {"flips"} if ring is Ring.Z2 else set(names)


def _strategy(path: Path | str | None, stops: Mapping[Shape, tuple[int, ...]]) -> Strategy:
    """A user's file is tried on each target now, so that it cannot fail in the middle of a search."""
    if path is None:
        return Strategy(defaults.families, defaults.schedule)
    try:
        names = runpy.run_path(str(path))
        strategy = Strategy(names["families"], names["schedule"])
        for shape, ranks in stops.items():
            for family in strategy.families(shape, rank := ranks[0] or math.prod(shape)):
                strategy.schedule(shape, rank, family)
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"{path} must define `families` and `schedule` that work: {error!r}") from error
    return strategy
