"""Symbolic regression from nothing."""

import math  # noqa: F401


# EVOLVE-BLOCK-START
def model(x: float, z: float) -> float:
    return 0.0


# EVOLVE-BLOCK-END


def predict(points):
    return [model(x, z) for x, z in points]
