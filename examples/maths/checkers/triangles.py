"""Exact areas for the Heilbronn problems."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, pairwise

from reading import Floats, Refused, exact

Point = Sequence[Fraction]


def smallest_area(points: Floats) -> Fraction:
    p = exact(points).tolist()
    area, (i, j, k) = min((abs(_area(*(p[i] for i in t))), t) for t in combinations(range(len(p)), 3))
    if not area:
        raise Refused(f"points {i}, {j} and {k} lie on one line")
    return area


def hull_area(points: Floats) -> Fraction:
    """By Andrew's monotone chain: the lower hull, then the upper."""
    ordered, area = sorted(exact(points).tolist()), Fraction(0)
    for sweep in (ordered, ordered[::-1]):
        chain: list[Point] = []
        for point in sweep:
            while len(chain) > 1 and _area(chain[-2], chain[-1], point) <= 0:
                chain.pop()
            chain.append(point)
        area += sum(_area(ordered[0], a, b) for a, b in pairwise(chain))
    return area


def _area(a: Point, b: Point, c: Point) -> Fraction:
    """Positive if the corners run anticlockwise."""
    return ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2
