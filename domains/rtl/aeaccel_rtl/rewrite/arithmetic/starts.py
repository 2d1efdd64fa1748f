"""Structures to start from. They depend on the objective and the kinds of terms, and on no library."""

from __future__ import annotations

from aeaccel_rtl.rewrite.arithmetic.gates import Gates
from aeaccel_rtl.rewrite.arithmetic.problem import Problem, signed_digits
from aeaccel_rtl.rewrite.arithmetic.rows import read_products
from aeaccel_rtl.rewrite.site import Genes, Objective

_WORTH_RECODING = 30
"""How many AND gates a product must have before radix-4 rows are the likelier to win."""

_DEPTH_PER_NODE = 45
"""A typical depth times a prefix node's gates. A node pays if it saves the share of delay that it adds in area."""

_SMALL: Genes = {"pairing": 99.0, "row_time": 1.0, "upper": "ripple", "upper_price": 3.0, "price": 3.0}
_BALANCED: Genes = {"pairing": 0.5, "upper": "up_down", "tail": 3.0}
_FAST: Genes = {
    "full_adder": "majority",
    "propagate": "ling",
    "upper": "prefix",
    "price": 0.02,
    "row_time": 2.0,
}


def first(problem: Problem, objective: Objective) -> list[Genes]:
    """The likeliest first. Each after it differs in its rows, in its adders or in both."""
    if objective == "delay":
        rows: list[Genes] = [{}, {"selector": "one_hot"}]
        adders = [_FAST, {**_FAST, "full_adder": "mux", "upper": "select", "upper_price": 0.01}]
    elif objective == "adp":
        rows = [{"selector": "xor_first"}, {}]
        price = round(_DEPTH_PER_NODE / problem.size, 4)
        balanced = {**_BALANCED, "price": price, "upper_price": price / 2}
        adders = [{**balanced, "full_adder": "nand", "propagate": "or", "ripple": 2}, balanced]
    else:
        rows = [{"selector": "xor_first"}, {}, {"selector": "up_to_two"}]
        adders = [{**_SMALL, "ripple": problem.width}]
    sizes = [sorted(len(word.bits) for word in set(words)) for words in read_products(Gates(), problem)]
    largest = max((size[-1] * size[-2] for size in sizes if len(size) > 1 and size[-2] > 2), default=0)
    if largest < _WORTH_RECODING:
        rows = [{}, *[row for row in rows if row][: largest > 0]]
    if any(words and len(signed_digits(c, problem.width)) > 1 for words, c in problem.terms.items()):
        rows.insert(objective in ("adp", "delay"), {**rows[0], "share": True})
    return [{**adder, **row} for adder in adders for row in rows]
