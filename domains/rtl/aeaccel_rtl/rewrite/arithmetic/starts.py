"""Structures to start from."""

from __future__ import annotations

from aeaccel_rtl.rewrite.arithmetic.problem import Problem
from aeaccel_rtl.rewrite.site import Genes, Objective


def first(problem: Problem, objective: Objective) -> list[Genes]:
    if objective in ("area", "power"):
        base = {"ripple": problem.width, "pairing": 99.0, "upper": "ripple", "upper_price": 3.0, "fold": 0}
    else:
        price = 0.1 if objective == "adp" else 0.03
        base = {"price": price, "upper_price": price, "pairing": 0.3, "tail": 3.0, "load": 0.2, "fold": 0}
    return [{**base, "selector": selector} for selector in ("dual_rail", "and")]
