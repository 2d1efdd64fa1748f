"""Adam at its usual settings, given 100 steps down Rosenbrock's valley."""

import math

# EVOLVE-BLOCK-START
RATE = 0.001
MOMENTUM = 0.9
SMOOTHING = 0.999
WARM_UP = 10


def step_size(step: int, progress: float) -> float:
    return RATE * min(1.0, step / WARM_UP) * (1.0 - 0.5 * progress)


# EVOLVE-BLOCK-END


def descend(point):
    first, second = [0.0, 0.0], [0.0, 0.0]
    for step in range(1, 101):
        x, y = point
        size = step_size(step, step / 100)
        for i, slope in enumerate((-2 * (1 - x) - 400 * x * (y - x * x), 200 * (y - x * x))):
            first[i] += (1 - MOMENTUM) * (slope - first[i])
            second[i] += (1 - SMOOTHING) * (slope * slope - second[i])
            spread = math.sqrt(second[i] / (1 - SMOOTHING**step))
            point[i] -= size * first[i] / (1 - MOMENTUM**step) / (spread + 1e-8)
    return point
