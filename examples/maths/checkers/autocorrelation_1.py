"""B.1: the first autocorrelation inequality."""

from typing import Any

from judging import Case, Checked, Seconds, evaluator, one_case
from steps import convolve, on_grid, read_heights


def check(data: Any) -> Checked:
    h, heights = on_grid(read_heights(data))
    return 2 * len(h) * max(convolve(h, h)) / sum(h) ** 2, heights


def cases(split: str, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds)


evaluate = evaluator(check, minimise=True)
