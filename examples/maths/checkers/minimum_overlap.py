"""B.5: Erdős's minimum overlap problem."""

from typing import Any

from judging import Case, Checked, Seconds, evaluator, one_case
from reading import TOLERANCE, Refused
from steps import BITS, convolve, read_heights

ONE = 1 << BITS


def check(data: Any) -> Checked:
    heights = read_heights(data)
    if heights.max() > 1:
        raise Refused(f"height {heights.argmax()} is above 1: {heights.max()}")
    h = _balanced([round(height * ONE) for height in heights.tolist()])
    overlap = max(convolve(h, [ONE - height for height in reversed(h)]))
    return 2 * overlap / (len(h) * ONE**2), [height / ONE for height in h]


def _balanced(h: list[int]) -> list[int]:
    """The heights with a sum of exactly n/2: the first that have room take up the rounding error."""
    excess = sum(h) - len(h) * ONE // 2
    if abs(excess) > TOLERANCE * ONE:
        raise Refused(f"the heights must sum to n/2 = {len(h) / 2} within {TOLERANCE:g}, not {sum(h) / ONE}")
    balanced = []
    for height in h:
        balanced.append(min(ONE, max(0, height - excess)))
        excess -= height - balanced[-1]
    return balanced


def cases(split: str, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds)


evaluate = evaluator(check, minimise=True)
