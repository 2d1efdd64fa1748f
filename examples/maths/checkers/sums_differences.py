"""B.6: sums and differences of a finite set."""

import math
from typing import Any

import numpy as np
from judging import Case, Checked, Seconds, evaluator, one_case
from numpy.typing import NDArray
from reading import Refused, integers

MEMBERS, LARGEST = range(2, 60_001), 10**9
WINDOW = 1 << 25


def check(data: Any) -> Checked:
    u = np.sort(integers(data, "the members", MEMBERS, largest=LARGEST).astype(np.int64))
    if u[0]:
        raise Refused(f"the least member must be 0, not {u[0]}")
    if len(repeated := u[1:][u[1:] == u[:-1]]):
        raise Refused(f"{repeated[0]} is in the set twice")
    sums, differences = _distinct(u, u), 2 * _distinct(u, -u) - 1
    return 1 + math.log(differences / sums) / math.log(2 * u[-1] + 1), u.tolist()


def _distinct(u: NDArray[np.int64], shifts: NDArray[np.int64]) -> int:
    """How many values u[j] + shifts[i] takes for j >= i. A window at a time, to bound the memory."""
    count, end = 0, int(u[-1] + shifts.max()) + 1
    for low in range(0, end, WINDOW):
        seen = np.zeros(min(WINDOW, end - low), bool)
        offsets = shifts - low
        starts = np.maximum(np.searchsorted(u, -offsets), np.arange(len(u)))
        stops = np.searchsorted(u, len(seen) - offsets)
        for offset, start, stop in np.column_stack([offsets, starts, stops])[starts < stops].tolist():
            seen[u[start:stop] + offset] = True
        count += int(np.count_nonzero(seen))
    return count


def cases(split: str, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds)


evaluate = evaluator(check, minimise=False)
