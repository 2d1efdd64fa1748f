"""Anneal a few generators whose sums make the set. Then drop some members, and add others greedily."""

import numpy as np
from hopping import hop

# EVOLVE-BLOCK-START
GENERATORS = 5
TERMS = 4
NOISE = 0.5
SHARE = 0.3
MAX_VALUE = 200000
OFFERS = 200
DROP = 0.1
SLACK = 0.0003


def marks(u):
    """Which sums, and which differences from 0 up, the set has."""
    sums, differences = np.zeros((2, 2 * u[-1] + 1), bool)
    sums[u[:, None] + u] = differences[abs(u[:, None] - u)] = True
    return sums, differences


def cost(u):
    sums, differences = map(np.count_nonzero, marks(u))
    return -np.log((2 * differences - 1) / sums) / np.log(2 * u[-1] + 1) if len(u) > 1 else np.inf


def grow(u, rng):
    """Offer numbers of the form a + b - c, which repeat many sums, and take the best while it gains."""
    sums, differences = marks(u)
    while True:
        offers = np.clip(rng.choice(u, (OFFERS, 3)) @ [1, 1, -1], 0, u[-1])[:, None]
        more_sums = (~sums[offers + u]).sum(axis=1) + ~sums[2 * offers[:, 0]]
        more_differences = (~differences[abs(offers - u)]).sum(axis=1)
        gains = more_differences / np.count_nonzero(differences) - more_sums / np.count_nonzero(sums)
        if gains.max() <= 0:
            return u
        new = offers[gains.argmax(), 0]
        u = np.union1d(u, [new])
        sums[u + new] = differences[abs(u - new)] = True


def sumset(generators):
    """All sums of at most `TERMS` of the generators."""
    u = np.array([0])
    for _ in range(TERMS):
        u = np.union1d(u, u[:, None] + generators)
    return u


def search(best, seconds, seed):
    rng = np.random.default_rng(seed)

    def nudge(generators):
        moves = rng.normal(0, NOISE * rng.random() ** 3, GENERATORS) * (rng.random(GENERATORS) < SHARE)
        return np.clip(np.rint(generators + moves * generators.max()), 1, MAX_VALUE // TERMS).astype(int)

    def step(u):
        u = np.delete(u, rng.choice(len(u), min(len(u) - 1, 1 + int(DROP * rng.random() * len(u)))))
        return grow(u - u[0], rng)

    start = rng.integers(1, MAX_VALUE // TERMS // 10, GENERATORS)
    new = sumset(hop(start, seconds / 2, lambda generators: cost(sumset(generators)), None, nudge, SLACK))
    best = min(np.array(best or new), new, key=cost)
    return hop(best, seconds / 2, cost, None, step, SLACK)


# EVOLVE-BLOCK-END
