"""Basin hopping: move one point to the best of many places, then SLSQP."""

from itertools import combinations

import numpy as np
from hopping import hop, slsqp
from scipy.spatial import ConvexHull

# EVOLVE-BLOCK-START
PLACES = 30
NOISE = 0.03
ITERATIONS = 40
SLACK = 0.002
PATIENCE = 300


def cross(a, b):
    return (a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]) / 2


def rounded(points):
    """An affine map keeps ratios of areas. This one centres the points and gives them a round spread."""
    points = points - points.mean(axis=0)
    spreads, axes = np.linalg.eigh(points.T @ points / len(points))
    return points @ axes / np.sqrt(8 * spreads)


def search(best, seconds, seed, n):
    rng = np.random.default_rng(seed)
    i, j, k = np.transpose(list(combinations(range(n), 3)))

    def areas(p):
        return cross(p[..., j, :] - p[..., i, :], p[..., k, :] - p[..., i, :])

    def cost(points):
        return -abs(areas(points)).min() / ConvexHull(points, qhull_options="Pp").volume

    def polish(points):
        signs, hull = np.sign(areas(points)), ConvexHull(points).vertices

        def gaps(rows):
            """A row holds the points, then a bound on the areas. No triangle flips, so the hull stays."""
            p = rows[:, :-1].reshape(-1, n, 2)
            whole = cross(p[:, hull], p[:, np.roll(hull, -1)]).sum(axis=1, keepdims=True)
            return np.hstack([signs * areas(p) - rows[:, -1:], 1 - whole])

        z = np.append(points, 0)
        found = slsqp(z, -np.eye(len(z))[-1], gaps, ITERATIONS)[:-1].reshape(n, 2)
        return rounded(found) if abs(found).max() < 100 and abs(areas(found)).min() > 1e-6 else points

    def scatter(count):
        return rng.uniform(-0.7, 0.7, (count, 2))

    def step(points):
        trials = np.tile(points + rng.normal(0, NOISE * rng.random(), points.shape), (PLACES, 1, 1))
        trials[:, rng.integers(n)] = scatter(PLACES)
        return polish(trials[abs(areas(trials)).min(axis=1).argmax()])

    return hop(best, seconds, cost, lambda: polish(scatter(n)), step, SLACK, PATIENCE)


# EVOLVE-BLOCK-END
