"""Step functions as integers, and their exact convolution."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from reading import Floats, Refused, floats

STEPS = range(1, 100_001)
BITS = 52


def read_heights(data: Any, *, signed: bool = False) -> Floats:
    heights = floats(data, "the heights", STEPS)
    if not signed and heights.min() < 0:
        raise Refused(f"height {heights.argmin()} is negative: {heights.min()}")
    return heights


def on_grid(heights: Floats) -> tuple[list[int], list[float]]:
    """The heights cut to `BITS` bits below the largest: as counts of that unit, and as floats."""
    unit = math.ldexp(1.0, math.frexp(np.abs(heights).max())[1] - BITS)
    counts = np.trunc(heights / unit)
    return counts.astype(np.int64).tolist(), (counts * unit).tolist()


def convolve(first: Sequence[int], second: Sequence[int]) -> list[int]:
    """By Kronecker substitution: one product of two long integers, whose digits are the answer."""
    width = (2 * BITS + len(first).bit_length()) // 8 + 2
    half, count = 1 << (8 * width - 1), len(first) + len(second) - 1

    def lifted(digits: Sequence[int]) -> int:
        """Each digit is raised by `half`, so that none is negative."""
        return int.from_bytes(b"".join((digit + half).to_bytes(width) for digit in digits))

    left, right = (lifted(digits) - lifted([0] * len(digits)) for digits in (first, second))
    product = (left * right + lifted([0] * count)).to_bytes(width * count)
    return [int.from_bytes(product[at : at + width]) - half for at in range(0, len(product), width)]
