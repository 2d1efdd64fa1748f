"""The published constructions get their recorded values, and spoiled ones are refused."""

import csv

import pytest
from tests.maths.support import PUBLISHED, Refused, check, data_folder, published


def doubled(rows):
    return [rows[1], *rows[1:]]


def grown(circles):
    return [[x, y, r + 1e-6] for x, y, r in circles]


SPOILERS = {
    "autocorrelation_1": (lambda h: [-1e-300, *h[1:]], "height 0 is negative"),
    "autocorrelation_2": (lambda h: [1e-161 * x for x in h], "tiny"),
    "autocorrelation_3": (lambda h: [*h, *(-x for x in h)], "sum to zero"),
    "uncertainty_hermite": (lambda c: [complex(c[0], 1e-9), *c[1:]], "not complex"),
    "uncertainty_laguerre": (doubled, "coincide"),
    "minimum_overlap": (lambda h: [x * (1 - 1e-9) for x in h], "must sum to n/2"),
    "sums_differences": (lambda u: [x - 1 for x in u], "least member must be 0"),
    "hexagons": (lambda p: {**p, "outer": [*p["outer"][:3], p["outer"][3] - 2e-6]}, "sticks out"),
    "distance_ratio": (doubled, "coincide"),
    "heilbronn_triangle": (lambda p: [[x, y - 1e-8] for x, y in p], "outside"),
    "heilbronn_convex": (doubled, "on one line"),
    "kissing": (lambda v: [*v, [x + 1 for x in v[0]]], "closer than"),
    "circles_square": (grown, "overlap"),
    "circles_rectangle": (lambda c: [[x * 1.000001, y, r] for x, y, r in c], "bounding box"),
}


def test_every_recorded_construction_is_listed():
    with (data_folder() / "values.csv").open() as file:
        assert sorted(row["file"] for row in csv.DictReader(file)) == sorted(PUBLISHED)


@pytest.mark.parametrize("name", PUBLISHED)
def test_it_gets_its_recorded_value(name):
    problem, options = PUBLISHED[name]
    recorded, construction = published(name)
    assert check(problem, construction, **options)[0] == pytest.approx(recorded, rel=1e-13, abs=0)


@pytest.mark.parametrize("name", PUBLISHED)
def test_it_is_refused_once_spoiled(name):
    problem, options = PUBLISHED[name]
    spoil, cause = SPOILERS[problem]
    construction = spoil(published(name)[1])
    with pytest.raises(Refused, match=cause):
        check(problem, construction, **options)


def test_the_signed_construction_is_poor_by_the_absolute_formula():
    heights = published("b03_autocorr3_signed_max")[1]
    assert check("autocorrelation_3", heights, absolute=True)[0] == pytest.approx(4.334047, abs=1e-6)
