"""Basin hopping, with L-BFGS on a smoothed maximum."""

import numpy as np
from hopping import hop, resample, sharpen, soft_max

# EVOLVE-BLOCK-START
STEPS = 400
NOISE = 0.3
SOFT = 100.0
SHARP = 100000.0
ROUNDS = 5
ITERATIONS = 400


def cost(h):
    return 2 * len(h) * np.convolve(h, h).max() / h.sum() ** 2


def loss(roots, sharpness):
    """The heights are squares, which keeps them from going negative."""
    h = roots**2
    scale = 2 * len(h) / h.sum() ** 2
    a = scale * np.convolve(h, h)
    value, shares = soft_max(a, sharpness)
    slope = 2 * scale * np.correlate(shares, h) - 2 * (shares @ a) / h.sum()
    return value, 2 * roots * slope


def polish(roots):
    h = sharpen(roots, loss, np.geomspace(SOFT, SHARP, ROUNDS), ITERATIONS) ** 2
    return h / h.mean()


def search(best, seconds, seed):
    rng = np.random.default_rng(seed)

    def step(h):
        return polish(np.sqrt(resample(h, STEPS)) + rng.normal(0, NOISE * rng.random(), STEPS))

    return hop(best, seconds, cost, lambda: polish(rng.random(STEPS)), step)


# EVOLVE-BLOCK-END
