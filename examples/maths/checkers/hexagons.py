"""B.7: unit hexagons in a hexagon."""

from itertools import combinations
from typing import Annotated, Any

import numpy as np
from judging import Case, Checked, Seconds, evaluator, one_case
from pydantic import Field
from reading import Floats, Refused, floats, mended

LARGEST = 1000
CLEARANCE = 1e-11
"""Sines are not exact, so each gap must reach this: ten times what rounding can do within `LARGEST`."""


def check(data: Any, n: int) -> Checked:
    if not isinstance(data, dict) or data.keys() != {"inner", "outer"}:
        raise Refused("the construction must be a dict with the keys inner and outer")
    inner = floats(data["inner"], "the inner hexagons", n, 3, largest=LARGEST)
    outer = floats(data["outer"], "the outer hexagon's x, y, degrees and side", 4, largest=LARGEST)
    if outer[3] <= 0:
        raise Refused(f"the outer side must be positive, not {outer[3]}")

    def spread(margin: float) -> tuple[Floats, Floats]:
        return inner + margin * (inner - outer[:3]) * [1, 1, 0], outer * [1, 1, 1, 1 + margin]

    inner, outer = mended(spread, _fault)
    return float(outer[3]), {"inner": inner.tolist(), "outer": outer.tolist()}


def _fault(packing: tuple[Floats, Floats]) -> str | None:
    inner, outer = packing
    corners = (inner[:, None, :2] - outer[:2]) + _directions(inner[:, 2])
    normals = _directions(inner[:, 2] + 30)
    reach = (corners @ _directions(outer[2] + 30).T).max(axis=(1, 2))
    if reach.max() + CLEARANCE > outer[3] * np.sqrt(3) / 2:
        return f"hexagon {reach.argmax()} sticks out"
    for i, j in combinations(range(len(inner)), 2):
        # Convex polygons are apart if and only if an edge of one separates them.
        axes = np.concatenate([normals[i], normals[j]]).T
        if ((corners[j] @ axes).min(axis=0) - (corners[i] @ axes).max(axis=0)).max() < CLEARANCE:
            return f"hexagons {i} and {j} overlap"
    return None


def _directions(degrees: Floats) -> Floats:
    """Six unit vectors for each angle, 60 degrees apart: shape (..., 6, 2)."""
    angles = np.radians(np.add.outer(degrees % 60, np.arange(0, 360, 60)))
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def cases(split: str, n: Annotated[int, Field(ge=2, le=50)] = 11, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds, n=n)


evaluate = evaluator(check, minimise=True)
