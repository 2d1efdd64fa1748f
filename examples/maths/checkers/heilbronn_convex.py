"""B.10: Heilbronn's problem in a convex region."""

from typing import Annotated, Any

from judging import Case, Checked, Seconds, evaluator, one_case
from pydantic import Field
from reading import floats
from triangles import hull_area, smallest_area


def check(data: Any, n: int) -> Checked:
    points = floats(data, "the points", n, 2)
    return float(smallest_area(points) / hull_area(points)), points.tolist()


def cases(split: str, n: Annotated[int, Field(ge=3, le=40)] = 13, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds, n=n)


evaluate = evaluator(check, minimise=False)
