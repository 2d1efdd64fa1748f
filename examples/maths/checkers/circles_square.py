"""B.12: circles in the unit square, with the largest sum of radii."""

from typing import Annotated, Any

from circles import check_packing
from judging import Case, Checked, Seconds, evaluator, one_case
from pydantic import Field


def check(data: Any, n: int) -> Checked:
    return check_packing(data, n, _misfit)


def _misfit(low: Any, high: Any) -> str | None:
    outside = ((low < 0) | (high > 1)).any(axis=1)
    return f"circle {outside.argmax()} sticks out of the square" if outside.any() else None


def cases(split: str, n: Annotated[int, Field(ge=2, le=100)] = 26, seconds: Seconds = 8.0) -> list[Case]:
    return one_case(split, seconds, n=n)


evaluate = evaluator(check, minimise=False)
