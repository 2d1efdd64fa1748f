"""Basin hopping, with L-BFGS on a smoothed maximum."""

import numpy as np
from hopping import hop, resample, sharpen, soft_max

# EVOLVE-BLOCK-START
STEPS = 400
NOISE = 0.5
SOFT = 100.0
SHARP = 100000.0
ROUNDS = 5
ITERATIONS = 400


def search(best, seconds, seed, absolute):
    rng = np.random.default_rng(seed)

    def signs(a):
        return np.sign(a) if absolute else 1

    def cost(h):
        a = np.convolve(h, h)
        return 2 * len(h) * (signs(a) * a).max() / h.sum() ** 2

    def loss(h, sharpness):
        scale = 2 * len(h) / h.sum() ** 2
        a = scale * np.convolve(h, h)
        value, shares = soft_max(signs(a) * a, sharpness)
        shares *= signs(a)
        return value, 2 * scale * np.correlate(shares, h) - 2 * (shares @ a) / h.sum()

    def polish(h):
        h = sharpen(h, loss, np.geomspace(SOFT, SHARP, ROUNDS), ITERATIONS)
        return h / h.mean()

    def step(h):
        return polish(resample(h, STEPS) + rng.normal(0, NOISE * rng.random(), STEPS))

    return hop(best, seconds, cost, lambda: polish(rng.normal(1, 1, STEPS)), step)


# EVOLVE-BLOCK-END
