"""Radix-4 rows: each two bits of the multiplier, with a carry from the two below, pick one multiple.

Booth's digits run from -2 to 2, and their carry is the pair's upper bit. Digits from -1 to 2 or from -2 to 1
need one choice fewer in every bit of the row, but their carries ripple from row to row.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

from aeaccel_rtl.rewrite.arithmetic.gates import FALSE, TRUE, Gates
from aeaccel_rtl.rewrite.arithmetic.heap import Heap, Operand

SELECTORS = ("dual_rail", "xor_first", "xor_last", "one_hot", "up_to_two", "down_to_two")


@dataclass(frozen=True)
class Row:
    selector: str
    fold: int
    """How many low bits are negated exactly. The 1 that completes a negation moves up by as many columns."""
    time: float


@dataclass(frozen=True)
class _Digit:
    """`negate` may be set for a zero only if the selector then gives all ones."""

    one: int
    two: int
    negate: int
    upper: int
    carry: int
    multiples: tuple[tuple[int, int], ...] = ()
    """For selectors that choose in one step: each multiple, and the signal that picks it."""


def add_row(
    gates: Gates, heap: Heap, name: str, x: Operand, pair: tuple[int, int, int], weight: int, row: Row
) -> int:
    """Add `weight` * x * the digit of `pair`, which is (upper bit, lower bit, carry). Returns the carry."""
    digit = _encode(gates, name, row.selector, *pair)
    size = len(x.bits) + 2 - x.signed
    fold = min(row.fold, size - 1)
    negated, zeros = _negate(gates, x, fold)
    inverted = [x[place] ^ 1 for place in range(-1, size)]
    bits = _select(gates, name, row.selector, digit, x, inverted, range(fold, size))
    exact = _exact(gates, name, row.selector, digit, x, negated)
    bits = gates.vector(name, [*exact, *bits])
    low_zero = gates.mux(digit.one, zeros[fold], zeros[max(fold - 1, 0)])
    if fold == 1:
        low_zero = exact[0] ^ 1
    elif row.selector == "xor_last" and fold:
        low_zero = gates.pick((digit.one, zeros[fold] ^ 1), (digit.two, zeros[fold - 1] ^ 1)) ^ 1
    plus = gates.wire(f"{name}_plus", gates.and_(digit.negate, low_zero))
    start = max(map(gates.time, (*pair, *x.bits)))
    gates.settle(bits[1 if fold else 0 :], start + row.time, int(len(digit.multiples) < 3))
    gates.settle(exact[:1], start + row.time * 0.6)
    gates.settle([plus] if plus not in pair else [], start + row.time * (0.8 if fold else 0.4))
    heap.add_word(bits, True, weight)
    heap.add(plus, weight << fold)
    return digit.carry


def _encode(gates: Gates, name: str, selector: str, upper: int, lower: int, carry: int) -> _Digit:
    both, either = gates.and_(lower, carry), gates.or_(lower, carry)
    one = gates.wire(f"{name}_one", gates.and_(either, both ^ 1))
    plus_two, minus_two = gates.and_(upper ^ 1, both), gates.and_(upper, either ^ 1)
    two = gates.wire(f"{name}_two", gates.or_(plus_two, minus_two))
    picks = {1: gates.and_(upper ^ 1, one), -1: gates.and_(upper, one)}
    negate, out = gates.and_(upper, both ^ 1), upper
    match selector:
        case "up_to_two":
            picks[2], negate, out = two, picks[-1], gates.and_(upper, either)
        case "down_to_two":
            picks[-2], negate, out = two, gates.or_(picks[-1], two), gates.or_(upper, both)
        case "one_hot":
            picks |= {2: plus_two, -2: minus_two}
        case _:
            picks, negate = {}, upper if selector == "xor_last" else negate
    for multiple, pick in picks.items():
        gates.wire(f"{name}_{'minus' if multiple < 0 else 'plus'}{abs(multiple)}", pick)
    gates.wire(f"{name}_negate", negate)
    multiples = tuple(sorted(picks.items(), key=lambda item: (item[0] < 0) != (selector == "down_to_two")))
    return _Digit(one, two, negate, upper, gates.wire(f"{name}_carry", out), multiples)


def _negate(gates: Gates, x: Operand, size: int) -> tuple[list[int], list[int]]:
    """The low bits of -x, and whether all the bits of x below each place are zero."""
    negated, zeros = [], [TRUE]
    for place in range(size):
        negated.append(gates.wire(f"negated{place}", gates.xor(x[place], zeros[-1] ^ 1)))
        zeros.append(gates.wire(f"zero_below{place + 1}", gates.and_(zeros[-1], x[place] ^ 1)))
    return negated, zeros


def _exact(
    gates: Gates, name: str, selector: str, digit: _Digit, x: Operand, negated: list[int]
) -> list[int]:
    """The row's low bits in two's complement."""
    if not negated:
        return []
    if not digit.multiples:
        selector = "xor_first"
    rest = _select(gates, name, selector, digit, x, [FALSE, *negated], range(1, len(negated)))
    return [gates.and_(digit.one, x[0]), *rest]


def _select(
    gates: Gates, name: str, selector: str, digit: _Digit, x: Operand, minus: list[int], places: range
) -> list[int]:
    """Bits of the row. `minus` stands for -x, from place -1 up."""
    if digit.multiples:
        return [_one_step(gates, digit, x, minus, place) for place in places]
    if selector == "xor_last":
        sizes = [gates.pick((digit.one, x[place]), (digit.two, x[place - 1])) for place in places]
        return [gates.xor(bit, digit.negate) for bit in sizes]
    choices = [(x[place], minus[place + 1]) for place in range(places.start - 1, places.stop)]
    if selector == "xor_first":
        signed = [gates.mux(digit.upper, negative, positive) for positive, negative in choices]
    else:
        keep = digit.upper ^ 1

        # Written as an inverted choice, since the cell that makes it inverts.
        signed = [gates.pick((keep, plus ^ 1), (digit.negate, minus ^ 1)) ^ 1 for plus, minus in choices]
    for bit in gates.vector(f"{name}_signed", signed):
        gates.want(bit, 0)

    return [
        gates.pick((digit.one, high), (digit.two, low))
        if high != low
        else gates.and_(gates.or_(digit.one, digit.two), low)
        for low, high in pairwise(signed)
    ]


def _one_step(gates: Gates, digit: _Digit, x: Operand, minus: list[int], place: int) -> int:
    picks: dict[int, int] = {}
    for multiple, pick in digit.multiples:
        source = place + 1 - abs(multiple)
        bit = x[source] if multiple > 0 else minus[source + 1]
        picks[bit] = gates.or_(picks.get(bit, FALSE), pick)
    pairs = [(pick, bit) for bit, pick in picks.items()]
    return gates.or_(gates.pick(*pairs[:2]), gates.pick(*pairs[2:]))
