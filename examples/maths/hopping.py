"""What the seed programs share. Each task links to this file, so it evolves and ships with the program."""

import time

import numpy as np
from scipy.optimize import minimize


# EVOLVE-BLOCK-START
def hop(best, seconds, cost, fresh, step, slack=0.0, patience=np.inf):
    """Basin hopping from `best`, which may be None. Returns the cheapest construction seen.

    `step(here)` gives a neighbour, and the walk goes there unless it costs `slack` more. After
    `patience` steps without a gain, a new walk starts from `fresh()`.
    """
    end = time.monotonic() + seconds
    best = here = fresh() if best is None else np.array(best)
    lowest = now = record = cost(best)
    stale = 0
    while time.monotonic() < end:
        if stale >= patience:
            trial, now, record = fresh(), np.inf, np.inf
        else:
            trial = step(here)
        price = cost(trial)
        stale = 0 if price < record - 1e-9 else stale + 1
        if price < now + slack:
            here, now, record = trial, price, min(record, price)
        if price < lowest - 1e-12:  # Rounding is no gain.
            best, lowest = trial, price
    return best


def slsqp(start, weights, gaps, iterations, bounds=None):
    """Minimise `weights @ z` with `gaps(z) >= 0`. `gaps` maps each row of a matrix to a row of gaps."""

    def jacobian(z):
        rows = gaps(np.vstack([z, z + 1e-8 * np.eye(len(z))]))
        return (rows[1:] - rows[0]).T / 1e-8

    return minimize(
        lambda z: (weights @ z, weights),
        start,
        jac=True,
        method="SLSQP",
        bounds=bounds,
        constraints={"type": "ineq", "fun": lambda z: gaps(z[None])[0], "jac": jacobian},
        options={"maxiter": iterations, "ftol": 1e-12},
    ).x


def sharpen(start, loss, sharpnesses, iterations):
    """L-BFGS on `loss(z, sharpness)`, which returns a value and its gradient, at each sharpness in turn."""
    options = {"maxiter": iterations, "ftol": 0, "gtol": 0}
    for sharpness in sharpnesses:
        start = minimize(loss, start, (sharpness,), "L-BFGS-B", jac=True, options=options).x
    return start


def soft_max(values, sharpness):
    """A smooth maximum, and its gradient."""
    top = values.max()
    shares = np.exp(np.maximum(sharpness * (values - top), -100))
    return top + np.log(shares.sum()) / sharpness, shares / shares.sum()


def resample(heights, steps):
    return np.interp(np.linspace(0, 1, steps), np.linspace(0, 1, len(heights)), heights)


# EVOLVE-BLOCK-END
