"""Small Boolean formulas over nets. Constants fold as they are made."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, repeat
from typing import NamedTuple

from aeaccel_rtl.netlist import ONE, ZERO, X


class Gate(NamedTuple):
    op: str
    """Verilog's `~`, `&`, `|` or `^`."""
    operands: tuple[Formula, ...]


Formula = int | Gate
Vector = tuple[Formula, ...]


def not_(a: Formula) -> Formula:
    if isinstance(a, Gate):
        return a.operands[0] if a.op == "~" else Gate("~", (a,))
    return Gate("~", (a,)) if a > ONE else X if a < 0 else a ^ 1


def and_(a: Formula, b: Formula) -> Formula:
    return ZERO if ZERO in (a, b) else b if a in (ONE, b) else a if b == ONE else _join("&", a, b)


def or_(a: Formula, b: Formula) -> Formula:
    return ONE if ONE in (a, b) else b if a in (ZERO, b) else a if b == ZERO else _join("|", a, b)


def xor(a: Formula, b: Formula) -> Formula:
    if a in (ZERO, ONE):
        a, b = b, a
    return a if b == ZERO else not_(a) if b == ONE else _join("^", a, b)


def any_(formulas: Iterable[Formula]) -> Formula:
    return reduce(or_, [ZERO, *formulas])


def all_(formulas: Iterable[Formula]) -> Formula:
    return reduce(and_, [ONE, *formulas])


def grouped(op: str, formulas: Iterable[Formula], sizes: Sequence[int] = (2,)) -> Formula:
    """`&` or `|` as a tree with these fan-ins from the leaves up, the last repeated. ABC keeps the shape."""
    neutral = ONE if op == "&" else ZERO
    parts = [part for part in dict.fromkeys(formulas) if part != neutral]
    if neutral ^ 1 in parts:
        return neutral ^ 1
    for size in chain(sizes, repeat(sizes[-1])):
        if len(parts) < 2:
            break
        groups = (tuple(parts[at : at + size]) for at in range(0, len(parts), size))
        parts = [Gate(op, group) if len(group) > 1 else group[0] for group in groups]
    return parts[0] if parts else neutral


def mux(select: Formula, one: Formula, zero: Formula, *, dual: bool = False) -> Formula:
    """An OR of ANDs, or as its `dual` the inverse of one that chooses between the inverses."""
    if dual:
        return not_(mux(select, not_(one), not_(zero)))
    if one == zero or ONE in (one, zero):
        return one if one == zero else or_(select, zero) if one == ONE else or_(not_(select), one)
    return or_(and_(select, one), and_(not_(select), zero))


def invert(bits: Iterable[Formula]) -> Vector:
    return tuple(map(not_, bits))


def leaves(formulas: Iterable[Formula]) -> Iterator[int]:
    for formula in formulas:
        if isinstance(formula, Gate):
            yield from leaves(formula.operands)
        elif formula > ONE:
            yield formula


def substitute(formula: Formula, value: Callable[[int], Formula]) -> Formula:
    if not isinstance(formula, Gate):
        return value(formula) if formula > ONE else formula
    operands = [substitute(operand, value) for operand in formula.operands]
    if formula.op == "~":
        return not_(operands[0])
    return reduce({"&": and_, "|": or_, "^": xor}[formula.op], operands)


def evaluate(formula: Formula, values: Mapping[Formula, int], ones: int) -> int:
    """On many vectors at once. `values` holds each leaf's, and may hold a gate's."""
    if not isinstance(formula, Gate) or formula in values:
        return values[formula]
    first, *rest = (evaluate(operand, values, ones) for operand in formula.operands)
    for other in rest:
        first = first & other if formula.op == "&" else first | other if formula.op == "|" else first ^ other
    return first if rest else first ^ ones


def _join(op: str, *pair: Formula) -> Gate:
    parts = (part.operands if isinstance(part, Gate) and part.op == op else (part,) for part in pair)
    return Gate(op, tuple(operand for part in parts for operand in part))
