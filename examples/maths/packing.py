"""What the two circle packers share: basin hopping with SLSQP, in a box with width + height = 2."""

import numpy as np
from hopping import hop, sharpen, slsqp

# EVOLVE-BLOCK-START
NOISE = 0.06
RELOCATE = 0.5
PLACES = 50
STIFFNESS = 100.0
ITERATIONS = 120
REACH = 0.05
FINISH = 12
SLACK = 0.004
PATIENCE = 30


def distances(a, b):
    return np.hypot(a[:, None, 0] - b[:, 0], a[:, None, 1] - b[:, 1])


def width_of(circles, widths):
    return np.clip((circles[:, 0] + circles[:, 2]).max(), *widths)


def shrink(circles, width):
    """Pull each radius in until nothing overlaps."""
    box = np.array([width, 2 - width])
    centres = np.clip(circles[:, :2], 1e-6, box - 1e-6)
    radii = np.minimum(np.maximum(circles[:, 2], 1e-6), np.minimum(centres, box - centres).min(axis=1))
    room = distances(centres, centres) / (radii[:, None] + radii) + np.eye(len(radii))
    return np.column_stack([centres, radii * room.min(axis=1)])


def loosen(circles, width, widths):
    """L-BFGS on the sum of radii less a penalty on overlaps. Circles may slide past each other here."""

    def loss(z, stiffness):
        (x, y, r), w = z[:-1].reshape(3, -1), np.clip(z[-1], *widths)
        dx, dy = x[:, None] - x, y[:, None] - y
        apart = np.sqrt(dx * dx + dy * dy) + np.eye(len(r)) + 1e-12
        overlap = np.maximum(r[:, None] + r - apart, 0)
        left, low, right, high = out = np.maximum([r - x, r - y, x + r - w, y + r + w - 2], 0)
        push = overlap / apart
        slopes = [
            right - left - (push * dx).sum(1),
            high - low - (push * dy).sum(1),
            overlap.sum(1) + out.sum(0),
        ]
        slopes[2] -= 1 / stiffness
        value = (overlap**2).sum() / 4 + (out**2).sum() / 2 - r.sum() / stiffness
        return value, np.append(slopes, (high - right).sum() * (w == z[-1] and widths[0] < widths[1]))

    z = sharpen(np.append(circles.T, width), loss, [STIFFNESS], ITERATIONS)
    return z[:-1].reshape(3, -1).T, np.clip(z[-1], *widths)


def polish(circles, widths):
    """SLSQP from the loose packing. It watches only the gaps that are small, which is far quicker."""
    circles, width = loosen(circles, width_of(circles, widths), widths)
    circles, n = shrink(circles, width), len(circles)
    i, j = np.nonzero(np.triu(distances(circles, circles) < circles[:, 2:] + circles[:, 2] + REACH, 1))

    def walls(rows):
        x, y, r, w = np.split(rows, [n, 2 * n, 3 * n], axis=1)
        return np.hstack([x - r, y - r, w - x - r, 2 - w - y - r])

    def gaps(rows):
        x, y, r, _ = np.split(rows, [n, 2 * n, 3 * n], axis=1)
        apart = np.hypot(x[:, i] - x[:, j], y[:, i] - y[:, j]) - r[:, i] - r[:, j]
        return np.hstack([apart, walls(rows)[:, near]])

    z = np.append(circles.T, width)
    near = walls(z[None])[0] < REACH
    weights = np.repeat([0, -1.0, 0], [2 * n, n, 1])
    bounds = [*zip(z[:-1] - REACH / 2, z[:-1] + REACH / 2, strict=True), widths]
    z = slsqp(z, weights, gaps, FINISH, bounds)
    return shrink(z[:-1].reshape(3, n).T, z[-1])


def pack(best, seconds, seed, n, widths):
    """`widths` are the least and the greatest width of the box."""
    rng = np.random.default_rng(seed)

    def fresh():
        circles = np.column_stack([rng.uniform(0.1, 0.9, (n, 2)), np.full(n, 0.4 / np.sqrt(n))])
        return polish(circles, widths)

    def step(circles):
        circles = circles + rng.normal(0, NOISE * rng.random(), (n, 3)) * [1, 1, 0]
        if rng.random() < RELOCATE:
            # One of the smaller circles moves to the roomiest of some random places.
            places = rng.random((PLACES, 2))
            room = (distances(places, circles) - circles[:, 2]).min(axis=1)
            circles[(circles[:, 2] * rng.uniform(1, 2, n)).argmin()] = *places[room.argmax()], room.max()
        return polish(circles, widths)

    def cost(circles):
        return -circles[:, 2].sum() if circles[:, 2].min() > 1e-8 else np.inf

    return hop(best, seconds, cost, fresh, step, SLACK, PATIENCE)


# EVOLVE-BLOCK-END
