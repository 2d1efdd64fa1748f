"""Basin hopping: move one point to the best of many places, then SLSQP.

It works in the triangle (0, 0), (1, 0), (0, 1), since an affine map keeps ratios of areas.
"""

from itertools import combinations

import numpy as np
from hopping import hop, slsqp

SHEAR = np.array([[1, 0], [0.5, np.sqrt(3) / 2]])

# EVOLVE-BLOCK-START
PLACES = 30
NOISE = 0.03
ITERATIONS = 40
SLACK = 0.002
PATIENCE = 300


def search(best, seconds, seed, n):
    rng = np.random.default_rng(seed)
    i, j, k = np.transpose(list(combinations(range(n), 3)))

    def areas(points):
        x, y = points[..., 0], points[..., 1]
        return (x[..., j] - x[..., i]) * (y[..., k] - y[..., i]) - (y[..., j] - y[..., i]) * (
            x[..., k] - x[..., i]
        )

    def polish(points):
        signs = np.sign(areas(points))

        def gaps(rows):
            """A row holds the points, then a bound on the areas. No triangle may turn over."""
            p = rows[:, :-1].reshape(-1, n, 2)
            return np.hstack([signs * areas(p) - rows[:, -1:], 1 - p.sum(axis=-1)])

        z = np.append(points, 0)
        points = slsqp(z, -np.eye(len(z))[-1], gaps, ITERATIONS, [(0, 1)] * len(z))[:-1].reshape(n, 2)
        return points / np.maximum(1, points.sum(axis=1, keepdims=True))

    def scatter(count):
        return rng.dirichlet(np.ones(3), count)[:, :2]

    def step(points):
        trials = np.tile(points + rng.normal(0, NOISE * rng.random(), points.shape), (PLACES, 1, 1))
        trials[:, rng.integers(n)] = scatter(PLACES)
        return polish(trials[abs(areas(trials)).min(axis=1).argmax()])

    def cost(points):
        return -abs(areas(points)).min()

    start = best and best @ np.linalg.inv(SHEAR)
    return hop(start, seconds, cost, lambda: polish(scatter(n)), step, SLACK, PATIENCE) @ SHEAR


# EVOLVE-BLOCK-END
