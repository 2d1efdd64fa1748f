"""`/` and `%` of one pair of words, from one restoring array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell, extend, trimmed
from aeaccel_rtl.rewrite.formula import Formula, Vector, and_, invert, mux, not_, or_, xor
from aeaccel_rtl.rewrite.ripple import add, negate
from aeaccel_rtl.rewrite.shape import Frame, Picks, Placed, place
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.survey import Survey
from aeaccel_rtl.rewrite.writer import Writer

MAX_WIDTH = 32


@dataclass(frozen=True)
class Divider:
    """By zero, it gives what Yosys builds: a quotient of all ones, with the dividend left over."""

    a: Bits
    b: Bits
    signed: bool
    wanted: tuple[tuple[bool, int], ...]
    """Whether each output is of the remainder, and its place."""
    kind = "divide"
    about = "a restoring divider whose rows are only as wide as the remainder can be"

    def starts(self, objective: Objective) -> Sequence[Picks]:
        return [{"row style": style} for style in ("select", "subtract", "kill")]

    def write(self, out: Writer) -> Vector:
        signs = (self.a[-1], self.b[-1]) if self.signed else (ZERO, ZERO)
        a, b = (negate(out, bits, sign) for bits, sign in zip((self.a, self.b), signs, strict=True))
        beyond: list[Formula] = [ZERO] * (len(a) + len(b) + 1)
        for at in reversed(range(1, len(b))):
            beyond[at] = out.bit("beyond", or_(b[at], beyond[at + 1]))
        quotient: Vector = ()
        rest: Vector = ()
        for count, bit in enumerate(reversed(a)):
            rest, done = self._row(out, (bit, *rest), b, beyond[count + 1], count)
            quotient = (done, *quotient)
        # A row drops the bit that only division by zero would keep.
        by_zero = out.bit("by_zero", not_(or_(b[0], beyond[1])))
        rest = (*rest, *(and_(by_zero, bit) for bit in a[len(rest) :]))
        quotient = tuple(
            or_(bit, by_zero) if len(a) - at > len(b) else bit for at, bit in enumerate(quotient)
        )
        width = max(len(a), *(at + 1 for _, at in self.wanted))
        results = [(*bits, *[top] * (width - len(a))) for bits, top in ((quotient, by_zero), (rest, ZERO))]
        negative = out.bit("negative", xor(*signs)), signs[0]
        asked = {left for left, _ in self.wanted}
        words = {left: negate(out, results[left], negative[left]) for left in sorted(asked)}
        return tuple(words[left][at] for left, at in self.wanted)

    def _row(self, out: Writer, rest: Vector, b: Bits, beyond: Formula, count: int) -> tuple[Bits, int]:
        """Takes the divisor away if it fits. `beyond` says that it has a 1 above this row's bits."""
        divisor = extend(b, len(rest), False)
        *less, borrow = add(out, "row", (*rest, ZERO), invert((*divisor, ZERO)), ONE, "subtract")
        fits = out.bit("fits", and_(not_(borrow), not_(beyond)))
        dual = out.pick(f"restore {count % 2}", ("and-or", "or-and")) == "or-and"
        pairs = list(zip(less, rest, strict=True))[: len(b)]
        return out.wire("rest", [mux(fits, x, y, dual=dual) for x, y in pairs]), fits


def divider_sites(survey: Survey) -> Iterator[Placed]:
    groups: dict[tuple[Bits, Bits, bool], list[Cell]] = {}
    for cell in survey.cells:
        if cell.type in ("$div", "$mod"):
            signed = cell.signed and any(bits[-1] != ZERO for bits in cell.inputs.values())
            a, b = (trimmed(cell.inputs[port], signed) for port in "AB")
            groups.setdefault((a, b, signed), []).append(cell)
    for (a, b, signed), cells in survey.while_able(groups.items()):
        if max(len(a), len(b)) <= MAX_WIDTH:
            frame, outputs = Frame((a, b)), [survey.live(cell.y) for cell in cells]
            wanted = tuple((c.type == "$mod", c.y.index(net)) for c in cells for net in survey.live(c.y))
            yield from place(
                survey, Divider(frame.bits(a), frame.bits(b), signed, wanted), frame, outputs, 0.3
            )
