"""Adder cells. Forms of one function differ in the gates that they offer a mapper, and so in its result."""

from __future__ import annotations

from typing import NamedTuple


class Form(NamedTuple):
    inputs: str
    carry: str
    sum: str


_SHARED = "((x | y) & ~(x & y))"  # An exclusive-or whose first gate also serves the carry.

FORMS = {
    "ha": Form("xy", "x & y", "x ^ y"),
    "ha_shared": Form("xy", "x & y", "(x | y) & ~(x & y)"),
    "ha_plus_one": Form("xy", "x | y", "~(x | y) | (x & y)"),
    "fa": Form("xyz", "(x & y) | ((x ^ y) & z)", "x ^ y ^ z"),
    "fa_shared": Form("xyz", f"(x & y) | ({_SHARED} & z)", f"{_SHARED} ^ z"),
    "fa_nand": Form("xyz", f"(x & y) | ({_SHARED} & z)", f"({_SHARED} | z) & ~({_SHARED} & z)"),
    "fa_nor": Form("xyz", f"(x | y) & (~{_SHARED} | z)", f"{_SHARED} ^ z"),
    "fa_mux": Form("xyz", "((x ^ y) & z) | (~(x ^ y) & x)", "x ^ y ^ z"),
    "fa_majority": Form("xyz", "(x & y) | ((x | y) & z)", f"{_SHARED} ^ z"),
}
"""`z` is the fast input."""
FULL_ADDERS = tuple(name for name in FORMS if name.startswith("fa"))
