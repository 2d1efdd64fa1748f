"""Building multiplexers: levels of one-hot AND-OR, each on some of the control bits.

A level of one bit is a row of plain multiplexers, and one level of all the bits is a flat AND-OR.
"""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence
from itertools import product

from aeaccel_rtl.netlist import ONE, ZERO, Bits, X
from aeaccel_rtl.rewrite.controls import Cube, cofactor, cover, spelt, union
from aeaccel_rtl.rewrite.formula import Formula, Vector, and_, grouped, not_, or_
from aeaccel_rtl.rewrite.writer import Writer

Arm = tuple[int, Vector]
"""A mask and the value under it. Nothing is asked of an `X` bit, or where no arm's mask holds."""
FLAT = 0
ORDERS = ("low first", "high first", "shuffle 1", "shuffle 2", "shuffle 3")
_TREES = {"2-4": (2, 4), "2": (2,), "2-3": (2, 3), "2-2-4": (2, 2, 4), "3": (3,), "chain": (99,)}
_MAX_RUNS = 6


def split(controls: Sequence[int], order: str, sizes: Iterable[int]) -> list[list[int]]:
    """Groups of these sizes while the controls last. `FLAT` takes all that are left."""
    left, groups = list(controls[:: -1 if order == "high first" else 1]), []
    if order.startswith("shuffle"):
        random.Random(order).shuffle(left)
    for size in sizes:
        groups.append(left[: size or None])
        if not (left := left[len(groups[-1]) :]):
            break
    return groups


class Selector:
    def __init__(self, out: Writer, controls: Bits) -> None:
        self._out, self._controls, self._count = out, controls, len(controls)
        self.full = (1 << (1 << self._count)) - 1

    def when(self, stem: str, on: int, off: int) -> Formula:
        """A signal that is 1 under one mask and 0 under the other."""
        ones, zeros = (cover(a, self.full & ~b, self._count) for a, b in ((on, off), (off, on)))
        flip = sum(map(len, zeros)) < sum(map(len, ones))
        either = grouped("|", map(self.cube, zeros if flip else ones))
        return self._out.bit(stem, not_(either) if flip else either)

    def cube(self, cube: Cube) -> Formula:
        return grouped("&", (self._controls[at] if value else not_(self._controls[at]) for at, value in cube))

    def choose(self, stem: str, arms: Iterable[Arm], sizes: Sequence[int] = (FLAT, 1, 2, 3)) -> Bits:
        """`sizes` are the options for how many control bits a level takes."""
        masks, values = zip(*arms, strict=True)
        columns = list(zip(*values, strict=True))
        runs: dict[tuple[int, ...], list[int]] = {}
        for at, column in enumerate(columns):
            first = {bit: arm for arm, bit in reversed(list(enumerate(column)))}
            runs.setdefault(tuple(X if bit == X else first[bit] for bit in column), []).append(at)
        # Columns whose arms coincide in the same way share their decoding.
        result: dict[int, int] = {}
        for places in runs.values() if len(runs) <= _MAX_RUNS and len(masks) < 16 else [range(len(columns))]:
            table: dict[Vector, int] = {}
            for mask, value in zip(masks, values, strict=True):
                if any(value[at] != X for at in places):
                    part = tuple(ZERO if value[at] == X else value[at] for at in places)
                    table[part] = table.get(part, 0) | mask
            table = table or {(ZERO,) * len(places): self.full}
            bits = self._tree(stem, table, self._levels(stem, table, sizes) if len(table) > 1 else [], {})
            result.update(zip(places, bits, strict=True))
        return tuple(result[at] for at in range(len(columns)))

    def _levels(self, stem: str, table: dict[Vector, int], sizes: Sequence[int]) -> list[list[int]]:
        """The controls of each level, from the data to the result."""

        def matters(at: int) -> bool:
            return any(
                cofactor(m, self._count, at, 0) != cofactor(m, self._count, at, 1) for m in table.values()
            )

        used = [at for at in range(self._count) if matters(at)]
        if len(table) == 2 or len(used) == 1:
            return [used]
        picked = (self._out.pick(f"{stem} level {level}", sizes) for level in range(len(used)))
        return split(used, self._out.pick(f"{stem} order", ORDERS), picked)

    def _tree(
        self, stem: str, table: dict[Vector, int], levels: list[list[int]], done: dict[object, Bits]
    ) -> Bits:
        if len(table) == 1:
            return self._out.wire("arm", next(iter(table)))
        if (key := (len(levels), *table.items())) in done:
            return done[key]
        arms: dict[Bits, int] = {}
        if len(levels) == 1:
            arms = {self._out.wire("arm", value): mask for value, mask in table.items()}
        for values in product((0, 1), repeat=len(levels[-1])) if len(levels) > 1 else ():
            cube, part = tuple(zip(levels[-1], values[::-1], strict=True)), table
            for at, value in cube:
                part = {v: m for v, mask in part.items() if (m := cofactor(mask, self._count, at, value))}
            if part:
                bits = self._tree(stem, part, levels[:-1], done)
                arms[bits] = arms.get(bits, 0) | spelt(cube, self._count)
        done[key] = self._one_hot(stem, levels, arms)
        return done[key]

    def _one_hot(self, stem: str, levels: list[list[int]], arms: dict[Bits, int]) -> Bits:
        if len(arms) == 1:
            return next(iter(arms))
        # A level of one bit is cheapest if it inverts, so the next takes its data in the dual form.
        forms = ("and-or", "or-and")
        usual = forms[sum(len(level) == 1 for level in levels[:-1]) % 2]
        wide = len(arms) * len(next(iter(arms))) > 8 or len(levels) > 1 or len(self._controls) > 4
        dual = wide and self._out.pick(f"{stem} form {len(levels) - 1}", forms, usual) == "or-and"
        tree = _TREES[self._out.pick(f"{stem} tree", list(_TREES))] if len(arms) > 3 else (2,)
        care, idle = union(arms.values()), ONE if dual else ZERO
        active = sorted((mask & -mask, mask, bits) for bits, mask in arms.items() if set(bits) != {idle})
        # An arm that is all ones, or all zeros in the dual, overrides the others where it holds.
        rest = care & ~union(mask for _, mask, bits in active if set(bits) == {idle ^ 1})
        selects = [self.when(f"{stem}_select", m, (rest if m & rest else care) & ~m) for _, m, _ in active]
        if len(arms) == len(active) == 2 and rest == care:
            selects[0] = not_(selects[1])
        value = []
        for at, column in enumerate(zip(*arms, strict=True)):
            pairs = ((select, bits[at]) for select, (_, _, bits) in zip(selects, active, strict=True))
            terms = (or_(not_(select), bit) if dual else and_(select, bit) for select, bit in pairs)
            value.append(column[0] if len(set(column)) == 1 else grouped("&" if dual else "|", terms, tree))
        return self._out.wire(stem, value)
