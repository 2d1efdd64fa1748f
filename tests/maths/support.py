"""The checkers, and the published constructions in the form that they take."""

import importlib
import json
import os
import sys
from pathlib import Path
from unittest import mock

import pytest

MATHS = Path(__file__).parents[2] / "examples" / "maths"
PROBLEMS = sorted(path.parent.name for path in MATHS.glob("*/task.yaml"))

PUBLISHED = {
    "b01_autocorr1": ("autocorrelation_1", {}),
    "b01_autocorr1_later": ("autocorrelation_1", {}),
    "b02_autocorr2": ("autocorrelation_2", {}),
    "b02_autocorr2_later": ("autocorrelation_2", {}),
    "b03_autocorr3_signed_max": ("autocorrelation_3", {"absolute": False}),
    "b03_autocorr3_max_abs": ("autocorrelation_3", {"absolute": True}),
    "b04_uncertainty_hermite": ("uncertainty_hermite", {"n": 3}),
    "b04_uncertainty_laguerre": ("uncertainty_laguerre", {"n": 12}),
    "b05_erdos_overlap": ("minimum_overlap", {}),
    "b06_sums_differences_2003": ("sums_differences", {}),
    "b06_sums_differences_54265": ("sums_differences", {}),
    "b07_hexagons_11": ("hexagons", {"n": 11}),
    "b07_hexagons_12": ("hexagons", {"n": 12}),
    "b08_maxmin_d2_n16": ("distance_ratio", {"n": 16, "dimensions": 2}),
    "b08_maxmin_d3_n14": ("distance_ratio", {"n": 14, "dimensions": 3}),
    "b09_heilbronn_triangle_11": ("heilbronn_triangle", {"n": 11}),
    "b10_heilbronn_convex_13": ("heilbronn_convex", {"n": 13}),
    "b10_heilbronn_convex_14": ("heilbronn_convex", {"n": 14}),
    "b11_kissing_d11": ("kissing", {"dimensions": 11}),
    "b12_circles_26": ("circles_square", {"n": 26}),
    "b12_circles_26_later": ("circles_square", {"n": 26}),
    "b12_circles_32": ("circles_square", {"n": 32}),
    "b12_circles_32_later": ("circles_square", {"n": 32}),
    "b13_circles_rect_21": ("circles_rectangle", {"n": 21}),
    "b13_circles_rect_21_later": ("circles_rectangle", {"n": 21}),
}


def _import_checkers():
    """They have plain names, which must not stay in `sys.modules`: loading a task imports them afresh."""
    names = [path.stem for path in (MATHS / "checkers").glob("*.py")]
    with mock.patch.object(sys, "path", [str(MATHS / "checkers"), *sys.path]):
        modules = {name: importlib.import_module(name) for name in names}
    for name in names:
        del sys.modules[name]
    return modules


CHECKERS = _import_checkers()
Refused = CHECKERS["reading"].Refused


def check(problem, construction, **options):
    return CHECKERS[problem].check(construction, **options)


def data_folder():
    folder = Path(os.environ.get("AEACCEL_DATA", "/nonexistent"), "maths")
    if not folder.is_dir():
        pytest.skip("the published constructions are not in AEACCEL_DATA/maths")
    return folder


def published(name):
    """The recorded value, and the construction."""
    data = json.loads((data_folder() / f"{name}.json").read_text())
    if "outer_side" in data:
        outer = [*data["outer_center"], data["outer_degrees"], data["outer_side"]]
        return data["recomputed"], {"inner": data["inner_x_y_degrees"], "outer": outer}
    (construction,) = (value for value in data.values() if isinstance(value, list))
    return data["recomputed"], construction
