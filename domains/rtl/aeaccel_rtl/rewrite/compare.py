"""All the comparisons of two words, from one chain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from aeaccel_rtl.netlist import ONE, ZERO, Bits
from aeaccel_rtl.rewrite.formula import Formula, Gate, Vector, and_, grouped, not_, or_, xor
from aeaccel_rtl.rewrite.shape import Picks
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.writer import Writer


class Relation(NamedTuple):
    op: str
    """`<`, `>` or `==`."""
    signed: bool
    inverted: bool


class Span(NamedTuple):
    """Some neighbouring bits. They decide that a < b, or else may leave that to the bits below."""

    less: Formula
    passes: Formula


@dataclass(frozen=True)
class Comparator:
    a: Bits
    b: Bits
    relations: tuple[Relation, ...]
    kind = "compare"
    about = "comparisons of two words, from one chain"

    def starts(self, objective: Objective) -> Sequence[Picks]:
        small: list[Picks] = [{}, {"cell": "plain"}, {"step": "single", "cell": "plain"}, {"step": "single"}]
        fast: list[Picks] = [{"ripple": 1, "cell": "plain"}, {"ripple": 1, "cell": "plain", "step": "single"}]
        return small + fast[:1] if objective in ("area", "power") else [*fast, {"ripple": 2}, *small[:1]]

    def write(self, out: Writer) -> Vector:
        a, b = self.a, self.b
        signs = {relation.signed for relation in self.relations if relation.op != "=="}
        if signs == {True}:  # Two's complement orders as unsigned does, with the top bits exchanged.
            a, b = (*a[:-1], b[-1]), (*b[:-1], a[-1])
        asked = [relation.op for relation in self.relations if relation.op != "=="]
        ops = list(dict.fromkeys([*asked, "<", ">"]))
        first = out.pick("chain", ops) if len({r.op for r in self.relations}) > 1 else ops[0]
        a, b = (a, b) if first == "<" else (b, a)
        less, within = _less(out, a, b)
        found = {first: less}
        if any(relation.op != first for relation in self.relations):
            if out.pick("equal", ("chain", "xor")) == "xor":
                within = list(out.wire("same", [not_(xor(x, y)) for x, y in zip(a, b, strict=True)]))
            out.comment("If no bit of one word exceeds the other's, it is less or they are equal")
            covered = out.bit("covered", grouped("&", within, (out.pick("equal tree", (4, 2, 3)),)))
            found |= {
                "==": and_(covered, not_(less)),
                "<>".replace(first, ""): and_(not_(covered), not_(less)),
            }
        results = []
        for op, signed, inverted in self.relations:
            result = found[op]
            if signed and len(signs) > 1:
                result = xor(result, xor(a[-1], b[-1]))
            results.append(xor(result, inverted))
        return tuple(results)


def _less(out: Writer, a: Bits, b: Bits) -> tuple[Formula, list[Formula]]:
    """a < b, and terms that all hold when no bit of `a` exceeds that of `b`."""
    cell = out.pick("cell", ("nand", "plain", "nor")) if min(a + b) > ONE else "plain"
    step = out.pick("step", ("pairs", "single", "odd pairs"), "single" if min(a + b) <= ONE else None)
    pairs = list(zip(a, b, strict=True))
    if cell == "plain":
        below, above = [and_(not_(x), y) for x, y in pairs], [and_(x, not_(y)) for x, y in pairs]
    else:
        # One gate for each bit serves where both operands would need an inverter.
        both = out.wire(cell, [not_(and_(x, y)) if cell == "nand" else or_(x, y) for x, y in pairs])
        below = [and_(y if cell == "nand" else not_(x), n) for (x, y), n in zip(pairs, both, strict=True)]
        above = [and_(x if cell == "nand" else not_(y), n) for (x, y), n in zip(pairs, both, strict=True)]
    below_nets, within = out.wire("below", below), out.wire("within", [not_(bit) for bit in above])
    if step == "single":
        return _combine(out, list(map(Span, below_nets, within))), list(within)
    out.comment("Two bits at a step. After Ling, each bit's `within` is applied one step late")
    pad = (len(a) + (step == "odd pairs")) % 2
    lows, lates = [*[ZERO] * pad, *below_nets], [*[ONE] * (pad + 1), *within]
    less = out.wire(
        "pair_below",
        [or_(*lows[at : at + 2]) if lows[at + 1 :] else lows[at] for at in range(0, len(lows), 2)],
    )
    passes = out.wire("pair_within", [and_(*lates[at : at + 2]) for at in range(0, len(lows), 2)])
    last = lates[2 * len(less) :]
    return out.bit("less", grouped("&", [_combine(out, list(map(Span, less, passes))), *last])), [
        *passes,
        *last,
    ]


def _combine(out: Writer, spans: list[Span]) -> Formula:
    """Runs of spans ripple, and a tree joins the runs."""
    size = out.pick("ripple", (0, 1, 2, 3, 4)) or len(spans)
    while len(spans) > 1:
        joined = []
        for start in range(0, len(spans), size):
            less, passes = spans[start]
            for span in spans[start + 1 : start + size]:
                less = out.bit("less", or_(span.less, and_(span.passes, less)))
                passes = Gate("&", (span.passes, passes))
            joined.append(Span(less, out.bit("passes", passes) if start else ONE))
        spans, size = joined, out.pick("join", (2, 3, 99)) if len(joined) > 2 else 2
    return spans[0].less
