"""Basin hopping, with L-BFGS on a smoothed maximum."""

import numpy as np
from hopping import hop, resample, sharpen, soft_max

# EVOLVE-BLOCK-START
STEPS = 400
NOISE = 0.3
SOFT = 30.0
SHARP = 30000.0
ROUNDS = 5
ITERATIONS = 300


def smoothed(a):
    """Its product with `a` is the integral of the square of the line through `a`."""
    return np.convolve(a, [1, 4, 1])[1:-1] / 6


def cost(h):
    a = np.convolve(h, h)
    return -(a @ smoothed(a)) / (a.sum() * a.max())


def loss(roots, sharpness):
    """The logarithm of the ratio, negated. The heights are squares, which keeps them from going negative."""
    h = roots**2
    a = np.convolve(h, h)
    peak, shares = soft_max(np.log(a + 1e-100), sharpness)
    b = smoothed(a)
    slope = shares / (a + 1e-100) + 1 / a.sum() - 2 * b / (a @ b)
    return peak + np.log(a.sum() / (a @ b)), 4 * roots * np.correlate(slope, h)


def polish(roots):
    h = sharpen(roots, loss, np.geomspace(SOFT, SHARP, ROUNDS), ITERATIONS) ** 2
    return h / h.mean()


def search(best, seconds, seed):
    rng = np.random.default_rng(seed)

    def step(h):
        return polish(np.sqrt(resample(h, STEPS)) + rng.normal(0, NOISE * rng.random(), STEPS))

    return hop(best, seconds, cost, lambda: polish(rng.random(STEPS)), step)


# EVOLVE-BLOCK-END
