"""Basin hopping, with SLSQP on the largest overlap."""

import numpy as np
from hopping import hop, resample, slsqp

# EVOLVE-BLOCK-START
STEPS = 80
NOISE = 0.2
ITERATIONS = 100
PATIENCE = 15


def overlaps(h):
    return 2 * np.correlate(h, 1 - h, "full") / len(h)


def balance(h):
    """Scale the heights, or their complements, down until they sum to n/2."""
    h = np.clip(h, 0, 1)
    return h / (2 * h.mean()) if h.mean() > 0.5 else 1 - (1 - h) / (2 - 2 * h.mean())


def gaps(rows):
    """A row holds the heights, then a bound on the overlaps. The heights are shifted to a mean of 1/2."""
    h = rows[:, :-1] - rows[:, :-1].mean(axis=1, keepdims=True) + 0.5
    return np.hstack([STEPS * (rows[:, -1:] - np.array([overlaps(row) for row in h])), h, 1 - h])


def polish(h):
    z = np.append(balance(h), overlaps(balance(h)).max())
    h = slsqp(z, STEPS * np.eye(len(z))[-1], gaps, ITERATIONS)[:-1]
    return balance(h - h.mean() + 0.5)


def search(best, seconds, seed):
    rng = np.random.default_rng(seed)

    def fresh():
        return polish(rng.random(STEPS))

    def step(h):
        return polish(resample(h, STEPS) + rng.normal(0, NOISE * rng.random(), STEPS))

    return hop(best, seconds, lambda h: overlaps(h).max(), fresh, step, patience=PATIENCE)


# EVOLVE-BLOCK-END
