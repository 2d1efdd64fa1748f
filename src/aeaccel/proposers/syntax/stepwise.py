"""Stepwise regression through a black box, for scores that are smooth in the weights.

Terms overlap, so one that is right often gains nothing until the others have made room for it.

Let the score be any falling function of a squared error q(w) = q* + (w - w*)' A (w - w*): minus its
mean, root or logarithm. The loss then has a gradient g along A (w - w*) and a Hessian k A - c g g'.
By the Sherman-Morrison formula its Newton direction points at w* whatever c is, and the distance to
w* along it gives c, and so A up to a factor. A in turn says which term costs least to remove, and how
the other weights then move (Hassibi and Stork's Optimal Brain Surgeon). For any other score these are
only guesses, so each is checked by a real trial.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from aeaccel.proposers.objective import FAILED

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]

Score = Callable[[Sequence[float]], float]

_CURVATURE = 1e-9
"""The second difference aimed at, relative to the score: far above rounding, yet still local."""
_RIDGE = 1e-6
_WORTHWHILE = 1e-5
"""A smaller relative gain is left to constant fitting."""
_SLACK = 0.02
"""The share of the gain given up for fewer terms or fewer digits."""


def is_smooth(score: Score, weights: Sequence[float], scales: Sequence[float]) -> bool:
    """Whether a tiny step changes the score, and twice the step by two to four times as much."""
    base, near, far = (
        score([w + t * s for w, s in zip(weights, scales, strict=True)]) for t in (0, 1e-5, 2e-5)
    )
    return FAILED not in (base, near, far) and near != base and 1.9 < (far - base) / (near - base) < 4.1


def stepwise(
    score: Score, price: Score, origins: Sequence[float], scales: Sequence[float]
) -> tuple[list[float], float]:
    """The weights, with zeros for the terms to leave out, and their gain in score less price."""
    import numpy as np

    def fitness(weights: Sequence[float]) -> float:
        return score(weights) - price(weights)

    start = np.array(origins)
    before = fitness(origins)
    with np.errstate(all="ignore"):
        path = list(_path(lambda weights: -score(weights.tolist()), start, np.array(scales)))
    gain = max((fitness(weights) - before for weights in path), default=0.0)
    if not _WORTHWHILE * abs(before) < gain < math.inf:
        return list(origins), 0.0
    enough = before + (1 - _SLACK) * gain
    shortest = next(weights for weights in reversed(path) if fitness(weights) >= enough)
    rounded = ([float(f"{w:.{digits}g}") for w in shortest] for digits in (2, 3, 4, 6, 9))
    weights = next((weights for weights in rounded if fitness(weights) >= enough), shortest)
    return weights, fitness(weights) - before


def _path(loss: Callable[[Floats], float], start: Floats, scales: Floats) -> Iterator[list[float]]:
    """The best weights with all the terms, then with one fewer at a time."""
    import numpy as np

    steps, gradient, hessian = _derivatives(loss, start, scales)
    if not np.isfinite(hessian).all() or not gradient.any():
        return
    # Any c will do but the one that makes it singular, as 0 does for a root of an error that can vanish.
    hessian += np.outer(gradient, gradient) / (abs(loss(start)) or 1.0)
    direction = -np.linalg.lstsq(hessian, gradient, rcond=_RIDGE)[0]
    slope = gradient @ direction
    distance = _descend(lambda t: loss(start + t * steps * direction), -1.0 if slope > 0 else 1.0)
    if not distance:
        return
    curvature = hessian - (1 / distance - 1) / slope * np.outer(gradient, gradient)
    values, vectors = np.linalg.eigh(curvature)
    inverse = vectors / np.maximum(values, _RIDGE * abs(values).max()) @ vectors.T
    weights, kept = start / steps + distance * direction, list(range(len(start)))
    while kept and np.isfinite(weights).all():
        yield [float(weights[i] * steps[i]) if i in kept else 0.0 for i in range(len(start))]
        least = min(kept, key=lambda i: weights[i] ** 2 / inverse[i, i])
        kept.remove(least)
        weights = weights - weights[least] / inverse[least, least] * inverse[least]
        inverse = inverse - np.outer(inverse[least], inverse[least]) / inverse[least, least]


def _derivatives(
    loss: Callable[[Floats], float], at: Floats, scales: Floats
) -> tuple[Floats, Floats, Floats]:
    """A step for each weight, and the gradient and Hessian in units of those steps: n²/2 + 4n trials."""
    import numpy as np

    base, size = loss(at), abs(loss(at)) or 1.0

    def both_ways(steps: Floats) -> Floats:
        return np.array([[loss(at + sign * step) - base for step in np.diag(steps)] for sign in (1, -1)])

    up, down = both_ways(1e-4 * scales)
    effect = abs(up + down) + (up - down) ** 2 / size
    steps = 1e-4 * scales * np.sqrt(_CURVATURE * size / effect).clip(1e-6, 1e3)
    up, down = both_ways(steps)
    hessian, moves = np.diag(up + down), np.diag(steps)
    for i, j in itertools.combinations(range(len(at)), 2):
        hessian[i, j] = hessian[j, i] = loss(at + moves[i] + moves[j]) - base - up[i] - up[j]
    return steps, (up - down) / 2, hessian


def _descend(loss: Callable[[float], float], t: float) -> float:
    """The least of a loss along a ray, from a first guess at its distance; 0 if nothing is lower."""
    from scipy.optimize import minimize_scalar

    for _ in range(12):
        if loss(t) >= loss(0.0) or loss(t / 3) < loss(t):
            t /= 3
        elif loss(3 * t) < loss(t):
            t *= 3
        else:
            options = {"maxiter": 30, "xatol": 1e-9 * abs(t)}
            found = minimize_scalar(loss, bounds=sorted((t / 3, 3 * t)), method="bounded", options=options)
            return min(t, float(found.x), key=loss)
    return t if loss(t) < loss(0.0) else 0.0
