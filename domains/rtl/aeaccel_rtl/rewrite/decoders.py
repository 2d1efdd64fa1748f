"""Decoders: nets that each hold, or fail, for one pattern of a few bits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aeaccel_rtl.netlist import Bits
from aeaccel_rtl.rewrite.controls import MAX_SUPPORT, Cube, Supports, Tables, spelt, variables
from aeaccel_rtl.rewrite.formula import Formula, Vector, grouped, not_, xor
from aeaccel_rtl.rewrite.selector import ORDERS, split
from aeaccel_rtl.rewrite.shape import Frame, Picks, Placed, place
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.survey import Survey
from aeaccel_rtl.rewrite.writer import Writer

MIN_LINES = 8


@dataclass(frozen=True)
class Decoder:
    controls: Bits
    lines: tuple[tuple[Cube, bool], ...]
    """Each output's pattern, and whether it is low there."""
    kind = "decoder"
    about = "a decoder, from predecoded groups of bits"

    def starts(self, objective: Objective) -> Sequence[Picks]:
        return [{}, {"order": "high first"}, {"groups of 1": 1, "groups of 2": 1}, {"groups of 0": 3}]

    def write(self, out: Writer) -> Vector:
        (order,) = split(range(len(self.controls)), out.pick("order", ORDERS), [0])
        lines = self._decode(out, [cube for cube, _ in self.lines], order, 0)
        return tuple(xor(line, low) for line, (_, low) in zip(lines, self.lines, strict=True))

    def _decode(self, out: Writer, cubes: list[Cube], group: list[int], depth: int) -> list[Formula]:
        """Each cube's part in these controls."""
        if len(group) == 1:
            values = (dict(cube).get(group[0]) for cube in cubes)
            net = self.controls[group[0]]
            return [1 if value is None else net if value else not_(net) for value in values]
        count = out.pick(f"groups of {depth}", (2, 3, 1) if len(group) <= 4 else (2, 3))
        count = len(group) if count == 1 else min(count, len(group))
        skew = out.pick(f"skew {depth}", (0, 1, -1)) if count == 2 and len(group) > 3 else 0
        ends = [0, *(len(group) * part // count + skew for part in range(1, count)), len(group)]
        parts = [self._decode(out, cubes, group[ends[at] : ends[at + 1]], depth + 1) for at in range(count)]
        lines = [grouped("&", terms, (4,)) for terms in zip(*parts, strict=True)]
        return list(out.wire("predecoded", lines)) if depth else lines


def decoder_sites(survey: Survey, supports: Supports) -> Iterator[Placed]:
    """Lines are gathered by their support, so they need not be one word, as write enables are not."""
    groups: dict[frozenset[int], list[int]] = {}
    for net, support in supports.of.items():
        if net > 0 and 3 <= len(support) <= MAX_SUPPORT:
            readers = (supports.of[reader] for reader in survey.fanout[net])
            if net in survey.kept or any(not other <= support for other in readers):
                groups.setdefault(support, []).append(net)
    for support, nets in survey.while_able(sorted(groups.items(), key=lambda item: -len(item[1]))):
        if len(nets) < MIN_LINES:
            continue
        frame = Frame(survey.words(sorted(support)))
        tables = Tables(survey, supports, tuple(frame.local))
        lines = {net: line for net in sorted(nets) if (line := _line(tables.get(net) or 0, len(support)))}
        if len(set(lines.values())) >= MIN_LINES:
            outputs = survey.words(lines)
            outputs = (
                outputs if len(outputs) <= 4 else [tuple(sorted(lines, key=lambda n: lines[n][0][::-1]))]
            )
            shape = Decoder(frame.bits(frame.local), tuple(lines[net] for word in outputs for net in word))
            yield from place(survey, shape, frame, outputs, 0.2)


def _line(mask: int, count: int) -> tuple[Cube, bool] | None:
    for low, on in (False, mask), (True, spelt((), count) & ~mask):
        cube = tuple((at, int(bool(on & v))) for at, v in enumerate(variables(count)) if on & v in (0, on))
        if on and len(cube) > 1 and spelt(cube, count) == on:
            return cube, low
    return None
