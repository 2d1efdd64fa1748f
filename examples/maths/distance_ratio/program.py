"""Basin hopping with SLSQP."""

import numpy as np
from hopping import hop, slsqp
from scipy.spatial.distance import pdist

# EVOLVE-BLOCK-START
NOISE = 0.5
ITERATIONS = 100
SLACK = 0.05
PATIENCE = 30


def cost(points):
    squares = pdist(points, "sqeuclidean")
    return squares.max() / squares.min()


def polish(points):
    i, j = np.triu_indices(len(points), 1)

    def gaps(rows):
        """A row holds the points, then a bound. Each squared distance lies between 1 and that bound."""
        p = rows[:, :-1].reshape(-1, *points.shape)
        squares = ((p[:, i] - p[:, j]) ** 2).sum(axis=-1)
        return np.hstack([squares - 1, rows[:, -1:] - squares])

    z = np.append(points - points.mean(axis=0), pdist(points, "sqeuclidean").max())
    return slsqp(z, np.eye(len(z))[-1], gaps, ITERATIONS)[:-1].reshape(points.shape)


def search(best, seconds, seed, n, dimensions):
    rng = np.random.default_rng(seed)

    def step(points):
        return polish(points + rng.normal(0, NOISE * rng.random(), points.shape))

    return hop(best, seconds, cost, lambda: polish(rng.normal(size=(n, dimensions))), step, SLACK, PATIENCE)


# EVOLVE-BLOCK-END
