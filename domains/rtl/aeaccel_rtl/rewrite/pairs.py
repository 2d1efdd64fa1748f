"""Recognition by behaviour: the nets that simulation shows to be a sum, product or comparison of two words.

It sees through any coding style, but it can be wrong about a rare case. The proof then refutes the patch.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.netlist import ONE, ZERO, Bits, extend
from aeaccel_rtl.rewrite.algebra import collect
from aeaccel_rtl.rewrite.compare import Comparator, Relation
from aeaccel_rtl.rewrite.formula import Formula, Vector, and_, any_, evaluate, invert, not_, xor
from aeaccel_rtl.rewrite.operators import SUM, renamed, trimmed
from aeaccel_rtl.rewrite.shape import Frame, Picks, Placed, place
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.slices import CONTROLS, write_slices
from aeaccel_rtl.rewrite.sum_sites import Sums, word_term, write_sum
from aeaccel_rtl.rewrite.survey import MUXES, ORDERINGS, SHIFTS, Survey
from aeaccel_rtl.rewrite.writer import Writer
from aeaccel_rtl.sums import ARITHMETIC, Word

VECTORS = 1536
ONES = (1 << VECTORS) - 1
MIN_WIDTH, MAX_WIDTH = 2, 128
BUDGET = 150_000
"""Nodes to simulate in all."""
_COMPARING = ORDERINGS | {"$eq", "$ne"}
_NEVER = SHIFTS | {"$mul", "$div", "$mod", "$divfloor", "$modfloor", "$pow"}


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
        return [{}, {"adder": "slices"}] if objective in ("area", "power") else [{}]

    def write(self, out: Writer) -> Vector:
        bits: Vector
        if out.pick("adder", ("sum", "slices")) == "sum":
            words = (Word(out.wire("addend", value)) for value in (self.a, self.b, (self.carry,)))
            width = len(self.a) + 1
            bits = write_sum(out, "sum", collect([word_term((word,), 1) for word in words], width), width)
        else:
            low, top = write_slices(out, self.a, self.b, self.carry, dict.fromkeys(CONTROLS, ZERO))
            bits = (*low, top)
        return renamed(self.results, dict(enumerate(bits, SUM)))


def pair_sites(survey: Survey) -> Iterator[Placed]:
    budget = BUDGET
    for a, b in _pairs(survey):
        inputs = set(survey.live(a + b))
        cone, blocked = _cone(survey, inputs)
        lowest = _cone(survey, set(survey.live((a[0], b[0]))))[1]
        for extra in ZERO, *[net for net in lowest if net in blocked and min(a + b) > ONE][:2]:
            nodes = _cone(survey, {*inputs, extra})[0] if extra else cone
            if budget > 0 and nodes and (not extra or len(nodes) > len(cone) + len(a)):
                budget -= len(nodes) + 4 * len(a)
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
        elif cell.type not in ARITHMETIC | MUXES | _NEVER:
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


def _cone(survey: Survey, inputs: set[int]) -> tuple[set[int], dict[int, None]]:
    """The nodes that depend on these nets alone, and the other nets that hold back further ones."""
    inside, stack, waiting = set(inputs), sorted(inputs), dict[int, int]()
    while stack:
        for reader in survey.fanout[stack.pop()]:
            waiting[reader] = waiting.get(reader, len(survey.fanin[reader])) - 1
            cell = survey.netlist.logic_driving(reader)
            if not waiting[reader] and reader not in inside and not (cell and cell.type in _NEVER):
                inside.add(reader)
                stack.append(reader)
    held = (node for node, count in waiting.items() if count and len(survey.fanin[node]) <= 3)
    return inside - inputs, {
        n: None for node in held for n in survey.fanin[node] if n > 0 and n not in inside
    }


@cache
def _stimulus(width: int) -> tuple[list[int], list[int]]:
    """By bit, one word and its difference from the other: long runs in each, to reach the end of any chain."""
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

    def __init__(self, survey: Survey, a: Bits, b: Bits, extra: int, nodes: set[int]) -> None:
        self.survey, self.a, self.b, self.extra = survey, a, b, extra
        self.nodes = sorted(nodes, key=lambda node: -survey.level[node])
        self.values: dict[Formula, int] = {extra: random.Random(0).getrandbits(VECTORS), ZERO: 0, ONE: ONES}
        for x, y, value, difference in zip(a, b, *_stimulus(len(a)), strict=True):
            x, y = (y, x) if y in self.values else (x, y)
            self.values.setdefault(y, self.values.setdefault(x, value) ^ difference)
        aig = Aig()
        blaster = Blaster(survey.netlist, aig, lambda net: 0, lambda: 0)
        blaster.literals |= (inputs := {net: aig.input() for net in (*a, *b, extra) if net > ONE})
        nets = [node for node in self.nodes if node > 0]
        literals = blaster(nets)
        values = aig.simulate({literal: self.values[net] for net, literal in inputs.items()}, VECTORS)
        self.seen = {net: values[literal] for net, literal in zip(nets, literals, strict=True)}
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
        """The nets with one of these values that something else still needs, once the others are replaced."""
        gone: set[int] = set()
        found = []
        for node in self.nodes:
            if node not in self.survey.kept and gone.issuperset(self.survey.fanout[node]):
                gone.add(node)
            elif self.seen.get(node) in known and node in self.survey.replaceable:
                gone.add(node)
                found.append(node)
        return self.survey.words(sorted(found))

    def by_hand(self, outputs: list[Bits]) -> bool:
        """Whether there is more to it than arithmetic cells, which have their sites already."""
        owned = self.survey.owned((net for bits in outputs for net in bits), self.frame.local)
        cells = (cell for node in owned if (cell := self.survey.netlist.logic_driving(node)))
        return any(cell.type not in ARITHMETIC | {"$not", "$pos"} for cell in cells)

    def adder(self, a: Vector, b: Vector, carry: Formula, difference: bool) -> list[Placed]:
        total = _add(self.of(a), self.of(b), *self.of((carry,)))
        if 4 * sum(value in self.present for value in total[:-1]) < 3 * len(a) + 1:
            return []
        self.values.update(enumerate(total, SUM))
        bits = tuple(range(SUM, SUM + len(total)))
        sign, any_set = xor(bits[-1], xor(a[-1], b[-1])), any_(bits[:-1])
        flags = [sign, xor(sign, bits[-2]), any_set]
        flags += [and_(bits[-1], any_set), and_(not_(sign), any_set)] if difference else []
        results = (*bits, *flags, *invert((*bits, *flags)))[::-1]
        known = dict(zip(self.of(results), results, strict=True))
        outputs = self.match(known)
        local: dict[int, Formula] = {**self.frame.local}
        wanted = tuple(known[self.seen[net]] for bits in outputs for net in bits)
        shape = Adder(renamed(a, local), renamed(b, local), *renamed((carry,), local), renamed(wanted, local))
        return place(self.survey, shape, self.frame, outputs, 0.25) if self.by_hand(outputs) else []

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
