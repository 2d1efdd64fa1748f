"""B.9: Heilbronn's problem in a triangle."""

import math
from typing import Annotated, Any

from judging import Case, Checked, Seconds, evaluator, one_case
from pydantic import Field
from reading import Floats, exact, floats, mended
from triangles import smallest_area

CENTRE = (0.5, math.sqrt(3) / 6)


def check(data: Any, n: int) -> Checked:
    given = floats(data, "the points", n, 2)
    points = mended(lambda margin: given - margin * (given - CENTRE), _fault)
    return float(smallest_area(points)) * 4 / math.sqrt(3), points.tolist()


def _fault(points: Floats) -> str | None:
    for index, (x, y) in enumerate(exact(points)):
        if min(x, 1 - x, y) < 0 or y**2 > 3 * min(x, 1 - x) ** 2:
            return f"point {index} lies outside the triangle"
    return None


def cases(split: str, n: Annotated[int, Field(ge=3, le=40)] = 11, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds, n=n)


evaluate = evaluator(check, minimise=False)
