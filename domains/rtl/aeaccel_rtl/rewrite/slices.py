"""One bit slice for all of an ALU's sums and bitwise operations, steered by decoded controls.

The slice is a full adder with optional gates, each worked by one control. With a control at 0 its gate
does nothing, so a control that no operation sets costs nothing. The cheapest sets that serve all the
operations are found by trying every setting.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from aeaccel_rtl.netlist import ZERO, Bits
from aeaccel_rtl.rewrite.formula import Formula, Vector, and_, evaluate, mux, not_, or_, xor
from aeaccel_rtl.rewrite.ripple import Column, ripple
from aeaccel_rtl.rewrite.writer import Writer

CONTROLS = {
    "clear_a": 7, "invert_a": 15, "clear_b": 7, "invert_b": 14, "block_generate": 2, "force_either": 4,
    "generate_on_0": 12, "block_either": 10, "force_carry": 4, "block_carry": 5,
}  # fmt: skip
"""With the rough area of each one's gate, where a NAND gate has 7."""
A, B, C, FULL = 0b10101010, 0b11001100, 0b11110000, 0xFF
"""Truth tables over a slice's two operand bits and its carry in."""
_KEPT = 6


@dataclass(frozen=True)
class Operation:
    """`x + y` and a carry, or with no `y` the bitwise function `x`, both as truth tables."""

    x: int
    y: int | None = None


@cache
def _behaviours() -> list[tuple[int, int]]:
    """The result and the carry out under each setting."""
    found = []
    for setting in range(1 << len(CONTROLS)):
        k = {name: FULL * (setting >> at & 1) for at, name in enumerate(CONTROLS)}
        a, b = A & ~k["clear_a"] ^ k["invert_a"], B & ~k["clear_b"] ^ k["invert_b"]
        generate = a & (b & ~k["block_generate"] | ~b & k["generate_on_0"])
        either = a | b & ~k["block_either"] | ~b & k["force_either"]
        carry = (generate | either & C) & ~k["block_carry"] | k["force_carry"]
        found.append(((either & ~generate ^ C) & FULL, carry & FULL))
    return found


@cache
def settings(operation: Operation) -> list[tuple[int, int]]:
    """Those that perform it, the fewest controls first. A bitwise one also needs a carry, which stays."""
    x, y, found = operation.x, operation.y, []
    for setting, (result, carry) in enumerate(_behaviours()):
        if y is None:
            sides = (0, FULL & ~C), (1, C)
            found += [(setting, c) for c, side in sides if not side & (result ^ x | carry ^ C)]
        elif (result, carry) == (x ^ y ^ C, x & y | (x | y) & C):
            found.append((setting, 0))
    return sorted(found, key=lambda pair: pair[0].bit_count())


def price(controls: int) -> int:
    return sum(cost for at, cost in enumerate(CONTROLS.values()) if controls >> at & 1)


@cache
def control_sets(operations: frozenset[Operation]) -> list[int]:
    """The cheapest sets of controls that serve all of these, none of which holds another."""
    found = [0]
    for operation in sorted(operations, key=repr):
        wider = sorted({old | setting for old in found for setting, _ in settings(operation)})
        found = []
        for controls in sorted(wider, key=price):
            if all(other & ~controls for other in found):
                found.append(controls)
    return found[:_KEPT]


def write_slices(
    out: Writer, a: Sequence[Formula], b: Sequence[Formula], carry: Formula, k: Mapping[str, Formula]
) -> tuple[Bits, Formula]:
    """The result and the carry out of a ripple of slices."""
    out.comment("A slice for each bit. For a bitwise operation, the carry is the same in all of them")
    a = out.wire("a", [xor(and_(bit, not_(k["clear_a"])), k["invert_a"]) for bit in a])
    b = out.wire("b", [xor(and_(bit, not_(k["clear_b"])), k["invert_b"]) for bit in b])
    passed = [mux(bit, not_(k["block_generate"]), k["generate_on_0"]) for bit in b]
    generate = list(map(and_, a, passed))
    passed = [mux(bit, not_(k["block_either"]), k["force_either"]) for bit in b]
    either = list(map(or_, a, passed))
    # In a plain adder, the chain may as well be written from the operands.
    gated = any(k[name] for name in CONTROLS if "generate" in name or "either" in name)
    pairs = (out.wire("generate", generate), out.wire("either", either)) if gated else (generate, either)

    def force(made: Formula) -> Formula:
        return or_(and_(made, not_(k["block_carry"])), k["force_carry"])

    return ripple(out, "slice", list(map(Column, *pairs, a, b)), carry, "plain" if gated else "add", force)


def truth(value: Vector, a: Vector, b: Vector) -> int | None:
    """The one function of a[i] and b[i] that every value[i] is."""
    ones = zeros = 0
    for bit, x, y in zip(value, a, b, strict=True):
        known = {x: A, y: B, ZERO: 0, 1: FULL}
        possible = ~(known[x] ^ A | known[y] ^ B) & FULL
        try:
            found = evaluate(bit, known, FULL)
        except KeyError:
            return None
        ones, zeros = ones | found & possible, zeros | ~found & possible
    return None if ones & zeros else ones
