"""Ripple adders whose cells alternate between two forms.

Equal forms differ in the gates that they offer a mapper. Cheap gates invert, so the smallest chain often has
one form at even bits and another at odd bits, and which they are depends on the operands' polarities.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from aeaccel_rtl.netlist import ONE, ZERO, Bits
from aeaccel_rtl.rewrite.formula import Formula, and_, mux, not_, or_, xor
from aeaccel_rtl.rewrite.writer import Writer


class Column(NamedTuple):
    """`generate` implies `either`. In a plain adder they are `a & b` and `a | b`."""

    generate: Formula
    either: Formula
    a: Formula
    b: Formula


_XORS: dict[str, Callable[[Formula, Formula], Formula]] = {
    "shared": lambda x, y: and_(or_(x, y), not_(and_(x, y))),
    "xor": xor,
    "nands": lambda x, y: or_(and_(x, not_(and_(x, y))), and_(y, not_(and_(x, y)))),
}
_CARRIES: dict[str, Callable[[Column, Formula, Formula], Formula]] = {
    "half": lambda k, p, c: or_(k.generate, and_(p, c)),
    "kill": lambda k, p, c: and_(k.either, or_(not_(p), c)),
    "either": lambda k, p, c: or_(k.generate, and_(k.either, c)),
    "ling": lambda k, p, c: and_(k.either, or_(k.generate, c)),
    "a or": lambda k, p, c: mux(p, c, k.a),
    "b or": lambda k, p, c: mux(p, c, k.b),
    "a and": lambda k, p, c: and_(or_(not_(p), c), or_(p, k.a)),
    "b and": lambda k, p, c: and_(or_(not_(p), c), or_(p, k.b)),
}
Form = tuple[str, str, str]
"""Of the half sum, the carry and the sum."""
_STYLES: dict[str, tuple[Form, Form]] = {
    "add": (("shared", "half", "xor"), ("nands", "half", "shared")),
    "subtract": (("xor", "b and", "xor"), ("xor", "b and", "xor")),
    "add, odd": (("nands", "half", "shared"), ("shared", "half", "xor")),
    "kill": (("shared", "half", "shared"), ("shared", "kill", "shared")),
    "select": (("shared", "half", "nands"), ("xor", "a and", "nands")),
    "plain": (("shared", "half", "xor"), ("shared", "half", "xor")),
}
STYLES = tuple(_STYLES)
"""Good pairs of forms to start from. Each part is a gene of its own as well."""


def add(
    out: Writer, stem: str, a: Sequence[Formula], b: Sequence[Formula], carry: Formula, style: str
) -> Bits:
    """As many bits as the operands have."""
    columns = [Column(and_(x, y), or_(x, y), x, y) for x, y in zip(a, b, strict=True)]
    return ripple(out, stem, columns, carry, style)[0]


def ripple(
    out: Writer,
    stem: str,
    columns: Sequence[Column],
    carry: Formula,
    style: str,
    force: Callable[[Formula], Formula] = lambda carry: carry,
) -> tuple[Bits, Formula]:
    """The sum and the carry out. Each carry passes through `force`."""
    plain = all(k[:2] == (and_(k.a, k.b), or_(k.a, k.b)) for k in columns)
    options = (list(_XORS) if plain else ["shared"]), list(_CARRIES)[: None if plain else 4], list(_XORS)
    forms = [
        [
            out.pick(f"{stem} {side} {part}", names, usual)
            for part, names, usual in zip(("half", "carry", "sum"), options, form, strict=True)
        ]
        for side, form in zip(("even", "odd"), _STYLES[out.pick(f"{stem} style", STYLES, style)], strict=True)
    ]
    sums = []
    for at, column in enumerate(columns):
        first, second, third = forms[at % 2]
        carry = out.bit(f"{stem}_carry{at}", carry)
        if {column.a, column.b, carry} & {ZERO, ONE}:
            first = third = out.pick(f"{stem} half adders", list(_XORS))
            second = "ling" if ONE in (*column, carry) else "half"
        half = _XORS[first](column.a, column.b) if plain else and_(column.either, not_(column.generate))
        half = out.bit(f"{stem}_half{at}", half)
        sums.append(out.bit(f"{stem}_bit{at}", _XORS[third](half, carry)))
        carry = force(_CARRIES[second](column, half, carry))
    return tuple(sums), carry


def negate(out: Writer, bits: Sequence[Formula], when: Formula) -> Bits:
    """Negation inverts every bit above the lowest 1."""
    toggles: list[Formula] = [ZERO]
    form = out.pick("negate", ("and-or", "or-and") if when else ("and-or",))
    for bit in bits[:-1]:
        last = toggles[-1]
        toggles.append(
            out.bit("toggle", or_(last, and_(when, bit)) if form == "and-or" else and_(when, or_(last, bit)))
        )
    return out.wire("negated", list(map(xor, bits, toggles)))
