"""Adder cells. The forms of one function offer a mapper different gates, and so give different results.

Small CMOS gates invert, so each signal is cheap in one polarity, and costs an inverter in the other. For any
polarities of its inputs, some form of the full adder needs no inverter. ABC finds it only if it is written.
"""

from __future__ import annotations

from typing import NamedTuple


class Form(NamedTuple):
    """Expressions in `x`, `y`, the fast input `z`, and `p`, which tells whether `x` and `y` differ."""

    p: str
    carry: str
    sum: str


_TRUE, _INVERTED = "(x | y) & ~(x & y)", "x ^ y"  # ABC builds these as XOR and as XNOR.
_TRUE_SUM, _INVERTED_SUM = "(p | z) & ~(p & z)", "p ^ z"
_CARRIES = {
    "fa_and": (_TRUE, "(x & y) | (p & z)"),
    "fa_or": (_TRUE, "(x | y) & (~p | z)"),
    "fa_majority_and": (_TRUE, "(x & y) | ((x | y) & z)"),
    "fa_majority_or": (_TRUE, "(x | y) & ((x & y) | z)"),
    "fa_mux_and": (_INVERTED, "(p & z) | (~p & x)"),
    "fa_mux_or": (_INVERTED, "(~p | z) & (p | x)"),
}
TRUE_SUM = "_t"
"""Ends the name of a form whose sum is cheap as it is, rather than inverted."""
FORMS = {
    "ha": Form(_TRUE, "x & y", "p"),
    "ha_plus_one": Form(_TRUE, "x | y", "~p"),
    **{name: Form(*form, _INVERTED_SUM) for name, form in _CARRIES.items()},
    **{name + TRUE_SUM: Form(*form, _TRUE_SUM) for name, form in _CARRIES.items()},
}
FULL_ADDERS = ("smallest", "nand", "majority", "mux", "and", "or")
"""Rules for choosing a form."""
