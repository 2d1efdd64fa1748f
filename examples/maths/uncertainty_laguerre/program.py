"""A random walk over the double roots, downhill on the last of the other roots."""

import numpy as np
from hopping import hop
from scipy.special import eval_genlaguerre

# EVOLVE-BLOCK-START
PLACES = 30
FARTHEST = 15.0
SETTLING_SECONDS = 0.1
NOISE = 0.3
SHARE = 0.2
PATIENCE = 300


def cost(points):
    if points.min() < 0.1 or points.max() > 500 or np.diff(points).min(initial=1) < 0.05:
        return np.inf
    degrees = np.arange(0, 4 * len(points) + 3, 2)
    x = np.append(0, points)[:, None]
    values = eval_genlaguerre(degrees, -0.5, x)
    slopes = eval_genlaguerre(np.maximum(degrees - 1, 0), 0.5, x[1:]) * (degrees > 0)
    rows = np.vstack([values, slopes])
    weights = np.zeros(degrees[-1] + 1)
    weights[::2] = np.linalg.svd(rows / abs(rows).max(axis=1, keepdims=True))[2][-1]
    # The roots are the eigenvalues of the three-term recurrence, closed by these weights.
    k = np.arange(degrees[-1])
    comrade = np.diag(2 * k + 0.5) - np.diag(k[1:], 1) - np.diag(k[1:] - 0.5, -1)
    comrade[-1] += degrees[-1] * weights[:-1] / weights[-1]
    roots = np.linalg.eigvals(comrade)
    for point in np.repeat(points, 2):
        nearest = abs(roots - point).argmin()
        if abs(roots[nearest] - point) > 0.01:  # Rounding has taken over.
            return np.inf
        roots = np.delete(roots, nearest)
    return roots.real[abs(roots.imag) < 0.1].max() / (2 * np.pi)


def search(best, seconds, seed, n):
    rng = np.random.default_rng(seed)

    def step(points):
        moves = rng.normal(0, NOISE * rng.random() ** 2, len(points))
        return np.sort(points * np.exp(moves * (rng.random(len(points)) < SHARE)))

    def fresh():
        """Add the points one at a time, each in the best of some places, and let them settle."""
        points = np.array([])
        for _ in range(n):
            places = np.exp(rng.uniform(0, np.log(FARTHEST * (len(points) + 1)), PLACES))
            points = min((np.sort([*points, place]) for place in places), key=cost)
            points = hop(points, min(SETTLING_SECONDS, seconds / n), cost, None, step)
        return points

    return hop(best, seconds, cost, fresh, step, patience=PATIENCE)


# EVOLVE-BLOCK-END
