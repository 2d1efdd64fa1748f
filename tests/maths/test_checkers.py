"""The checkers against plain references, and on bad input."""

import copy
import math
import random
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from numpy.polynomial import hermite, polynomial
from scipy.spatial import ConvexHull
from scipy.special import eval_genlaguerre
from tests.maths.support import CHECKERS, PROBLEMS, Refused, check

ROOT3 = math.sqrt(3)
HONEYCOMB = [[0, 0, 0], *([ROOT3 * math.sin(a), ROOT3 * math.cos(a), 0] for a in np.arange(6) * math.pi / 3)]
SMALL = {
    "autocorrelation_1": ([1.0, 1.0], {}, 2),
    "autocorrelation_2": ([1.0, 1.0], {}, 2 / 3),
    "autocorrelation_3": ([2.0, -1.0], {"absolute": False}, 16),
    "uncertainty_hermite": ([1.0], {"n": 1}, 3 / math.tau),
    "uncertainty_laguerre": ([4.0, 20.0], {"n": 2}, None),
    "minimum_overlap": ([0.5, 0.5], {}, 0.5),
    "sums_differences": ([3, 0, 1], {}, 1 + math.log(7 / 6) / math.log(7)),
    "hexagons": ({"inner": HONEYCOMB, "outer": [0, 0, 0, 3]}, {"n": 7}, 3),
    "distance_ratio": ([[1, 0], [0, 0], [0, 1], [1, 1]], {"n": 4, "dimensions": 2}, 2),
    "heilbronn_triangle": ([[1, 0], [0, 0], [0.5, ROOT3 / 2]], {"n": 3}, 1),
    "heilbronn_convex": ([[1, 0], [0, 0], [0, 1], [1, 1]], {"n": 4}, 0.5),
    "kissing": ([[1, 0], [0, 1], [-1, 0], [0, -1]], {"dimensions": 2}, 4),
    "circles_square": ([[x, y, 0.25] for x in (0.25, 0.75) for y in (0.25, 0.75)], {"n": 4}, 1),
    "circles_rectangle": ([[x, 0, 0.25] for x in (-0.5, 0, 0.5)], {"n": 3}, 0.75),
}


def altered(problem, change):
    """Check the small construction after `change` has edited its list of rows or numbers in place."""
    construction, options, _ = copy.deepcopy(SMALL[problem])
    change(construction["inner"] if problem == "hexagons" else construction)
    return check(problem, construction, **options)


def first_becomes(value):
    def change(rows):
        (rows[0] if isinstance(rows[0], list) else rows)[0] = value

    return change


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_small_case_has_its_known_value_and_what_is_kept_checks_the_same(problem):
    construction, options, known = SMALL[problem]
    value, kept = check(problem, construction, **options)
    assert known is None or value == pytest.approx(known, rel=1e-9)
    assert check(problem, kept, **options) == (value, kept)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_bad_numbers_and_shapes_are_refused_with_a_cause(problem):
    faults = [
        (first_becomes(math.nan), "not (nan|float)"),
        (first_becomes(-math.inf), "not (-inf|float)"),
        (first_becomes(np.complex128(1)), "not complex"),
        (first_becomes(True), "not bool"),
        (first_becomes("1"), "not str"),
        (first_becomes([1]), "not list"),
        (first_becomes(10**5000), "at most"),
        (list.clear, "must have length"),
        (lambda rows: rows.extend(rows * 100_000), "must have length"),
        (lambda rows: rows.append([rows.pop()]), "must have length|not list"),
    ]
    for change, cause in faults:
        with pytest.raises(Refused, match=cause):
            altered(problem, change)
    for whole in (None, 2.7, "12", np.array(1.0), {"score": 9}):
        with pytest.raises(Refused, match=r"must be a (list|dict)"):
            check(problem, whole, **SMALL[problem][1])


@pytest.mark.parametrize("problem", [name for name in PROBLEMS if "n" in SMALL[name][1]])
def test_the_checker_fixes_the_size(problem):
    construction, options, _ = SMALL[problem]
    with pytest.raises(Refused, match=f"must have length {options['n'] + 1}, not {options['n']}"):
        check(problem, construction, **options | {"n": options["n"] + 1})


@pytest.mark.parametrize(
    ("problem", "change", "cause"),
    [
        ("autocorrelation_2", first_becomes(-1e-300), "negative"),
        ("minimum_overlap", first_becomes(-0.5), "negative"),
        ("minimum_overlap", first_becomes(1.5), "above 1"),
        ("uncertainty_hermite", first_becomes(1e-161), "tiny"),
        ("uncertainty_laguerre", first_becomes(-4.0), "negative"),
        ("sums_differences", first_becomes(-3), "least member"),
        ("sums_differences", first_becomes(1), "twice"),
        ("hexagons", first_becomes(1e-7), "overlap"),
        ("distance_ratio", first_becomes(1e-200), "coincide"),
        ("heilbronn_triangle", first_becomes(1 + 1e-8), "outside"),
        ("kissing", first_becomes(0), "is zero"),
        ("kissing", first_becomes(2**32), "closer"),
        ("circles_square", first_becomes(0.25 - 1e-8), "sticks out"),
        ("circles_square", lambda rows: rows[0].__setitem__(2, -0.25), "negative"),
        ("circles_square", lambda rows: rows[0].__setitem__(2, 1e-161), "tiny"),
        ("circles_rectangle", first_becomes(-0.5 + 1e-8), "overlap"),
    ],
)
def test_a_broken_rule_is_named(problem, change, cause):
    with pytest.raises(Refused, match=cause):
        altered(problem, change)


@pytest.mark.parametrize("excess", [3e-16, 1e-13, 9e-11])
def test_the_tolerance_earns_nothing(excess):
    """Each construction is the best of its kind, and is then pushed past the rules."""
    for problem in ("circles_square", "circles_rectangle"):
        circles, options, known = SMALL[problem]
        assert known - 1e-8 < check(problem, np.add(circles, [0, 0, excess]), **options)[0] <= known
    points = np.multiply(SMALL["heilbronn_triangle"][0], 1 + excess)
    assert 1 - 1e-8 < check("heilbronn_triangle", points, n=3)[0] <= 1
    squeezed = {"inner": np.multiply(HONEYCOMB, 1 - excess), "outer": [0, 0, 0, 3 * (1 - excess)]}
    assert 3 <= check("hexagons", squeezed, n=7)[0] < 3 + 1e-8
    value, heights = check("minimum_overlap", [0.5 - excess])
    assert (value, heights) == (0.5, [0.5])


def test_convolution_is_exact_at_the_ends_of_its_range():
    rng, top = random.Random(0), 1 << 52
    for size in (1, 2, 7, 64):
        for a, b in ([[top] * size, [-top] * size], [[rng.randint(-top, top) for _ in range(size)]] * 2):
            expected = np.convolve(np.array(a, object), np.array(b, object)).tolist()
            assert CHECKERS["steps"].convolve(a, b) == expected


def test_sums_and_differences_are_counted_across_windows(monkeypatch):
    monkeypatch.setattr(CHECKERS["sums_differences"], "WINDOW", 64)
    rng = random.Random(0)
    for _ in range(20):
        u = [0, *rng.sample(range(1, 400), rng.randint(1, 40))]
        ratio = len({a - b for a in u for b in u}) / len({a + b for a in u for b in u})
        assert check("sums_differences", u)[0] == pytest.approx(1 + math.log(ratio, 2 * max(u) + 1))


def test_the_last_root_is_bounded_from_above_even_in_a_narrow_dip():
    rng = random.Random(0)
    for _ in range(20):
        roots = [Fraction(rng.randint(1, 10**4), rng.randint(1, 64)) for _ in range(4)]
        roots.append(max(roots) + Fraction(1, 10**15))
        p = np.array([1, 0, 1], object)
        for root in roots:
            p = polynomial.polymul(p, np.array([-root.numerator, root.denominator], object))
        assert 0 <= CHECKERS["polynomials"].last_root(list(map(int, p))) - roots[-1] < 2**-60


def test_hermite_agrees_with_numpy():
    rng = np.random.default_rng(0)
    for _ in range(10):
        weights = np.zeros(13)
        weights[:12:4] = rng.normal(size=3) / [1, 12, 1680]
        weights[12] = -hermite.hermval(0, weights) / hermite.hermval(0, np.eye(13)[12])
        roots = hermite.hermroots(weights)
        expected = roots.real[abs(roots.imag) < 1e-9].max() ** 2 / math.tau
        assert check("uncertainty_hermite", weights[:12:4], n=3)[0] == pytest.approx(expected)


def test_laguerre_agrees_with_a_scan_in_floats():
    rng, degrees, x = np.random.default_rng(0), np.arange(0, 11, 2), np.linspace(0.01, 300, 30000)
    for _ in range(5):
        points = rng.uniform(2, 25, (2, 1))
        slopes = eval_genlaguerre(np.maximum(degrees - 1, 0), 0.5, points) * (degrees > 0)
        rows = np.vstack([eval_genlaguerre(degrees, -0.5, [[0], *points]), slopes])
        g = eval_genlaguerre(degrees, -0.5, x[:, None]) @ np.linalg.svd(rows)[2][-1]
        last = x[1:][g[1:] * g[:-1] < 0][-1]
        assert check("uncertainty_laguerre", points[:, 0], n=2)[0] * math.tau == pytest.approx(last, abs=0.01)


def test_the_convex_ratio_agrees_with_qhull():
    rng = np.random.default_rng(0)
    for _ in range(10):
        points = rng.normal(size=(8, 2))
        least = min(abs(np.linalg.det([b - a, c - a])) / 2 for a, b, c in combinations(points, 3))
        assert check("heilbronn_convex", points, n=8)[0] == pytest.approx(least / ConvexHull(points).volume)


def test_hexagons_overlap_just_when_a_corner_of_one_is_inside_the_other():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(100):
        centres = np.array([0, rng.uniform(1.7, 2.05) * np.exp(1j * rng.uniform(0, 7))])
        degrees = rng.uniform(-400, 400, 2)
        rays = np.exp(1j * np.radians(degrees[:, None] + np.arange(0, 360, 60)))
        offsets = (centres - centres[::-1])[:, None] + rays
        normals = rays[::-1] * np.exp(1j * math.pi / 6)
        inside = ((offsets[:, :, None] / normals[:, None]).real < ROOT3 / 2).all(axis=2).any()
        packing = {"inner": np.column_stack([centres.real, centres.imag, degrees]), "outer": [0, 0, 0, 9]}
        seen.add(inside)
        if inside:
            with pytest.raises(Refused, match="overlap"):
                check("hexagons", packing, n=2)
        else:
            assert check("hexagons", packing, n=2)[0] == 9
    assert seen == {True, False}
