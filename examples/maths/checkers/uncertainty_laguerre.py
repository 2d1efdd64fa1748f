"""B.4: an uncertainty inequality, by Laguerre polynomials with given double roots."""

import math
from typing import Annotated, Any

from judging import Case, Checked, Seconds, evaluator, one_case
from polynomials import combine, divide, laguerre, last_root
from pydantic import Field
from reading import Refused, exact, floats

NEAREST, FARTHEST = 0.01, 1000


def check(data: Any, n: int) -> Checked:
    points = floats(data, "the double roots", n, largest=FARTHEST)
    if points.min() < NEAREST:
        raise Refused(f"double root {points.argmin()} is negative or below {NEAREST}: {points.min()}")
    if len(set(points)) < n:
        raise Refused("two of the double roots coincide")
    # In terms of X = scale x, the roots and all the coefficients are integers.
    scale = max(point.denominator for point in exact(points))
    roots = [0, *(int(point * scale) for point in exact(points) for _ in range(2))]
    basis = [[c * scale ** (d - k) for k, c in enumerate(laguerre(d))] for d in range(0, 4 * n + 3, 2)]
    # A polynomial has these roots if dividing by each in turn leaves no remainder.
    rows, quotients = [], basis
    for root in roots:
        divided = [divide(p, root) for p in quotients]
        quotients = [quotient for quotient, _ in divided]
        rows.append([remainder for _, remainder in divided])
    rest = combine(_null_vector(rows), quotients)
    if not rest[0]:
        raise Refused("no such function has a slope of 1 at zero")
    return float(last_root([c * scale**k for k, c in enumerate(rest)])) / math.tau, points.tolist()


def _null_vector(rows: list[list[int]]) -> list[int]:
    """Of k equations in k + 1 unknowns, by Bareiss's elimination, in which every division is exact."""
    solved: list[list[int]] = []
    last = 1
    while rows:
        top, *rows = sorted(rows, key=lambda row: not row[0])
        if not top[0]:
            raise Refused("these double roots do not determine one function")
        rows = [
            [(a * top[0] - b * row[0]) // last for a, b in zip(row, top, strict=True)][1:] for row in rows
        ]
        solved.append(top)
        last = top[0]
    vector = [last]
    for pivot, *others in reversed(solved):
        vector.insert(0, -sum(a * x for a, x in zip(others, vector, strict=True)) // pivot)
    return vector


def cases(split: str, n: Annotated[int, Field(ge=1, le=16)] = 12, seconds: Seconds = 4.0) -> list[Case]:
    return one_case(split, seconds, n=n)


evaluate = evaluator(check, minimise=True)
