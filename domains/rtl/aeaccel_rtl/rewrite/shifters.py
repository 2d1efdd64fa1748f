"""Barrel shifters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell, extend
from aeaccel_rtl.rewrite.formula import Vector, any_
from aeaccel_rtl.rewrite.selector import Selector
from aeaccel_rtl.rewrite.shape import Frame, Picks, Placed, place
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.survey import SHIFTS, Survey
from aeaccel_rtl.rewrite.writer import Writer

MAX_WIDTH = 256


def read_shift(cell: Cell, width: int) -> tuple[Bits, int] | None:
    """The bits that can reach the low `width` of the result, and what moves in behind them."""
    if cell.type not in SHIFTS - {"$shiftx"} or max(len(cell.inputs["A"]), width) > MAX_WIDTH:
        return None
    if cell.type == "$shift" and cell.number("B_SIGNED") and cell.inputs["B"][-1] != ZERO:
        return None
    data = extend(cell.inputs["A"], max(len(cell.inputs["A"]), len(cell.y)), cell.signed)
    if cell.type.endswith("shl"):
        return data[:width], ZERO
    fill = data[-1] if cell.type == "$sshr" and cell.signed else ZERO
    while len(data) > width and data[-1] == fill:
        data = data[:-1]
    return data, fill


def shift_right(out: Writer, data: Bits, amount: Bits, fill: int) -> Bits:
    """The multiplexer of every distance. Its levels' equal gates are written once, which leaves a barrel."""
    stages = (len(data) - 1).bit_length()
    controls = (*amount[:stages], out.bit("too_far", any_(amount[stages:])))
    free = [at for at, net in enumerate(controls) if net > ONE]
    arms = []
    for value in range(1 << len(free)):
        bits = dict(enumerate(controls)) | {at: value >> index & 1 for index, at in enumerate(free)}
        distance = len(data) if bits[len(controls) - 1] else sum(bit << at for at, bit in bits.items())
        arms.append((1 << value, (*data[distance:], *[fill] * min(distance, len(data)))))
    return Selector(out, tuple(controls[at] for at in free)).choose("shift", arms, (1, 2, 3))


@dataclass(frozen=True)
class Shifter:
    data: Bits
    amount: Bits
    fill: int
    left: bool
    places: Bits
    kind = "shift"
    about = "a barrel shifter"

    def starts(self, objective: Objective) -> Sequence[Picks]:
        return [{}, {"shift order": "high first"}, {"shift level 0": 2}, {"shift form 0": "or-and"}]

    def write(self, out: Writer) -> Vector:
        way = -1 if self.left else 1
        bits = shift_right(out, self.data[::way], self.amount, self.fill)[::way]
        return tuple(bits[at] for at in self.places)


def shifter_sites(survey: Survey) -> Iterator[Placed]:
    for cell in survey.while_able(survey.cells):
        live = survey.live(cell.y)
        found = read_shift(cell, cell.y.index(live[-1]) + 1)
        if found and max(found[0]) > ONE and len(live) > 1:
            frame = Frame([found[0] + found[1:], cell.inputs["B"]])
            data, amount, (fill,) = map(frame.bits, (found[0], cell.inputs["B"], found[1:]))
            shape = Shifter(data, amount, fill, cell.type.endswith("shl"), tuple(map(cell.y.index, live)))
            yield from place(survey, shape, frame, [live], 0.12)
