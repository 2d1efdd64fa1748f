"""What each arm of a selection asks of an adder and of a shifter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from aeaccel_rtl.netlist import ONE, ZERO, Cell, constant, trimmed
from aeaccel_rtl.rewrite.algebra import regroup
from aeaccel_rtl.rewrite.formula import Formula, Gate, Vector, invert, leaves, substitute, xor
from aeaccel_rtl.rewrite.selection import Case, Selection
from aeaccel_rtl.rewrite.shifters import read_shift
from aeaccel_rtl.rewrite.survey import ORDERINGS, SHIFTS
from aeaccel_rtl.sums import ARITHMETIC, SumReader, Terms, Word

SUM, SHIFTED = 1 << 28, 1 << 29
"""In an arm's value, these plus i stand for bit i of its sum and of its shift."""
MAX_TERMS = 8


@dataclass(frozen=True)
class Operand:
    bits: Vector
    signed: bool = False

    def extended(self, width: int) -> Vector:
        return (*self.bits[:width], *[self.bits[-1] if self.signed else ZERO] * (width - len(self.bits)))


@dataclass(frozen=True)
class Job:
    """A sum modulo 2^width. Each term is an operand or the product of two, and its sign."""

    terms: tuple[tuple[tuple[Operand, ...], int], ...]
    constant: int
    width: int

    def complement(self) -> Job:
        """The sum whose bits are the inverse."""
        return Job(tuple((operands, -sign) for operands, sign in self.terms), ~self.constant, self.width)


@dataclass(frozen=True)
class Shift:
    data: Vector
    amount: Vector
    fill: Formula
    left: bool


@dataclass(frozen=True)
class Arm:
    value: Vector
    job: Job | None = None
    shift: Shift | None = None

    def mapped(self, change: Callable[[Vector], Vector]) -> Arm:
        job, shift = self.job, self.shift
        if job:
            terms = ((tuple(replace(o, bits=change(o.bits)) for o in ops), sign) for ops, sign in job.terms)
            job = replace(job, terms=tuple(terms))
        if shift:
            shift = Shift(change(shift.data), change(shift.amount), change((shift.fill,))[0], shift.left)
        return Arm(change(self.value), job, shift)

    def vectors(self) -> Iterator[Vector]:
        yield from (o.bits for operands, _ in (self.job.terms if self.job else ()) for o in operands)
        yield from (self.shift.data, self.shift.amount, (self.shift.fill,)) if self.shift else ()
        yield self.value


def read_arm(selection: Selection, case: Case, products: bool) -> Arm:
    """Without `products`, a product stays where it is, as an operand."""
    survey = selection.survey
    arm = Arm(case.vector(tuple(net for bits in selection.outputs for net in bits)))
    read = list(leaves(arm.value))
    drivers = Counter(cell for net in read if (cell := survey.netlist.logic_driving(net)))
    cells = [cell for cell, _ in drivers.most_common() if cell.type in ARITHMETIC | ORDERINGS | SHIFTS]
    kinds = ARITHMETIC | ORDERINGS if products else (ARITHMETIC | ORDERINGS) - {"$mul"}
    reader = SumReader(
        survey.netlist, lambda c: c.type in kinds | {"$not"} and survey.owns(selection.owned, c)
    )
    for cell in (cell for cell in cells if survey.owns(selection.owned, cell)):
        width = max(cell.y.index(net) for net in set(read) & set(cell.y)) + 1
        stand_ins: dict[int, Formula] = {}
        if cell.type in kinds and not arm.job and (found := _sum(reader, cell, width)):
            arm = replace(arm, job=_job(case, *found[:2]))
            stand_ins = dict(zip(cell.y, found[2], strict=False)) if arm.job else {}
        elif not arm.shift and (moved := read_shift(cell, width)):
            data, amount, (fill,) = map(case.vector, (moved[0], cell.inputs["B"], moved[1:]))
            arm = replace(arm, shift=Shift(data, amount, fill, cell.type.endswith("shl")))
            stand_ins = {net: SHIFTED + at for at, net in enumerate(cell.y)}
        arm = replace(arm, value=renamed(arm.value, stand_ins))
    return arm


def renamed(value: Vector, names: dict[int, Formula]) -> Vector:
    return tuple(substitute(bit, lambda net: names.get(net, net)) for bit in value)


def _sum(reader: SumReader, cell: Cell, width: int) -> tuple[Terms, int, Vector] | None:
    """Its terms and width, and the cell's output in terms of it. An ordering is a difference's sign."""
    if cell.type in ARITHMETIC:
        total = reader.of_cell(cell, width)
        return (regroup(total.terms, width), width, tuple(range(SUM, SUM + width))) if total else None
    a, b = (Word(trimmed(cell.inputs[port], cell.signed), cell.signed) for port in "AB")
    a, b = (a, b) if cell.type in ("$lt", "$ge") else (b, a)
    if a == b:
        return None
    size = max(len(a.bits), len(b.bits))
    holds = xor(SUM + size, cell.type in ("$le", "$ge"))
    return {(a,): 1, (b,): -1}, size + 1, (holds, *[ZERO] * (len(cell.y) - 1))


def _job(case: Case, terms: Terms, width: int) -> Job | None:
    found, fixed = [], 0
    for words, factor in terms.items():
        operands = []
        for word in words:
            bits = case.vector(word.bits) if len(word.bits) > 1 else (case.operand(word.bits[0]),)
            if all(isinstance(bit, int) and bit <= ONE for bit in bits):
                factor *= sum(weight for bit, weight in zip(bits, word.weights, strict=True) if bit == ONE)
            elif len(words) == 1 and len(bits) > 1 and all(isinstance(b, Gate) and b.op == "~" for b in bits):
                fixed += factor * sum(word.weights)
                factor = -factor
                operands.append(Operand(invert(bits), word.signed))
            else:
                operands.append(Operand(bits, word.signed))
        if not operands or not factor:
            fixed += factor
            continue
        size = abs(factor)
        if size.bit_count() == 1:
            operands[0] = replace(operands[0], bits=(ZERO,) * (size.bit_length() - 1) + operands[0].bits)
        else:
            operands.append(Operand(constant(size, size.bit_length())))
        found.append((tuple(operands), factor // size))
    fits = len(found) <= MAX_TERMS and all(len(operands) <= 2 for operands, _ in found)
    return Job(tuple(found), fixed, width) if fits else None


@dataclass(frozen=True)
class Addend:
    """An operand as an adder sees it. With no operand, it is all zeros or all ones."""

    operand: Operand | None = None
    inverted: bool = False

    def bits(self, width: int) -> Vector:
        plain = self.operand.extended(width) if self.operand else (ZERO,) * width
        return invert(plain) if self.inverted else plain


def addends(job: Job) -> tuple[list[Addend], Formula]:
    """All but a job's products, as words to add and a carry in: -x is ~x + 1."""
    linear = [(operands[0], sign) for operands, sign in job.terms if len(operands) == 1]
    lone = next(((o, sign) for o, sign in linear if len(o.bits) == 1 and not o.signed), None)
    if lone and len(linear) > 1:
        linear.remove(lone)
    else:
        lone = None
    words = [Addend(operand, sign < 0) for operand, sign in linear]
    fixed = job.constant + sum(word.inverted for word in words) - bool(lone and lone[1] < 0)
    fixed %= 1 << job.width
    carry = xor(lone[0].bits[0], lone[1] < 0) if lone else fixed * (fixed == 1)
    if fixed == (1 << job.width) - 1 and fixed != carry:
        words.append(Addend(None, True))
    elif fixed and (lone or fixed > 1):
        words.append(Addend(Operand(constant(fixed, job.width))))
    return words, carry
