"""From word-level cells to gates. Each cell means what it does in Yosys's `simlib.v`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain

from aeaccel_rtl.aig import FALSE, TRUE, Aig
from aeaccel_rtl.confined import rejected
from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell, Netlist, constant, extend, significant, trimmed

Unknown = Callable[[], int]

_BITWISE: dict[str, tuple[str, Callable[..., int]]] = {
    "$pos": ("A", lambda aig, a: a),
    "$buf": ("A", lambda aig, a: a),
    "$not": ("A", lambda aig, a: a ^ 1),
    "$and": ("AB", Aig.and_),
    "$or": ("AB", Aig.or_),
    "$xor": ("AB", Aig.xor),
    "$xnor": ("AB", lambda aig, a, b: aig.xor(a, b) ^ 1),
    "$mux": ("SBA", Aig.mux),
    "$bwmux": ("SBA", Aig.mux),
}
"""These are made a bit at a time. In `c = g | p & {c, 1'b0}` the words form a loop and the bits do not."""


class Blaster:
    """Makes the gates behind nets as they are asked for."""

    def __init__(self, netlist: Netlist, aig: Aig, source: Callable[[int], int], unknown: Unknown) -> None:
        """`source(net)` is the literal of a net that no logic drives: an input, a register's output, a
        black box's, or an undriven wire. `unknown()` is the literal of one more `x` or `z`."""
        self.netlist, self.aig, self._source, self._unknown = netlist, aig, source, unknown
        self.literals = {ZERO: FALSE, ONE: TRUE}
        """By net. An entry made beforehand replaces that net's logic."""

    def __call__(self, bits: Iterable[int]) -> Bits:
        return tuple(map(self._literal, bits))

    def _literal(self, net: int) -> int:
        if net < 0:
            return self._unknown()
        if net not in self.literals:
            self._build(net)
        return self.literals[net]

    def _build(self, goal: int) -> None:
        """Depth first, with a stack of its own: chains of cells outgrow Python's."""
        stack, path = [(goal, self._needs(goal))], {goal}
        while stack:
            net, needs = stack[-1]
            need = next((need for need in needs if need > ONE and need not in self.literals), None)
            if need is None:
                self._make(net)
                path.remove(stack.pop()[0])
            elif need in path:
                names = [name for name, bits in self.netlist.wires.items() if need in bits]
                raise rejected(f"a combinational loop runs through {names[0] if names else 'the logic'}")
            else:
                path.add(need)
                stack.append((need, self._needs(need)))

    def _needs(self, net: int) -> Iterator[int]:
        cell = self.netlist.logic_driving(net)
        if not cell:
            return iter(())
        if cell.type in _BITWISE:
            return iter(_column(cell, self.netlist.drivers[net][1]))
        return chain(*cell.inputs.values())

    def _make(self, net: int) -> None:
        cell = self.netlist.logic_driving(net)
        if not cell:
            self.literals[net] = self._source(net)
        elif cell.type in _BITWISE:
            operands = self(_column(cell, self.netlist.drivers[net][1]))
            self.literals[net] = _BITWISE[cell.type][1](self.aig, *operands)
        else:
            words = {port: self(bits) for port, bits in cell.inputs.items()}
            result = extend(_gates(self.aig, cell, words, self._unknown), len(cell.y), False)
            for output, literal in zip(cell.y, result, strict=True):
                self.literals.setdefault(output, literal)


def makes_x(cell: Cell) -> bool:
    """Whether it may give x from known inputs: a part-select out of range, or 0 to a negative power."""
    if cell.type == "$pow":
        return bool(cell.number("B_SIGNED")) and cell.inputs["B"][-1] != ZERO
    return cell.type == "$shiftx"


def _column(cell: Cell, index: int) -> list[int]:
    """The nets behind one bit of a bitwise cell."""
    nets = []
    for port in _BITWISE[cell.type][0]:
        bits = cell.inputs[port]
        if index < len(bits):
            nets.append(bits[index])
        else:
            nets.append(bits[-1] if bits and (port == "S" or cell.signed) else ZERO)
    return nets


def _gates(aig: Aig, cell: Cell, operands: dict[str, Bits], unknown: Unknown) -> Bits:
    kind, width, signed = cell.type[1:], len(cell.y), cell.signed
    a, b, select = operands["A"], operands.get("B", ()), operands.get("S", ())
    if kind.endswith("mux"):
        return _select(aig, kind, a, b, select, width)
    if "sh" in kind:
        return _shift(aig, cell, a, b, unknown)
    if kind.startswith(("reduce", "logic")):
        return (_reduce(aig, kind, a, b),)
    if kind in ("lt", "le", "gt", "ge", "eq", "ne", "eqx", "nex"):
        size = max(len(a), len(b)) + 1
        return (_compare(aig, kind, extend(a, size, signed), extend(b, size, signed)),)
    if kind.startswith(("div", "mod")):
        size = max(len(a), len(b), width)
        divide = _divide_down if signed and kind.endswith("floor") else _divide
        return divide(aig, extend(a, size, signed), extend(b, size, signed), signed)[kind.startswith("mod")]
    if kind == "pow":
        return _power(aig, cell, a, b, unknown)
    a, b = extend(a, width, signed), extend(b, width, signed)
    match kind:
        case "add":
            return add(aig, a, b)
        case "sub":
            return add(aig, a, _invert(b), TRUE)
        case "neg":
            return _negate(aig, a, TRUE)
        case "mul":
            return _multiply(aig, a, b)
    raise rejected(f"{cell.source}: the operator {cell.type} is not supported")


def add(aig: Aig, a: Bits, b: Bits, carry: int = FALSE) -> Bits:
    """A ripple-carry sum of two words of one width, without the carry out."""
    total = []
    for x, y in zip(a, b, strict=True):
        half = aig.xor(x, y)
        total.append(aig.xor(half, carry))
        carry = aig.or_(aig.and_(x, y), aig.and_(half, carry))
    return tuple(total)


def _invert(bits: Bits) -> Bits:
    return tuple(bit ^ 1 for bit in bits)


def _negate(aig: Aig, bits: Bits, when: int) -> Bits:
    return add(aig, tuple(aig.xor(bit, when) for bit in bits), (FALSE,) * len(bits), when)


def _multiply(aig: Aig, a: Bits, b: Bits) -> Bits:
    a, b = sorted((a, b), reverse=True)  # So that a * b and b * a are the same gates.
    for signed in (False, True):
        size = significant(a, signed) + significant(b, signed)
        if size < len(a):
            return extend(_multiply(aig, a[:size], b[:size]), len(a), signed)
    total = (FALSE,) * len(a)
    for shift, bit in enumerate(b):
        if bit != FALSE:
            row = tuple(aig.and_(bit, x) for x in a[: len(a) - shift])
            total = total[:shift] + add(aig, total[shift:], row)
    return total


def _divide(aig: Aig, a: Bits, b: Bits, signed: bool) -> tuple[Bits, Bits]:
    """Restoring division. By zero it gives what Yosys builds: all ones, with `a` left over."""
    signs = (a[-1], b[-1]) if signed else (FALSE, FALSE)
    a, b = _negate(aig, a, signs[0]), _negate(aig, b, signs[1])
    quotient: Bits = ()
    rest = (FALSE,) * len(a)
    for bit in reversed(a):
        *less, borrow = add(aig, (bit, *rest), _invert((*b, FALSE)), TRUE)
        rest = tuple(aig.mux(borrow, x, y) for x, y in zip((bit, *rest), less, strict=False))
        quotient = (borrow ^ 1, *quotient)
    return _negate(aig, quotient, aig.xor(*signs)), _negate(aig, rest, signs[0])


def _divide_down(aig: Aig, a: Bits, b: Bits, signed: bool) -> tuple[Bits, Bits]:
    """Rounding towards minus infinity."""
    quotient, rest = _divide(aig, a, b, signed)
    inexact = aig.and_(aig.xor(a[-1], b[-1]), aig.any(rest))
    return add(aig, quotient, (inexact,) * len(a)), add(aig, rest, tuple(aig.and_(inexact, x) for x in b))


def _power(aig: Aig, cell: Cell, a: Bits, exponent: Bits, unknown: Unknown) -> Bits:
    """By squaring. To a negative power, only 1 and -1 give anything but 0, and 0 gives x."""
    square, result = extend(a, len(cell.y), cell.signed), constant(1, len(cell.y))
    negative = exponent[-1] if cell.number("B_SIGNED") else FALSE
    for place, bit in enumerate(trimmed(exponent, False)):
        square = _multiply(aig, square, square) if place else square
        if bit != FALSE:
            result = _choose(aig, bit, _multiply(aig, result, square), result)
    if negative == FALSE:
        return result
    unit = aig.or_(aig.and_(a[0], aig.any(a[1:]) ^ 1), aig.all(a) if cell.signed else FALSE)
    zero = aig.any(a) ^ 1
    small = tuple(
        aig.and_(unit, x) if zero == FALSE else aig.mux(zero, unknown(), aig.and_(unit, x)) for x in result
    )
    return _choose(aig, negative, small, result)


def _compare(aig: Aig, kind: str, a: Bits, b: Bits) -> int:
    """Of signed words that are wide enough for their difference."""
    if kind[:2] in ("eq", "ne"):
        return aig.any(map(aig.xor, a, b)) ^ (kind[:2] == "eq")
    a, b = (a, b) if kind in ("lt", "ge") else (b, a)
    return add(aig, a, _invert(b), TRUE)[-1] ^ (kind in ("le", "ge"))


def _reduce(aig: Aig, kind: str, a: Bits, b: Bits) -> int:
    match kind:
        case "reduce_and":
            return aig.all(a)
        case "reduce_xor" | "reduce_xnor":
            return reduce(aig.xor, a, int(kind == "reduce_xnor"))
        case "logic_and":
            return aig.and_(aig.any(a), aig.any(b))
    return aig.any((*a, *b)) ^ (kind == "logic_not")


def _select(aig: Aig, kind: str, a: Bits, b: Bits, select: Bits, width: int) -> Bits:
    if kind == "pmux":
        chosen = (aig.any(map(aig.and_, select, b[at::width])) for at in range(width))
        hit = aig.any(select)
        return tuple(aig.or_(x, aig.and_(hit ^ 1, y)) for x, y in zip(chosen, a, strict=True))
    if kind == "demux":
        for bit in select:
            a = tuple(aig.and_(side, x) for side in (bit ^ 1, bit) for x in a)
        return a
    for bit in reversed(select):
        a = _choose(aig, bit, a[len(a) // 2 :], a[: len(a) // 2])
    return a


def _choose(aig: Aig, select: int, one: Bits, zero: Bits) -> Bits:
    return tuple(aig.mux(select, x, y) for x, y in zip(one, zero, strict=True))


def _shift(aig: Aig, cell: Cell, a: Bits, amount: Bits, unknown: Unknown) -> Bits:
    kind, width = cell.type[1:], len(cell.y)
    if kind == "shiftx":
        # Where no bit of `a` arrives, each bit of the result is an x of its own.
        moved, inside = (_move(aig, cell, bits, amount, FALSE) for bits in (a, (TRUE,) * len(a)))
        return tuple(
            x if ok == TRUE else aig.mux(ok, x, unknown()) for x, ok in zip(moved, inside, strict=True)
        )
    a = extend(a, max(len(a), width), cell.signed)
    return _move(aig, cell, a, amount, a[-1] if kind == "sshr" and cell.signed else FALSE)


def _move(aig: Aig, cell: Cell, a: Bits, amount: Bits, fill: int) -> Bits:
    width = len(cell.y)
    a = (*a, *[fill] * (width - len(a)))

    def barrel(amount: Bits, left: bool) -> Bits:
        bits = a
        for place, bit in enumerate(amount):
            step = min(1 << place, len(a))
            moved = (*[FALSE] * step, *bits[: len(a) - step]) if left else (*bits[step:], *[fill] * step)
            bits = bits if bit == FALSE else _choose(aig, bit, moved, bits)
        return bits[:width]

    result = barrel(amount, cell.type.endswith("shl"))
    if cell.type in ("$shift", "$shiftx") and cell.number("B_SIGNED") and amount[-1] != FALSE:
        return _choose(aig, amount[-1], barrel(_negate(aig, amount, TRUE), True), result)
    return result
