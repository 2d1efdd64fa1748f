"""Basin hopping with SLSQP. The container is centred on the origin, with a vertex on the x axis."""

import numpy as np
from hopping import hop, slsqp

# EVOLVE-BLOCK-START
NOISE = 0.4
RELOCATE = 0.3
REACH = 3.2
ITERATIONS = 60
SLACK = 0.02
PATIENCE = 60

APOTHEM, SIXTH = np.sqrt(3) / 2, np.pi / 3
WALLS = SIXTH * (np.arange(6) + 0.5)


def wrap(angle):
    return (angle + SIXTH / 2) % SIXTH - SIXTH / 2


def extents(angle):
    """How far two corners reach along the normal of an edge, if the hexagon is turned by `angle` from it."""
    return np.cos(wrap(angle)[..., None] + [-SIXTH / 2, SIXTH / 2])


def apart(x, y, turn, i, j):
    """For each pair, its distance along the edge normal that best separates it, and the distance needed."""
    dx, dy = x[..., i] - x[..., j], y[..., i] - y[..., j]
    heading = np.arctan2(dy, dx) - SIXTH / 2
    facing = np.maximum(np.cos(wrap(heading - turn[..., i])), np.cos(wrap(heading - turn[..., j])))
    return (np.hypot(dx, dy) * facing)[..., None], APOTHEM + extents(turn[..., i] - turn[..., j])


def sides(x, y, turn):
    """The side of the container that each hexagon needs at each wall."""
    along = x[..., None] * np.cos(WALLS) + y[..., None] * np.sin(WALLS)
    return (along[..., None] + extents(turn)[..., None, :]) / APOTHEM


def cost(packing):
    return sides(*packing).max()


def spread(packing):
    """Scale the centres until no two hexagons overlap."""
    have, need = apart(*packing, *np.triu_indices(packing.shape[1], 1))
    scale = (need / np.maximum(have, 1e-9)).max()
    return packing * [[scale], [scale], [1]]


def polish(packing):
    i, j = np.nonzero(np.triu(np.hypot(*(packing[:2, :, None] - packing[:2, None])) < REACH, 1))

    def gaps(rows):
        x, y, turn = np.split(rows[:, :-1], 3, axis=1)
        have, need = apart(x, y, turn, i, j)
        walls = rows[:, -1:] - sides(x, y, turn).reshape(len(rows), -1)
        return np.hstack([(have - need).reshape(len(rows), -1), walls])

    z = np.append(packing, cost(packing))
    return spread(slsqp(z, np.eye(len(z))[-1], gaps, ITERATIONS)[:-1].reshape(3, -1))


def search(best, seconds, seed, n):
    rng = np.random.default_rng(seed)

    def scatter(count):
        return rng.uniform(-0.7, 0.7, (3, count)) * np.sqrt(n)

    def step(packing):
        packing = packing + rng.normal(0, NOISE * rng.random(), packing.shape)
        if rng.random() < RELOCATE:
            packing[:, [rng.integers(n)]] = scatter(1)
        return polish(packing)

    start = best and np.transpose(best["inner"]) * [[1], [1], [np.pi / 180]]
    x, y, turn = packing = hop(start, seconds, cost, lambda: polish(scatter(n)), step, SLACK, PATIENCE)
    return {"inner": np.column_stack([x, y, np.degrees(turn) % 60]), "outer": [0, 0, 0, cost(packing)]}


# EVOLVE-BLOCK-END
