"""The evaluator of `tensor-adam`: round what each seed returns, as the paper does, and verify it exactly."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aeaccel import Candidate, CandidateError, Evaluation, Outcome
from aeaccel_tensor.evolution.cases import Case, Target
from aeaccel_tensor.evolution.findings import by_target, table
from aeaccel_tensor.evolution.keeping import keep
from aeaccel_tensor.scheme import Ring, Scheme, Shape, make, matmul_tensor
from aeaccel_tensor.verify import is_exact

Array = NDArray[Any]

HARNESS = "aeaccel_tensor.evolution.adam_harness"
BATCH_BYTES = 2**29
CONVERGED = 0.01
LARGEST = 1024
"""A coefficient beyond this is a divergence."""


@dataclass(frozen=True)
class Verdict:
    """On one seed."""

    error: float  # squared, before rounding
    on_grid: float  # about the share of coefficients within 0.1 of the grid
    scheme: Scheme | None

    @property
    def closeness(self) -> float:
        """0 for no fit, about 0.2 for a fit off the grid, towards 1 on the grid, and 2 if exact."""
        return 2.0 if self.scheme else (0.2 + 0.8 * self.on_grid**4) / (1 + 10 * self.error)


@dataclass(frozen=True)
class AdamEvaluator:
    ring: Ring
    seeds: int
    steps: int

    def evaluate(self, candidate: Candidate, case: Case) -> Evaluation:
        target = case.target
        verdicts = [judge(x, target.shape, self.ring) for x in self._factors(candidate, case)]
        schemes = [verdict.scheme for verdict in verdicts if verdict.scheme]
        best = min(schemes, key=lambda scheme: scheme.rank, default=None)
        closeness = float(np.mean([verdict.closeness for verdict in verdicts]))
        dense = closeness + (0.25 + 2 * (target.rank - best.rank) if best else 0)
        reached = sum(scheme.rank == best.rank for scheme in schemes) if best else 0
        return Evaluation(
            {
                "score": len(schemes) / self.seeds if case.split == "test" else dense,
                "rank": -(best.rank if best else math.prod(target.shape)),
                "exact": reached / self.seeds,
                "closeness": closeness,
            },
            insights={str(target): _account(verdicts)},
            artifacts=keep(best, candidate, case.split) if best else {},
        )

    def findings(self, cases: Sequence[Case], tested: Mapping[str, Evaluation]) -> dict[str, Any]:
        def summarise(shares: list[float]) -> dict[str, float]:
            return {"exact": round(sum(shares) * self.seeds), "seeds": len(shares) * self.seeds}

        shapes = by_target(cases, tested, summarise)
        title = f"Seeds that end in an exact scheme over {self.ring}"
        return {"shapes": shapes, "text": table(title, shapes, "{exact} of {seeds}")}

    def _factors(self, candidate: Candidate, case: Case) -> Iterator[Array]:
        target, file = case.target, next(iter(candidate.files))
        m, n, p = target.shape
        size = batch_size(target, self.seeds)
        for first in range(0, self.seeds, size):
            keys = np.array([(case.seed, first + at) for at in range(size)], np.uint32)
            batch = candidate.call(f"{HARNESS}:run", file, target.shape, target.rank, self.steps, keys)
            wanted = (size, target.rank, m * n + n * p + p * m)
            if not isinstance(batch, np.ndarray) or batch.shape != wanted:
                got = batch.shape[1:] if isinstance(batch, np.ndarray) else type(batch).__name__
                cause = f"for {target}, each seed must give an array of size {wanted[1:]}, not {got}"
                raise CandidateError(Outcome.INVALID, cause)
            yield from batch[: self.seeds - first]


def batch_size(target: Target, seeds: int) -> int:
    """Equal batches, so that one compilation serves them all."""
    m, n, p = target.shape
    floats = 3 * m * n * n * p * (target.rank + p * m) + 12 * target.rank * (m * n + n * p + p * m)
    return math.ceil(seeds / math.ceil(seeds / max(1, BATCH_BYTES // (4 * floats))))


def judge(x: Array, shape: Shape, ring: Ring) -> Verdict:
    if not (abs(x) <= LARGEST).all():
        return Verdict(math.inf, 0.0, None)
    x = x.astype(np.result_type(x, np.float64))
    roundings = [np.round(x * parts) / parts for parts in ((1,) if ring is Ring.Z else (1, 2))]
    on_grid = float(np.exp(-((abs(x - roundings[-1]) / 0.1) ** 2)).mean())
    schemes = (_scheme(rounded, shape) for rounded in roundings if _error(rounded, shape) < 1e-6)
    exact = next((scheme for scheme in schemes if scheme.ring.within(ring) and is_exact(scheme)), None)
    return Verdict(_error(x, shape), on_grid, exact)


def _split(x: Array, shape: Shape) -> tuple[Array, Array, Array]:
    m, n, p = shape
    return x[:, : m * n], x[:, m * n : m * n + n * p], x[:, m * n + n * p :]


def _error(x: Array, shape: Shape) -> float:
    u, v, w = _split(x, shape)
    model = (u[:, :, None] * v[:, None]).reshape(len(x), -1).T @ w
    return float((abs(model - matmul_tensor(shape).reshape(model.shape)) ** 2).sum())


def _scheme(x: Array, shape: Shape) -> Scheme:
    """Without the products that are zero, so the rank may be below the target."""
    m, n, p = shape
    u, v, w = _split(x[np.all([factor.any(1) for factor in _split(x, shape)], 0)], shape)
    return make(u.reshape(-1, m, n), v.reshape(-1, n, p), w.reshape(-1, p, m))


def _account(verdicts: Sequence[Verdict]) -> str:
    errors = sorted(verdict.error for verdict in verdicts)
    fits = [verdict.on_grid for verdict in verdicts if verdict.error < CONVERGED]
    text = (
        f"of {len(errors)} seeds, {sum(bool(verdict.scheme) for verdict in verdicts)} rounded exactly, "
        f"{len(fits)} had a squared error under {CONVERGED} and {errors.count(math.inf)} diverged. "
        f"The lowest error was {errors[0]:.2g}, the median {errors[len(errors) // 2]:.2g} "
        f"and the highest {errors[-1]:.2g}."
    )
    return text + (
        f" Those that fit had {np.mean(fits):.0%} of their coefficients on the grid." if fits else ""
    )
