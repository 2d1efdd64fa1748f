"""B.2: the second autocorrelation inequality."""

from itertools import pairwise
from typing import Any

from judging import Case, Checked, Seconds, evaluator, one_case
from steps import convolve, on_grid, read_heights


def check(data: Any) -> Checked:
    h, heights = on_grid(read_heights(data))
    y = [0, *convolve(h, h), 0]
    return sum(a * a + a * b + b * b for a, b in pairwise(y)) / (3 * sum(y) * max(y)), heights


def cases(split: str, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds)


evaluate = evaluator(check, minimise=False)
