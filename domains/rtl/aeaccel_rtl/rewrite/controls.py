"""Control logic as truth tables. Bit v of a mask says whether something holds when the controls spell v."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from aeaccel_rtl.aig import FALSE, Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.netlist import ONE, Bits
from aeaccel_rtl.rewrite.survey import COSTLY, ORDERINGS, Survey, linked
from aeaccel_rtl.sums import ARITHMETIC

MAX_CONTROLS = 13
MAX_SUPPORT = 10
Cube = tuple[tuple[int, int], ...]
"""Controls by index, each with the value that it must have."""
_ON_DATA = ARITHMETIC | ORDERINGS | {"$eq", "$ne"}


class Supports:
    """The few nets that each net is a function of. One that needs many, or two words, stands for itself."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self.of: dict[int, frozenset[int]] = {}
        data = {
            cell
            for cell in survey.cells
            if cell.type in COSTLY
            or (
                cell.type in _ON_DATA and all(len(set(survey.live(cell.inputs.get(p, ())))) > 1 for p in "AB")
            )
        }
        for node in sorted(survey.level, key=survey.level.__getitem__):
            found = frozenset[int]().union(*(self.of[need] for need in survey.fanin.get(node, ())))
            small = len(found) <= MAX_SUPPORT and survey.netlist.logic_driving(node) not in data
            self.of[node] = found if node < 0 or (small and node in survey.fanin) else frozenset({node})

    def controls(self, selects: Iterable[int]) -> Bits:
        """What the selects are decoded from. A select with a support all its own is a control itself."""
        found: list[int] = []
        for support, members in linked((self.of[select], select) for select in selects):
            decoded = len(members) > 1 and len(support) <= min(MAX_SUPPORT, 2 * len(members))
            found += sorted(support) if decoded or len(support) == 1 else members
        return tuple(net for word in self._survey.words(found) for net in word)


class Tables:
    """The mask of each net that the controls determine."""

    def __init__(self, survey: Survey, supports: Supports, controls: Bits) -> None:
        self._survey, self._supports, self._controls = survey, supports, frozenset(controls)
        self.full = (1 << (1 << len(controls))) - 1
        self._aig = Aig()
        self._blaster = Blaster(survey.netlist, self._aig, lambda net: FALSE, lambda: FALSE)
        self._blaster.literals |= {net: self._aig.input() for net in controls}
        self._values = [0, self.full]
        for mask in variables(len(controls)):
            self._values += (mask, mask ^ self.full)

    def get(self, net: int) -> int | None:
        if (
            net > ONE
            and net not in self._controls
            and not self._supports.of.get(net, {net}) <= self._controls
        ):
            return None
        (literal,) = self._blaster([net])
        for pair in self._aig.fanins[len(self._values) // 2 :]:
            self._survey.effort -= 10
            mask = self._values[pair[0]] & self._values[pair[1]] if pair else 0
            self._values += (mask, mask ^ self.full)
        return self._values[literal]


@cache
def variables(count: int) -> tuple[int, ...]:
    full = (1 << (1 << count)) - 1
    return tuple(full // ((1 << (1 << at)) + 1) << (1 << at) for at in range(count))


def cofactor(mask: int, count: int, index: int, value: int) -> int:
    """The mask with one control fixed, over the same controls."""
    high, step = variables(count)[index], 1 << index
    half = (mask & high) >> step if value else mask & ~high
    return half | half << step


def cover(on: int, allowed: int, count: int) -> list[Cube]:
    """Minato and Morreale's irredundant sum of products, for some function between two masks."""
    full = (1 << (1 << count)) - 1

    def solve(on: int, allowed: int, index: int) -> tuple[list[Cube], int]:
        if not on or allowed == full:
            return ([()], full) if on else ([], 0)
        (on0, on1), (may0, may1) = ([cofactor(m, count, index, v) for v in (0, 1)] for m in (on, allowed))
        low, got0 = solve(on0 & ~may1, may0, index - 1)
        high, got1 = solve(on1 & ~may0, may1, index - 1)
        both, got = solve(on0 & ~got0 | on1 & ~got1, may0 & may1, index - 1)
        cubes = [(*cube, (index, value)) for value, side in enumerate((low, high)) for cube in side]
        return cubes + both, got | got0 & ~variables(count)[index] | got1 & variables(count)[index]

    return solve(on, allowed, count - 1)[0]


def union(masks: Iterable[int]) -> int:
    found = 0
    for mask in masks:
        found |= mask
    return found


def spelt(cube: Cube, count: int) -> int:
    mask = (1 << (1 << count)) - 1
    for index, value in cube:
        mask &= variables(count)[index] if value else ~variables(count)[index]
    return mask
