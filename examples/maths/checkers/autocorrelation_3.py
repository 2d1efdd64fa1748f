"""B.3: the third autocorrelation inequality. With `absolute`, it is B.3'."""

from typing import Any

from judging import Case, Checked, Seconds, evaluator, one_case
from reading import Refused
from steps import convolve, on_grid, read_heights


def check(data: Any, absolute: bool) -> Checked:
    h, heights = on_grid(read_heights(data, signed=True))
    if not sum(h):
        raise Refused("the heights sum to zero")
    a = convolve(h, h)
    return 2 * len(h) * max(map(abs, a) if absolute else a) / sum(h) ** 2, heights


def cases(split: str, absolute: bool = False, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds, absolute=absolute)


evaluate = evaluator(check, minimise=True)
