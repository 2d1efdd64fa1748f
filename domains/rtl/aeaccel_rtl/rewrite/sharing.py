"""One adder and one shifter for all the arms of a selection."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from aeaccel_rtl.netlist import ZERO, Bits, X
from aeaccel_rtl.rewrite.algebra import collect
from aeaccel_rtl.rewrite.controls import union
from aeaccel_rtl.rewrite.formula import Formula, Vector, and_, or_, xor
from aeaccel_rtl.rewrite.operators import SHIFTED, SUM, Addend, Arm, Job, Operand, addends, renamed
from aeaccel_rtl.rewrite.ripple import negate
from aeaccel_rtl.rewrite.selector import Selector
from aeaccel_rtl.rewrite.shape import Picks
from aeaccel_rtl.rewrite.shifters import shift_right
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.slices import (
    CONTROLS,
    FULL,
    A,
    B,
    Operation,
    control_sets,
    settings,
    truth,
    write_slices,
)
from aeaccel_rtl.rewrite.sum_sites import word_term, write_sum
from aeaccel_rtl.rewrite.writer import Writer
from aeaccel_rtl.sums import Word

T = TypeVar("T")
Jobs = dict[int, Job]
"""By arm."""


@dataclass(frozen=True)
class Shared:
    controls: Bits
    masks: tuple[int, ...]
    arms: tuple[Arm, ...]
    width: int
    """Of the word. The rest of an arm's value is flags."""
    kind = "shared"
    about = "one operator for all the choices, with its operands selected"

    @cached_property
    def jobs(self) -> Jobs:
        return {at: arm.job for at, arm in enumerate(self.arms) if arm.job}

    @cached_property
    def sliceable(self) -> bool:
        simple = (
            all(len(operands) == 1 for operands, _ in job.terms) and len(addends(job)[0]) <= 2
            for job in self.jobs.values()
        )
        return any(job.terms for job in self.jobs.values()) and all(simple)

    def starts(self, objective: Objective) -> Sequence[Picks]:
        first = next(iter(self.jobs.values())).terms if self.jobs else ()
        opposed = [
            at
            for at, job in self.jobs.items()
            if any((operands, -sign) in first for operands, sign in job.terms) or job.constant == -1
        ]
        flipped = {"adder": "sum", **{f"flip {at}": True for at in opposed}}
        held = {"adder": "sum", **{f"absorb {at}": False for at in range(len(self.arms))}}
        general: list[Picks] = [{"adder": "sum"}, flipped, held]
        apart = {f"fold {at}": False for at in range(len(self.arms))}
        slices: list[Picks] = [{}, {"controls": 1}, {"zeroed": False}, apart] if self.sliceable else []
        if objective in ("area", "power") and any(len(job.terms) > 1 for job in self.jobs.values()):
            return [*slices[:1], *general, *slices[1:]]
        return [*general, *slices[:1]]

    def write(self, out: Writer) -> Vector:
        build = _Build(self, out)
        build.shifter()
        if self.sliceable and out.pick("adder", ("slices", "sum")) == "slices":
            return build.slices()
        if self.jobs:
            build.general()
        return build.result()


class _Build:
    def __init__(self, shape: Shared, out: Writer) -> None:
        self.shape, self.out = shape, out
        self.selector = Selector(out, shape.controls)
        self.values = [arm.value for arm in shape.arms]

    def choose(self, stem: str, values: dict[int, Vector]) -> Bits:
        width = max(map(len, values.values()))
        arms = ((self.shape.masks[at], (*v, *[X] * (width - len(v)))) for at, v in values.items())
        return self.selector.choose(stem, arms)

    def when(self, stem: str, values: dict[int, bool]) -> Formula:
        on, off = (union(self.shape.masks[at] for at, v in values.items() if v == side) for side in (1, 0))
        return self.selector.when(stem, on, off)

    def result(self) -> Bits:
        return self.choose("chosen", dict(enumerate(self.values)))

    def give(self, at: int, base: int, bits: Iterable[Formula]) -> None:
        self.values[at] = renamed(self.values[at], dict(enumerate(bits, base)))

    def shifter(self) -> None:
        """A shift to the left is one to the right, of the bits reversed."""
        shifts = {at: arm.shift for at, arm in enumerate(self.shape.arms) if arm.shift}
        if not shifts:
            return
        size, reach = (max(len(getattr(s, part)) for s in shifts.values()) for part in ("data", "amount"))
        padded = {
            at: (*s.data, *[X if s.left else s.fill] * (size - len(s.data))) for at, s in shifts.items()
        }
        data = self.choose("moved", {at: padded[at][:: -1 if s.left else 1] for at, s in shifts.items()})
        amount = self.choose("distance", {at: Operand(s.amount).extended(reach) for at, s in shifts.items()})
        (fill,) = self.choose("fill", {at: (s.fill,) for at, s in shifts.items()})
        bits = shift_right(self.out, data, amount, fill)
        for at, shift in shifts.items():
            self.give(at, SHIFTED, bits[:: -1 if shift.left else 1])

    def seat(
        self, stem: str, items: dict[int, list[T]], likeness: Callable[[T, T], int]
    ) -> list[dict[int, T]]:
        """Each arm's items in slots of their own, like with like."""
        slots: list[dict[int, T]] = [{} for _ in range(max(map(len, items.values())))]
        for count, (at, own) in enumerate(sorted(items.items(), key=lambda item: -len(item[1]))):
            free, left = list(slots), list(own)
            while left:
                pairs = [(item, slot) for item in left for slot in free]
                item, slot = max(
                    pairs, key=lambda p: max((likeness(p[0], x) for x in p[1].values()), default=0)
                )
                slot[at] = item
                left.remove(item)
                free = [other for other in free if other is not slot]
            if count and len(slots) > 1 and self.out.pick(f"{stem} turn {at}", (False, True)):
                moved = [slot.pop(at, None) for slot in slots]
                for slot, turned in zip(slots, moved[-1:] + moved, strict=False):
                    slot.update({} if turned is None else {at: turned})
        return slots

    def general(self) -> None:
        """Any sums of products, with the operands of one sum selected."""
        jobs = dict(self.shape.jobs)
        self.absorb(jobs)
        flips = {}
        for at, job in jobs.items():
            signs = [sign for operands, sign in job.terms if len(operands) == 2]
            flips[at] = (
                sum(signs) < 0 if signs else bool(job.terms) and self.out.pick(f"flip {at}", (False, True))
            )
            jobs[at] = job.complement() if flips[at] else job
        width = max(job.width for job in jobs.values())
        parts = {at: addends(job) for at, job in jobs.items()}
        terms = self.products(jobs)
        slots = self.seat("addend", {at: p[0] for at, p in parts.items()}, _alike)
        words = [
            self.addend(f"addend{i}", {at: s.get(at, Addend()) for at in jobs}, jobs)
            for i, s in enumerate(slots)
        ]
        (carry,), flip = (
            self.choose("carry_in", {at: (p[1],) for at, p in parts.items()}),
            self.when("flip", flips),
        )
        if len(words) == 1 and not terms and not flip and words[0][1] == carry and self.out.small:
            bits = negate(self.out, words[0][0], carry)
        else:
            # An addend is as wide as the sum, so it may count as signed, which lets its extension go.
            inverted = (self.out.wire("addend", [xor(bit, invert) for bit in word]) for word, invert in words)
            terms += [((Word(word, True),), 1) for word in inverted]
            terms.append(((Word((carry,)),), 1))
            bits = write_sum(self.out, "sum", collect([word_term(*term) for term in terms], width), width)
            bits = self.out.wire("result", [xor(bit, flip) for bit in bits])
        for at in jobs:
            self.give(at, SUM, bits)

    def absorb(self, jobs: Jobs) -> None:
        """An arm that is one of the addends, as when an accumulator holds, can be a sum of nothing else."""
        width = min(self.shape.width, max(job.width for job in jobs.values()))
        known = {o[0].extended(width): o[0] for job in jobs.values() for o, _ in job.terms if len(o) == 1}
        for at, value in enumerate(self.values):
            operand, zero = known.get(value[:width]), set(value[:width]) == {ZERO}
            options = (True, False) if operand else (False, True)
            if at not in jobs and (operand or zero) and self.out.pick(f"absorb {at}", options):
                jobs[at] = Job((((operand,), 1),) if operand else (), 0, width)
                self.values[at] = (*range(SUM, SUM + width), *value[width:])

    def addend(self, stem: str, words: dict[int, Addend], jobs: Jobs) -> tuple[Bits, Formula]:
        """A word, and when to invert it."""
        mixed = len({w.inverted for w in words.values()}) > 1 and any(w.operand for w in words.values())
        if mixed and self.out.pick(f"{stem} inverse", ("xor", "select")) == "xor":
            plain = self.choose(stem, {at: Addend(w.operand).bits(jobs[at].width) for at, w in words.items()})
            return plain, self.when("invert", {at: word.inverted for at, word in words.items()})
        return self.choose(stem, {at: word.bits(jobs[at].width) for at, word in words.items()}), ZERO

    def products(self, jobs: Jobs) -> list[tuple[tuple[Word, ...], int]]:
        """An arm that lacks a product makes one factor zero."""
        terms: list[tuple[tuple[Word, ...], int]] = []
        for sign in 1, -1:
            items = {at: [o for o, s in job.terms if len(o) == 2 and s == sign] for at, job in jobs.items()}
            for slot in self.seat("product", items, lambda x, y: len({*x} & {*y})):
                stem = f"factor{len(terms)}"
                ordered = {at: sorted(pair, key=lambda o: len(o.bits)) for at, pair in slot.items()}
                sides = self.seat(stem, ordered, lambda x, y: 2 * (x == y) + (len(x.bits) == len(y.bits)))
                zeroed = self.out.pick(f"{stem} zeroed", (0, 1)) if len(slot) < len(jobs) else None
                words = []
                for index, side in enumerate(sides):
                    signed = any(operand.signed for operand in side.values())
                    size = max(len(operand.bits) + (signed > operand.signed) for operand in side.values())
                    values = dict.fromkeys(jobs if index == zeroed else (), Addend().bits(size))
                    values |= {at: operand.extended(size) for at, operand in side.items()}
                    words.append(Word(self.choose(f"{stem}{'ab'[index]}", values), signed))
                terms.append((tuple(words), sign))
        return terms

    def slices(self) -> Vector:
        """Sums of two words, with the bitwise operations on the same words folded in."""
        jobs, out = self.shape.jobs, self.out
        parts = {at: addends(job) for at, job in jobs.items()}
        seated = self.seat("addend", {at: p[0] for at, p in parts.items()}, _alike)
        slots = [{at: slot.get(at, Addend()) for at in jobs} for slot in (*seated, {})[:2]]
        slots = slots[:: out.pick("operands", (1, -1))]
        reach = max(job.width for job in jobs.values())
        width = min(reach, max(len(o[0].bits) for job in jobs.values() for o, _ in job.terms))
        words = [{at: w.operand.extended(width) for at, w in slot.items() if w.operand} for slot in slots]
        operations = {
            at: Operation(
                *(bool(s[at].operand) * t ^ FULL * s[at].inverted for s, t in zip(slots, (A, B), strict=True))
            )
            for at in jobs
        }
        own = tuple(range(SUM, SUM + width))
        self.fold(operations, words, own)
        others = [at for at, value in enumerate(self.values) if value[:width] != own and set(value) != {X}]
        zeroed = bool(others) and not operations.keys() & others and out.pick("zeroed", (True, False))
        operations |= dict.fromkeys(others if zeroed else (), Operation(0))
        a, b = (self.choose(f"operand{i}", w) if w else (ZERO,) * width for i, w in enumerate(words))
        controls, carries = self.decode(operations)
        (carry,) = self.choose("carry_in", carries | {at: (p[1],) for at, p in parts.items()})
        low, last = write_slices(out, a, b, carry, controls)
        bits = list(low)
        tops = ({at: w.bits(jobs[at].width)[width:] for at, w in slot.items()} for slot in slots)
        for x, y in zip(*(self.choose("top", top) for top in tops), strict=True):
            bits.append(out.bit("top_sum", xor(xor(x, y), last)))
            last = or_(and_(x, y), and_(or_(x, y), last))
            last = out.bit("top_carry", last) if len(bits) < reach else last
        for at, value in enumerate(self.values):
            self.values[at] = (ZERO,) * width + value[width:] if zeroed and value[:width] == own else value
            self.give(at, SUM, bits)
        chosen = self.result()
        return (*map(or_, low, chosen), *chosen[width:]) if zeroed else chosen

    def fold(self, operations: dict[int, Operation], words: list[dict[int, Vector]], own: Bits) -> None:
        """Makes the slices' work of the arms that are bitwise functions of the commonest operands."""
        width = len(own)
        a, b = (Counter(side.values()).most_common(1)[0][0] if side else (ZERO,) * width for side in words)
        for at, value in enumerate(self.values):
            table = truth(value[:width], a, b) if at not in operations and width <= self.shape.width else None
            if table is not None and self.out.pick(f"fold {at}", (True, False)):
                operations[at], self.values[at] = Operation(table), (*own, *value[width:])
                words[0][at], words[1][at] = a, b

    def decode(self, operations: dict[int, Operation]) -> tuple[dict[str, Formula], dict[int, Vector]]:
        """The slices' controls, and the carry in of each arm."""
        sets = control_sets(frozenset(operations.values()))
        allowed = sets[self.out.pick("controls", range(len(sets)))]
        chosen = {}
        for at, operation in operations.items():
            options = [pair for pair in settings(operation) if not pair[0] & ~allowed]
            chosen[at] = options[self.out.pick(f"setting {at}", range(len(options)))]
        controls = {
            name: self.when(name, {at: bool(setting >> index & 1) for at, (setting, _) in chosen.items()})
            for index, name in enumerate(CONTROLS)
        }
        return controls, {at: (carry,) for at, (_, carry) in chosen.items()}


def _alike(x: Addend, y: Addend) -> int:
    return 2 * (x.operand == y.operand) + (x.inverted == y.inverted)
