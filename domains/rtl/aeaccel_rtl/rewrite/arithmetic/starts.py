"""Structures to start from. They depend on the objective and the kinds of terms, and on no library."""

from __future__ import annotations

from aeaccel_rtl.rewrite.arithmetic.gates import Gates
from aeaccel_rtl.rewrite.arithmetic.problem import Problem, signed_digits
from aeaccel_rtl.rewrite.arithmetic.rows import read_products
from aeaccel_rtl.rewrite.site import Genes, Objective

_DEPTH_PER_NODE = 45
"""A typical depth times a prefix node's gates. A node must save the share of delay that it adds in area."""


def first(problem: Problem, objective: Objective) -> list[Genes]:
    """Kinds of rows, paired with kinds of adders, the likeliest first."""
    products = read_products(Gates(), problem)
    operands = [wide for key in products if len(wide := {f for f in key if len(f.bits) > 2}) > 1]
    rows = _rows(objective, all(f.signed for key in operands for f in key)) if operands else [{}]
    if any(key and len(signed_digits(factor, problem.width)) > 1 for key, factor in products.items()):
        rows.insert(int(objective in ("adp", "delay")), {**rows[0], "share": True})
    adders = _adders(problem, objective, bool(operands))
    pairs = [(row, adder) for adder in adders for row in rows]
    pairs.sort(key=lambda pair: rows.index(pair[0]) + adders.index(pair[1]) / 2)
    return [{**adder, **row} for row, adder in pairs]


def _rows(objective: Objective, signed: bool) -> list[Genes]:
    if objective == "delay":
        return [{"selector": "one_hot", "fold": 2}, {}, {"selector": "xor_first", "fold": 2}]
    if objective == "adp":
        return [{"selector": "xor_first"}, {}]
    # Digits up to two leave a signed operand's last row with five choices all the same.
    recoded: list[Genes] = [{"selector": "xor_first"}, {"selector": "up_to_two"}]
    return [*(recoded if signed else recoded[::-1]), {}]


def _adders(problem: Problem, objective: Objective, multiplies: bool) -> list[Genes]:
    if objective == "delay":
        fast = {"full_adder": "majority", "propagate": "ling", "select": 5, "row_time": 2.0, "node_time": 0.8}
        selected = {**fast, "upper": "select", "price": 0.03, "upper_price": 0.01, "load": 0.06}
        return [{**fast, "upper": "prefix", "price": 0.015}, selected]
    if objective == "adp":
        price = round(_DEPTH_PER_NODE / problem.size, 4)
        compact = {"pairing": 0.5, "upper": "up_down", "tail": 3.0, "price": price, "upper_price": price / 2}
        nands = {**compact, "full_adder": "nand", "propagate": "or", "ripple": 2}
        # This one suits a mapper that knows the cells' delays, which does best where the adder is most.
        ling = {
            **compact,
            "propagate": "ling",
            "upper": "runs",
            "price": 2 * price,
            "load": 0.06,
            "shared_xor": False,
        }
        return [nands, compact, ling] if multiplies else [ling, {**compact, "propagate": "or"}]
    small = {"pairing": 99.0, "row_time": 1.0, "upper": "ripple", "upper_price": 3.0, "price": 3.0}
    return [{**small, "ripple": problem.width}]
