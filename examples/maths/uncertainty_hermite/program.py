"""Basin hopping, with Nelder and Mead's method on the last root."""

import numpy as np
from hopping import hop
from numpy.polynomial import hermite
from scipy.optimize import minimize

# EVOLVE-BLOCK-START
NOISE = 0.3
ITERATIONS = 200
PATIENCE = 10


def search(best, seconds, seed, n):
    rng = np.random.default_rng(seed)
    # H0, H4, H8, ... in powers of x^2
    basis = np.zeros((n + 1, 2 * n + 1))
    for k in range(n + 1):
        basis[k, : 2 * k + 1] = hermite.herm2poly(np.eye(4 * k + 1)[-1])[::2]
    at_zero = basis[:-1, 0]

    def cost(c):
        p = np.append(c, -(c @ at_zero) / basis[-1, 0]) @ basis
        roots = np.roots(p[:0:-1])
        # A pair of roots that is nearly real counts, to be safe from rounding.
        return roots.real[abs(roots.imag) < 1e-4].max(initial=0) / (2 * np.pi) or np.inf

    def polish(c):
        c = minimize(cost, c, method="Nelder-Mead", options={"maxiter": ITERATIONS, "fatol": 1e-12}).x
        return c / abs(c).max()

    def step(c):
        return polish(c * rng.normal(1, NOISE * rng.random() ** 4, n))

    return hop(best, seconds, cost, lambda: polish(rng.normal(size=n) / at_zero), step, patience=PATIENCE)


# EVOLVE-BLOCK-END
