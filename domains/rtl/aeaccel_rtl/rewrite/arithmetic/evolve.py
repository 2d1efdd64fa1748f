"""Structures to start from, and moves between structures."""

from __future__ import annotations

import random

from aeaccel_rtl.rewrite.arithmetic.problem import Problem
from aeaccel_rtl.rewrite.site import Genes, Objective


def first(problem: Problem, objective: Objective) -> list[Genes]:
    price = {"area": 9.0, "power": 9.0, "adp": 0.1, "delay": 0.02}[objective]
    return [{"selector": selector, "price": price, "upper_price": price} for selector in ("dual_rail", "and")]


def mutate(problem: Problem, genes: Genes, rng: random.Random) -> Genes:
    return {**genes, "seed": rng.randrange(1000)}
