"""Exact checks of disjoint circles."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

from judging import Checked
from reading import SMALLEST, Floats, Refused, exact, floats, mended


def check_packing(data: Any, n: int, misfit: Callable[[Any, Any], str | None]) -> Checked:
    """`misfit(low, high)` judges the corners of the circles' bounding boxes, each of shape (n, 2)."""
    given = floats(data, "the circles", n, 3)

    def fault(circles: Floats) -> str | None:
        if circles[:, 2].min() < SMALLEST:
            raise Refused(f"the radius of circle {circles[:, 2].argmin()} is negative, zero or tiny")
        rows = exact(circles)
        for (i, (x, y, r)), (j, (u, v, s)) in combinations(enumerate(rows), 2):
            if (x - u) ** 2 + (y - v) ** 2 < (r + s) ** 2:
                return f"circles {i} and {j} overlap"
        return misfit(rows[:, :2] - rows[:, 2:], rows[:, :2] + rows[:, 2:])

    circles = mended(lambda margin: given - [0, 0, margin], fault)
    return float(exact(circles[:, 2]).sum()), circles.tolist()
