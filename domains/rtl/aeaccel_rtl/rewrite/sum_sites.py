"""Sums of products, wherever they stand."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell, constant, extend
from aeaccel_rtl.rewrite.algebra import Plan, bounds, collect, factored, needed, regroup, shared_out
from aeaccel_rtl.rewrite.formula import Vector, mux, xor
from aeaccel_rtl.rewrite.operators import Job, Operand, addends
from aeaccel_rtl.rewrite.ripple import STYLES, add
from aeaccel_rtl.rewrite.shape import Frame, Picks, Placed, place
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.survey import Survey, linked
from aeaccel_rtl.rewrite.writer import Writer
from aeaccel_rtl.sums import ARITHMETIC, SumReader, Terms, Word

MAX_TERMS = 160
MAX_GROUP = 16
_ADDING = frozenset({"$add", "$sub", "$neg", "$not", "$pos"})
_POLYNOMIAL = _ADDING | {"$mul", "$mux", "$and"}


@dataclass(frozen=True)
class Sums:
    """One sum, or several that read the same words."""

    terms: tuple[Terms, ...]
    places: tuple[Bits, ...]
    """Which bits of each are wanted."""
    kind = "sum"

    @property
    def about(self) -> str:
        return "a sum of products" if len(self.terms) == 1 else "sums with their common parts shared"

    @cached_property
    def plans(self) -> list[Plan]:
        """The first is the sums as they stand."""
        width = max(map(max, self.places)) + 1
        bases = [Plan((), self.terms), factored(self.terms, width)]
        shared = [shared_out(base, width, seed) for seed in range(6) for base in bases]
        return list({repr(plan): plan for plan in [*bases, *(p for p in shared if p.inner)]}.values())

    def starts(self, objective: Objective) -> Sequence[Picks]:
        order = sorted(range(len(self.plans)), key=lambda at: _adders(self.plans[at]))[:2]
        return [{"plan": at} for at in dict.fromkeys([0, *order] if objective == "delay" else [*order, 0])]

    def write(self, out: Writer) -> Vector:
        plan = self.plans[out.pick("plan", range(len(self.plans)))]
        nets: dict[int, int] = {}

        def total(stem: str, terms: Terms, width: int) -> Bits:
            def moved(word: Word) -> Word:
                return Word(tuple(nets.get(net, net) for net in word.bits), word.signed)

            return write_sum(out, stem, {tuple(map(moved, w)): f for w, f in terms.items()}, width)

        for index, (word, terms) in enumerate(plan.inner):
            nets.update(zip(word.bits, total(f"common{index}", terms, len(word.bits)), strict=True))
        wanted = zip(plan.results, self.places, strict=True)
        results = [(total("sum", terms, max(places) + 1), places) for terms, places in wanted]
        return tuple(bits[at] for bits, places in results for at in places)


@dataclass(frozen=True)
class Ahead:
    """A sum whose operand waits for a late select, worked out both ways meanwhile."""

    select: int
    sides: tuple[Terms, ...]
    places: Bits
    kind = "ahead"
    about = "a sum for each choice of operand, selected last"

    def starts(self, objective: Objective) -> Sequence[Picks]:
        return [{}]

    def write(self, out: Writer) -> Vector:
        zero, one = (write_sum(out, "sum", terms, max(self.places) + 1) for terms in self.sides)
        return tuple(mux(self.select, one[at], zero[at]) for at in self.places)


def write_sum(out: Writer, stem: str, terms: Terms, width: int) -> Bits:
    """Builds only the bits that the range needs, and nothing for a mere shift."""
    low, high = bounds(terms)
    if low == high:
        return constant(low, width)
    (words, factor), *others = terms.items()
    if not others and len(words) == 1 and factor > 0 and factor.bit_count() == 1:
        return extend((ZERO,) * (factor.bit_length() - 1) + words[0].bits, width, words[0].signed)
    size = min(width, needed(low, high))
    return extend(_two_words(out, stem, terms, size) or out.total(stem, terms, size), width, low < 0)


def _two_words(out: Writer, stem: str, terms: Terms, width: int) -> Bits | None:
    """A sum of two words needs no tree, and where area counts it is likely best as a plain ripple."""
    parts = [(words, factor) for words, factor in terms.items() if words]
    if not out.small or any(len(words) > 1 or abs(factor).bit_count() > 1 for words, factor in parts):
        return None
    shifted = [Operand((ZERO,) * (abs(f).bit_length() - 1) + w[0].bits, w[0].signed) for w, f in parts]
    signs = [1 if factor > 0 else -1 for _, factor in parts]
    # Half the range, added to a difference, only inverts its top bit.
    fixed, half = terms.get((), 0), 1 << width - 1
    top = abs(fixed) >= half - 1 > 2
    words, carry = addends(Job(tuple(zip(zip(shifted), signs, strict=True)), fixed - top * half, width))
    usual = "tree" if out.start % 2 else "ripple"
    if len(words) != 2 or out.pick(f"{stem} adder", ("ripple", "tree"), usual) == "tree":
        return None
    a, b = sorted(words, key=lambda word: word.inverted)
    style = STYLES[(b.inverted + out.start) % len(STYLES)]
    *low, high = add(out, stem, a.bits(width), b.bits(width), carry, style)
    return (*low, out.bit(f"{stem}_top", xor(high, top)))


def word_term(factors: tuple[Word, ...], factor: int) -> tuple[tuple[Word, ...], int]:
    """With constant words moved into the coefficient, and no bits that only extend the others."""
    words = []
    for word in factors:
        bits, signed = word.bits, word.signed
        while len(bits) > 1 and (bits[-1] == ZERO or (signed and bits[-1] == bits[-2])):
            bits, signed = bits[:-1], bits[-1] != ZERO
        if max(bits) > ONE:
            words.append(Word(bits, signed))
        else:
            factor *= sum(weight for bit, weight in zip(bits, Word(bits, signed).weights, strict=True) if bit)
    return tuple(words), factor


def _adders(plan: Plan) -> int:
    """About how many full adders a plan takes."""
    count = 0
    for terms in (*(terms for _, terms in plan.inner), *plan.results):
        sizes = []
        for words, factor in terms.items():
            size = math.prod(len(word.bits) for word in words) if words else 0
            sizes += [size] * (3 * abs(factor) ^ abs(factor)).bit_count()
        linear = max((len(word.bits) for words in terms for word in words), default=0)
        count += sum(sizes) - linear
    return count


@dataclass(frozen=True)
class _Found:
    cell: Cell
    terms: Terms = field(compare=False)
    cells: frozenset[Cell]


def sum_sites(survey: Survey) -> Iterator[Placed]:
    """Each sum with all that only it reads fused in. As other ways: with its multiplexers fused in too,
    with shared inner results computed again, and taken apart at its products."""
    ways: list[tuple[Callable[[Cell, set[int]], bool], float, float]] = [
        (lambda cell, owned: cell.type != "$mux" and survey.owns(owned, cell), 0.15, 0.2),
        (lambda cell, owned: survey.owns(owned, cell), 0.1, 0),
        (lambda cell, owned: cell.type != "$mux", 0.05, 0.14),
        (lambda cell, owned: cell.type in _ADDING and survey.owns(owned, cell), 0.04, 0),
    ]
    seen: set[tuple[_Found, ...]] = set()
    for absorb, gain, together in ways:
        found = list(_maximal(survey, absorb))
        for one in found:
            if (one,) not in seen:
                # Rows that were multiplexers and are now one product show a loop that multiplies.
                loop = sum(cell.type == "$mux" for cell in one.cells) > len(one.terms) + 1
                yield from _site(survey, (one,), 0.2 if loop else gain) + _ahead(survey, one)
            seen.add((one,))
        for group in survey.while_able(_groups(found) if together else ()):
            yield from _site(survey, group, together) if group not in seen else ()
            seen.add(group)


def _maximal(survey: Survey, absorb: Callable[[Cell, set[int]], bool]) -> Iterator[_Found]:
    inside: set[Cell] = set()
    for root in survey.while_able(survey.cells):
        if root in inside or not (root.type in ARITHMETIC or _adds_or_not(survey, root)):
            continue
        if root.type == "$mux" and not absorb(root, set(root.y)):
            continue
        owned = survey.owned(root.y, past=_POLYNOMIAL)

        def accept(cell: Cell, owned: set[int] = owned) -> bool:
            return absorb(cell, owned) and (cell.type != "$mux" or _adds_or_not(survey, cell, True))

        width = root.y.index(survey.live(root.y)[-1]) + 1
        total = SumReader(survey.netlist, accept).of_cell(root, width)
        terms = regroup(total.terms, width) if total and len(total.terms) <= 4 * MAX_TERMS else {}
        survey.effort -= 60 * len(total.cells) if total else 0
        defined = all(net >= ZERO for words in terms for word in words for net in word.bits)
        if total and 0 < len(terms) <= MAX_TERMS and defined and max(map(len, terms)) <= 3:
            inside |= {cell for cell in total.cells if survey.owns(owned, cell)}
            yield _Found(root, terms, total.cells)


def _adds_or_not(survey: Survey, cell: Cell, or_gates: bool = False) -> bool:
    """Whether it is `s ? x + y : x`, or else `s ? y : 0`. Other multiplexers would double their operands."""
    if cell.type != "$mux":
        return False
    for kept, changed in (cell.inputs["A"], cell.inputs["B"]), (cell.inputs["B"], cell.inputs["A"]):
        adder = survey.netlist.logic_driving(changed[0])
        if adder and adder.type in ARITHMETIC and any(b[:1] == kept[:1] for b in adder.inputs.values()):
            return True
        if or_gates and set(kept) == {ZERO} and len(kept) > 1:
            return True
    return False


def _groups(found: list[_Found]) -> Iterator[tuple[_Found, ...]]:
    """Sums that are linked by a common word."""
    groups = linked(({w for words in one.terms for w in words if len(w.bits) > 1}, one) for one in found)
    return (tuple(members) for _, members in groups if 1 < len(members) <= MAX_GROUP)


def _site(survey: Survey, group: tuple[_Found, ...], gain: float) -> list[Placed]:
    frame = Frame(word.bits for one in group for words in one.terms for word in words)
    outputs = [survey.live(one.cell.y) for one in group]
    places = tuple(tuple(map(one.cell.y.index, bits)) for one, bits in zip(group, outputs, strict=True))
    shape = Sums(tuple(frame.terms(one.terms) for one in group), places)
    survey.effort -= 30 * sum(map(len, shape.terms)) ** 2 * (len(group) > 1)
    if len(group) > 1 and len(shape.plans) == 1:
        return []
    if len(group) == 1 and len(shape.terms[0]) == 1:
        ((words, factor),) = shape.terms[0].items()
        if len(words) < 2 and factor > 0 and factor.bit_count() == 1:
            return []
    return place(survey, shape, frame, outputs, gain)


def _ahead(survey: Survey, one: _Found) -> list[Placed]:
    words = [word.bits for words in one.terms for word in words]
    drivers = dict.fromkeys(survey.netlist.logic_driving(net) for bits in words for net in bits)
    muxes = [cell for cell in drivers if cell and cell.type == "$mux" and cell.inputs["S"][0] in survey.fanin]
    if not muxes:
        return []
    select = max((cell.inputs["S"][0] for cell in muxes), key=survey.level.__getitem__)
    steered = [cell for cell in muxes if cell.inputs["S"][0] == select]
    arms = [{y: x for c in steered for y, x in zip(c.y, c.inputs[port], strict=True)} for port in "AB"]
    read = [tuple(arm.get(net, net) for net in bits) for arm in arms for bits in words]
    if any(survey.level[net] >= survey.level[select] for bits in read for net in survey.live(bits)):
        return []
    frame, live = Frame([(select,), *read]), survey.live(one.cell.y)
    places = tuple(map(one.cell.y.index, live))

    def side(arm: dict[int, int]) -> Terms:
        def moved(word: Word) -> Word:
            return Word(frame.bits(arm.get(net, net) for net in word.bits), word.signed)

        return collect([word_term(tuple(map(moved, w)), f) for w, f in one.terms.items()], places[-1] + 1)

    return place(survey, Ahead(frame.local[select], tuple(map(side, arms)), places), frame, [live], 0.02)
