"""B.13: circles in a rectangle of perimeter 4, with the largest sum of radii."""

from typing import Annotated, Any

from circles import check_packing
from judging import Case, Checked, Seconds, evaluator, one_case
from pydantic import Field


def check(data: Any, n: int) -> Checked:
    return check_packing(data, n, _misfit)


def _misfit(low: Any, high: Any) -> str | None:
    sides = (high.max(axis=0) - low.min(axis=0)).sum()
    return "the width and height of the bounding box sum to over 2" if sides > 2 else None


def cases(split: str, n: Annotated[int, Field(ge=2, le=100)] = 21, seconds: Seconds = 8.0) -> list[Case]:
    return one_case(split, seconds, n=n)


evaluate = evaluator(check, minimise=False)
