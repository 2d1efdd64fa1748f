"""A plateau search among short integer vectors, each taken with every choice of signs."""

from itertools import combinations_with_replacement, product

import numpy as np
from hopping import hop

# EVOLVE-BLOCK-START
KICK = 0.01
SLACK = 17.0
PATIENCE = 20000


def patterns(dimensions, square):
    """All vectors of non-negative integers with this squared norm."""
    picks = (p for size in range(square) for p in combinations_with_replacement(range(dimensions), size + 1))
    vectors = np.array([np.bincount(pick, minlength=dimensions) for pick in picks])
    return vectors[(vectors**2).sum(axis=1) == square]


def search(best, seconds, seed, dimensions):
    rng = np.random.default_rng(seed)
    square = 4  # Up to this, changing a sign moves a vector far enough.
    pool = patterns(dimensions, square)
    clash = 2 * pool @ pool.T > square
    counts = 2 ** (pool > 0).sum(axis=1)

    def fill(chosen):
        while len(free := np.flatnonzero(~clash[chosen].any(axis=0))):
            chosen[rng.choice(free)] = True
        return chosen

    def step(chosen):
        """Force a pattern in, mostly one that evicts few, and fill the room that this leaves."""
        evicts = clash[chosen].sum(axis=0) * (rng.random() > KICK) + len(pool) * chosen
        new = (evicts + rng.random(len(pool))).argmin()
        chosen = chosen & ~clash[new]
        chosen[new] = True
        return fill(chosen)

    def fresh():
        return fill(np.zeros(len(pool), bool))

    known = {tuple(map(abs, vector)) for vector in best or []}
    start = fill(np.array([tuple(pattern) in known for pattern in pool]))
    chosen = hop(start, seconds, lambda chosen: -counts[chosen].sum(), fresh, step, SLACK, PATIENCE)
    found = [vector for pattern in pool[chosen].tolist() for vector in product(*({x, -x} for x in pattern))]
    return max(best or [], found, key=len)


# EVOLVE-BLOCK-END
