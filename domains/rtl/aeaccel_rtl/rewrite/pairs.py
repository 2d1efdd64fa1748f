"""Recognition by behaviour: the nets that simulation shows to be a sum, product or comparison of two words.

It sees through any coding style, but it can be wrong about a rare case. The proof then refutes the patch.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

from aeaccel_rtl.netlist import ONE, ZERO, Bits, extend, trimmed
from aeaccel_rtl.rewrite.algebra import collect
from aeaccel_rtl.rewrite.compare import Comparator, Relation
from aeaccel_rtl.rewrite.cones import UNSIMULATED, cone, outputs_among, simulate
from aeaccel_rtl.rewrite.formula import Formula, Gate, Vector, and_, any_, evaluate, invert, leaves, not_, xor
from aeaccel_rtl.rewrite.operators import SUM, renamed
from aeaccel_rtl.rewrite.ripple import negate
from aeaccel_rtl.rewrite.shape import Frame, Picks, Placed, place
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.sum_sites import Sums, word_term, write_sum
from aeaccel_rtl.rewrite.survey import MUXES, ORDERINGS, Survey
from aeaccel_rtl.rewrite.writer import Writer
from aeaccel_rtl.sums import ARITHMETIC, Word

VECTORS = 1536
ONES = (1 << VECTORS) - 1
MIN_WIDTH, MAX_WIDTH = 2, 128
DISTANCE = 2 * SUM
"""As `SUM` is to a difference, this is to its magnitude."""
_COMPARING = ORDERINGS | {"$eq", "$ne"}


@dataclass(frozen=True)
class Adder:
    a: Vector
    b: Vector
    carry: Formula
    results: Vector
    """In terms of the sum's bits, which are `SUM` and up."""
    kind = "sum"
    about = "an adder, with its flags"

    def starts(self, objective: Objective) -> Sequence[Picks]:
        return [{}]

    def write(self, out: Writer) -> Vector:
        width, inverted = len(self.a), all(isinstance(bit, Gate) and bit.op == "~" for bit in self.b)
        a, b, carry = (
            out.wire("addend", v) for v in (self.a, invert(self.b) if inverted else self.b, (self.carry,))
        )
        terms = [((Word(a),), 1), ((Word(b),), -1 if inverted else 1), ((Word(carry),), 1)]
        ones = word_term((), inverted * ((1 << width) - 1))
        bits = write_sum(
            out, "sum", collect([*(word_term(*term) for term in terms), ones], width + 1), width + 1
        )
        names: dict[int, Formula] = dict(enumerate(bits, SUM))
        if max(leaves(self.results)) >= DISTANCE:
            names.update(enumerate(negate(out, bits[:-1], not_(bits[-1])), DISTANCE))
        return renamed(self.results, names)


def pair_sites(survey: Survey) -> Iterator[Placed]:
    for a, b in survey.while_able(sorted(_pairs(survey), key=lambda pair: -len(set(pair[0] + pair[1])))):
        inputs = set(survey.live(a + b))
        alone, blocked = cone(survey, inputs)
        lowest = cone(survey, set(survey.live((a[0], b[0]))))[1]
        for extra in ZERO, *[net for net in lowest if net in blocked and min(a + b) > ONE][:2]:
            nodes = cone(survey, {*inputs, extra})[0] if extra else alone
            if nodes and (not extra or len(nodes) > len(alone) + len(a)):
                survey.effort -= 150 * len(a)
                yield from _Trial(survey, a, b, extra, nodes).sites()


def _pairs(survey: Survey) -> list[tuple[Bits, Bits]]:
    """Operands of comparisons, and named words whose bits meet place by place."""
    words = [
        bits for bits in dict.fromkeys(survey.netlist.wires.values()) if MIN_WIDTH <= len(bits) <= MAX_WIDTH
    ]
    tags: dict[int, list[tuple[int, int]]] = {}
    for index, bits in enumerate(words):
        for at, net in enumerate(bits) if min(bits) > ONE and len(set(bits)) == len(bits) else ():
            tags.setdefault(net, []).append((index, at))
    found: list[tuple[Bits, Bits]] = []
    meetings: list[Sequence[int]] = []
    for cell in survey.cells:
        if cell.type in _COMPARING | {"$add", "$sub"}:
            meetings += zip(cell.inputs["A"], cell.inputs["B"], strict=False)
        if cell.type in ORDERINGS:
            a, b = (trimmed(cell.inputs[port], cell.signed) for port in "AB")
            size = max(len(a), len(b))
            found.append((extend(a, size, cell.signed), extend(b, size, cell.signed)))
        elif cell.type not in ARITHMETIC | MUXES | UNSIMULATED:
            for net in survey.live(cell.y):
                near = survey.fanin[net]
                meetings.append([*near, *(far for need in near for far in survey.fanin.get(need, ())[:3])])
    met: dict[tuple[int, int], set[int]] = {}
    for nets in meetings:
        for (x, i), (y, j) in combinations(sorted({tag for net in nets for tag in tags.get(net, ())[:4]}), 2):
            if i == j and len(words[x]) == len(words[y]):
                met.setdefault((x, y), set()).add(i)
    found += [(words[x], words[y]) for (x, y), places in met.items() if len(places) == len(words[x])]
    usable = ((a, b) for a, b in found if MIN_WIDTH <= len(a) <= MAX_WIDTH and min(a + b) >= ZERO)
    return list({frozenset(pair): pair for pair in usable}.values())


@cache
def _stimulus(width: int) -> tuple[list[int], list[int]]:
    """By bit, one word and where the other differs, with long runs, to reach the end of any chain."""
    rng, ones = random.Random(width), (1 << width) - 1

    def word(kind: int) -> int:
        even, place = rng.getrandbits(width), rng.randrange(width + 1)
        return (even, even >> place, 1 << place, even << place)[kind] & ones ^ rng.choice((0, ones))

    columns = [
        [word(rng.choice(kinds)) for _ in range(VECTORS)] for kinds in ((0, 0, 0, 1, 2, 3), (0, 1, 1, 2))
    ]
    rows = (zip(*(f"{value:0{width}b}"[::-1] for value in values), strict=True) for values in columns)
    first, second = ([int("".join(row), 2) for row in side] for side in rows)
    return first, second


def _add(a: Sequence[int], b: Sequence[int], carry: int) -> list[int]:
    total = []
    for x, y in zip(a, b, strict=True):
        total.append(x ^ y ^ carry)
        carry = x & y | (x ^ y) & carry
    return [*total, carry]


class _Trial:
    """One simulation of all that two words, and perhaps one more bit, determine."""

    def __init__(self, survey: Survey, a: Bits, b: Bits, extra: int, nodes: list[int]) -> None:
        self.survey, self.a, self.b, self.extra = survey, a, b, extra
        self.nodes = nodes
        self.values: dict[Formula, int] = {extra: random.Random(0).getrandbits(VECTORS), ZERO: 0, ONE: ONES}
        for x, y, value, difference in zip(a, b, *_stimulus(len(a)), strict=True):
            x, y = (y, x) if y in self.values else (x, y)
            self.values.setdefault(y, self.values.setdefault(x, value) ^ difference)
        self.seen = simulate(survey, {net: self.values[net] for net in (*a, *b, extra)}, nodes, VECTORS)
        self.present = {either for value in self.seen.values() for either in (value, value ^ ONES)}
        self.frame = Frame((a, b, (extra,)))

    def sites(self) -> Iterator[Placed]:
        modes: list[Formula] = [self.extra, not_(self.extra)] if self.extra else [ZERO, ONE]
        for (a, b), flip, carry in product(
            ((self.a, self.b), (self.b, self.a)), dict.fromkeys([ZERO, ONE, *modes]), modes
        ):
            if len(a) > MIN_WIDTH and (flip != ZERO or a is self.a):
                yield from self.adder(a, tuple(xor(bit, flip) for bit in b), carry, flip == carry == ONE)
        if not self.extra:
            yield from self.comparator()
        for signed in (False, True) if not self.extra and len(self.nodes) > len(self.a) ** 2 else ():
            yield from self.multiplier(signed)

    def of(self, value: Vector) -> list[int]:
        return [evaluate(bit, self.values, ONES) for bit in value]

    def match(self, known: Mapping[int, object]) -> list[Bits]:
        return outputs_among(
            self.survey, self.nodes, {net for net, value in self.seen.items() if value in known}
        )

    def by_hand(self, outputs: list[Bits]) -> bool:
        """Whether there is more to it than arithmetic cells, which have their sites already."""
        owned = self.survey.owned((net for bits in outputs for net in bits), self.frame.local)
        cells = (cell for node in owned if (cell := self.survey.netlist.logic_driving(node)))
        return any(cell.type not in ARITHMETIC | {"$not", "$pos"} for cell in cells)

    def adder(self, a: Vector, b: Vector, carry: Formula, difference: bool) -> list[Placed]:
        total = _add(self.of(a), self.of(b), *self.of((carry,)))
        borrow = total[-1] ^ ONES
        distance = _add([bit ^ borrow for bit in total[:-1]], [0] * len(a), borrow)[:-1] if difference else []
        if all(4 * len(self.present.intersection(word)) <= 3 * len(a) for word in (total[:-1], distance)):
            return []
        self.values.update(enumerate(distance, DISTANCE))
        self.values.update(enumerate(total, SUM))
        bits = tuple(range(SUM, SUM + len(total)))
        sign, any_set = xor(bits[-1], xor(a[-1], b[-1])), any_(bits[:-1])
        flags = [sign, xor(sign, bits[-2]), any_set]
        flags += [and_(bits[-1], any_set), and_(not_(sign), any_set)] if difference else []
        results = (*bits, *flags, *invert((*bits, *flags)), *range(DISTANCE, DISTANCE + len(distance)))[::-1]
        known = dict(zip(self.of(results), results, strict=True))
        outputs = self.match(known)
        local: dict[int, Formula] = {**self.frame.local}
        wanted = tuple(known[self.seen[net]] for bits in outputs for net in bits)
        shape = Adder(
            renamed(a, local), renamed(b, local), renamed((carry,), local)[0], renamed(wanted, local)
        )
        gain = 0.3 if max(leaves(wanted), default=0) >= DISTANCE else 0.25
        return place(self.survey, shape, self.frame, outputs, gain) if self.by_hand(outputs) else []

    def multiplier(self, signed: bool) -> list[Placed]:
        width = 2 * len(self.a)
        a, b = (self.of(extend(bits, width, signed)) for bits in (self.a, self.b))
        total = [0] * width
        for at, bit in enumerate(b):
            total[at:] = _add(total[at:], [bit & other for other in a[: width - at]], 0)[:-1]
        known = {value: at for at, value in enumerate(total)}
        if not self.present.issuperset(total[: len(self.a)]) or not self.by_hand(
            outputs := self.match(known)
        ):
            return []
        terms = self.frame.terms({(Word(self.a, signed), Word(self.b, signed)): 1})
        places = tuple(known[self.seen[net]] for bits in outputs for net in bits)
        return place(self.survey, Sums((terms,), (places,)), self.frame, outputs, 0.17)

    def comparator(self) -> list[Placed]:
        a, b = self.of(self.a), self.of(self.b)
        less, more = (_add([bit ^ ONES for bit in x], y, 0)[-1] for x, y in ((a, b), (b, a)))
        tops = a[-1] ^ b[-1]
        values = [("<", True, less ^ tops), (">", True, more ^ tops), ("<", False, less), (">", False, more)]
        values.append(("==", False, (less | more) ^ ONES))
        known = {
            v ^ ONES * flip: Relation(op, signed, flip) for op, signed, v in values for flip in (False, True)
        }
        outputs = self.match(known)
        relations = tuple(known[self.seen[net]] for bits in outputs for net in bits)
        if all(relation.op == "==" for relation in relations):
            return []
        shape = Comparator(self.frame.bits(self.a), self.frame.bits(self.b), relations)
        constant = min(max(self.a), max(self.b)) <= ONE
        return place(self.survey, shape, self.frame, outputs, 0.03 if constant else 0.2)
