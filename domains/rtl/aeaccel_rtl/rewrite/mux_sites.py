"""Finding selections, and the sites that rebuild them: as multiplexers, or with their operators shared."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from aeaccel_rtl.netlist import ONE, Bits, Cell, X
from aeaccel_rtl.rewrite.controls import Supports
from aeaccel_rtl.rewrite.formula import Gate, Vector, leaves, substitute
from aeaccel_rtl.rewrite.operators import SUM, Arm, read_arm
from aeaccel_rtl.rewrite.selection import MAX_CASES, Selection, select
from aeaccel_rtl.rewrite.selector import FLAT, Selector
from aeaccel_rtl.rewrite.shape import Frame, Picks, Placed, place
from aeaccel_rtl.rewrite.sharing import Shared
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.survey import GATES, MUXES, ORDERINGS, SHIFTS, Survey
from aeaccel_rtl.rewrite.writer import Writer
from aeaccel_rtl.sums import ARITHMETIC

MAX_SHARED_ARMS = 40
MAX_JOINED = 4
_OPERATORS = ARITHMETIC | ORDERINGS | SHIFTS - {"$shiftx"}


@dataclass(frozen=True)
class Multiplexer:
    controls: Bits
    arms: tuple[tuple[int, Vector], ...]
    kind = "select"
    about = "a multiplexer, as levels of AND-OR on decoded selects"

    def starts(self, objective: Objective) -> Sequence[Picks]:
        levels = [
            {f"chosen level {at}": size for at in range(len(self.controls))} for size in (FLAT, 3, 2, 1)
        ]
        distinct = len({bit for _, value in self.arms for bit in value})
        width = len(self.arms[0][1])
        # Decoding pays when many bits share it, and levels pay when the arms are one word, shifted.
        if 3 * distinct < width * len(self.arms) and len(self.arms) > 7:
            return [levels[3], {**levels[3], "chosen order": "high first"}, levels[2], levels[1]]
        return levels if len(self.arms) <= width else [*levels[1:3], levels[0], levels[3]]

    def write(self, out: Writer) -> Vector:
        return Selector(out, self.controls).choose("chosen", self.arms)


def selection_sites(survey: Survey, supports: Supports) -> Iterator[Placed]:
    inside: set[int] = set()
    by_controls: dict[frozenset[int], list[Bits]] = {}
    for word in survey.while_able(_roots(survey)):
        plain = None if inside.issuperset(word) else select(survey, supports, word)
        sites = _multiplexer(plain)
        cells = _operators(
            survey, plain.owned if plain else () if inside.issuperset(word) else survey.owned(word)
        )
        adds = any(cell.type == "$add" and len(survey.live(cell.y)) >= len(word) for cell in cells)
        if sum(cell.type in SHIFTS for cell in cells) > 1 and not adds:
            sites += _multiplexer(select(survey, supports, word, shifts=True))
        if plain:
            sites += _sharing(select(survey, supports, word, flags=True))
            inside |= plain.inside if sites else set()
            by_controls.setdefault(frozenset(plain.controls), []).extend([word] if cells else [])
        yield from sites
    for words in survey.while_able(by_controls.values()):
        # Words that need their operators under different controls can share them too.
        joined = tuple(net for word in words for net in word)
        if 1 < len(words) <= MAX_JOINED and len(set(joined)) == len(joined):
            yield from _sharing(select(survey, supports, joined), joined=True)


def _operators(survey: Survey, nodes: Iterable[int]) -> set[Cell]:
    cells = map(survey.netlist.logic_driving, nodes)
    return {cell for cell in cells if cell and cell.type in _OPERATORS}


def _sharing(selection: Selection | None, joined: bool = False) -> list[Placed]:
    """With the products shared too, and with them left as they are."""
    kinds = {cell.type for cell in _operators(selection.survey, selection.owned)} if selection else ()
    ways = (True, False)[: bool(kinds) + ("$mul" in kinds)]
    return [site for products in ways if selection for site in _shared(selection, products, joined)]


def _roots(survey: Survey) -> Iterator[Bits]:
    """Words that steering logic drives, those that ports and registers read, and then the largest."""
    words = [*survey.ends, *survey.netlist.wires.values()]
    for cell in survey.cells:
        words += [cell.y] if cell.type in MUXES | GATES | {"$shiftx"} else cell.inputs.values()
    found: dict[frozenset[int], Bits] = {}
    for word in words:
        drivers = ((net, survey.netlist.logic_driving(net)) for net in dict.fromkeys(survey.live(word)))
        bits = tuple(net for net, cell in drivers if cell and cell.type in MUXES | GATES | {"$shiftx"})
        if len(bits) > 2 or any(survey.netlist.drivers[net][0].type not in GATES for net in bits):
            found.setdefault(frozenset(bits), bits)

    def rank(bits: Bits) -> tuple[int, ...]:
        level = max(survey.level[net] for net in bits)
        return (0, -level, -len(bits)) if survey.kept.issuperset(bits) else (1, -survey.gates(bits), -level)

    yield from sorted(found.values(), key=rank)


def _arms(selection: Selection, products: bool | None) -> dict[Arm, int]:
    """Each distinct arm's mask, or nothing if there are too many. With `products` None, none has a job."""
    arms: dict[Arm, int] = {}
    cases = selection.cases()
    for case in islice(cases, MAX_CASES):
        arm = (
            Arm(case.vector(selection.outputs[0]))
            if products is None
            else read_arm(selection, case, products)
        )
        selection.survey.effort -= 15 * len(arm.value) + 400 * (products is not None)
        if set(arm.value) != {X}:
            arms[arm] = arms.get(arm, 0) | case.mask
    return {} if next(cases, None) else arms


def _framed(selection: Selection, arms: dict[Arm, int]) -> tuple[Frame, tuple[Arm, ...]]:
    read = (net for arm in arms for vector in arm.vectors() for net in leaves(vector) if net < SUM)
    frame = Frame(selection.survey.words((*selection.controls, *read)))

    def local(value: Vector) -> Vector:
        return tuple(substitute(bit, lambda net: frame.local.get(net, net)) for bit in value)

    return frame, tuple(arm.mapped(local) for arm in arms)


def _multiplexer(selection: Selection | None) -> list[Placed]:
    arms = _arms(selection, None) if selection else {}
    if not selection or len(arms) < 3:
        return []
    frame, local = _framed(selection, arms)
    shape = Multiplexer(
        frame.bits(selection.controls), tuple(zip(arms.values(), (a.value for a in local), strict=True))
    )
    bits = {bit for arm in arms for bit in arm.value}
    gates = sum(1 for _ in leaves(bit for bit in bits if isinstance(bit, Gate)))
    table = all(isinstance(bit, int) and bit <= ONE for bit in bits)
    sites = place(selection.survey, shape, frame, selection.outputs, 0.03 if table else 0.15)
    # Independent one-hot selects make an arm of every subset.
    return [site for site in sites if gates <= 2 * site.size]


def _shared(selection: Selection, products: bool, joined: bool) -> list[Placed]:
    arms = _arms(selection, products)
    jobs, shifts = ({getattr(arm, part) for arm in arms} - {None} for part in ("job", "shift"))
    if not 1 < len(arms) <= MAX_SHARED_ARMS:
        return []
    width = len(selection.outputs[0])
    operands = {
        net for job in jobs for term, _ in job.terms if len(term) == 1 for net in leaves(term[0].bits)
    }
    plain = (set(leaves(arm.value[:width])) for arm in arms if not arm.job and not arm.shift)
    foldable = any(len(nets & operands) * 2 > max(len(nets), 2) for nets in plain)
    if max(len(jobs), len(shifts)) < 2 and (joined or not foldable):
        return []
    read = {net for arm in arms for net in leaves(arm.value)}
    if joined and _operators(selection.survey, read & selection.owned):
        return []  # Some arm needs two at once, so the words are better apart.
    frame, local = _framed(selection, arms)
    shape = Shared(frame.bits(selection.controls), tuple(arms.values()), local, width)
    return place(selection.survey, shape, frame, selection.outputs, 0.3 if products and not joined else 0.16)
