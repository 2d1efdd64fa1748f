"""B.8: the ratio of the largest distance to the smallest, squared."""

from itertools import combinations
from typing import Annotated, Any

from judging import Case, Checked, Seconds, evaluator, one_case
from pydantic import Field
from reading import LARGEST, Refused, exact, floats


def check(data: Any, n: int, dimensions: int) -> Checked:
    points = floats(data, "the points", n, dimensions)
    squares = [((p - q) ** 2).sum() for p, q in combinations(exact(points), 2)]
    if min(squares) * int(LARGEST) <= max(squares):
        raise Refused("two points coincide, or all but")
    return float(max(squares) / min(squares)), points.tolist()


def cases(
    split: str,
    n: Annotated[int, Field(ge=2, le=100)] = 16,
    dimensions: Annotated[int, Field(ge=1, le=16)] = 2,
    seconds: Seconds = 4.0,
) -> list[Case]:
    return one_case(split, seconds, n=n, dimensions=dimensions)


evaluate = evaluator(check, minimise=True)
