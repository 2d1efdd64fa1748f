"""Priority: the value of the first select that holds, as in an if-else chain or a count of leading zeros."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell
from aeaccel_rtl.rewrite.cones import cone, outputs_among, simulate
from aeaccel_rtl.rewrite.formula import Formula, Vector, and_, grouped, mux, not_, or_
from aeaccel_rtl.rewrite.shape import Frame, Picks, Placed, place
from aeaccel_rtl.rewrite.site import Objective
from aeaccel_rtl.rewrite.survey import Survey
from aeaccel_rtl.rewrite.writer import Writer

MIN_ARMS, MAX_ARMS = 6, 128
_SAMPLES = 64
Choice = tuple[Formula, Vector]


@dataclass(frozen=True)
class Priority:
    arms: tuple[Choice, ...]
    """The first wins, and the last always holds."""
    kind = "priority"
    about = "a priority selection, as a tree"

    def starts(self, objective: Objective) -> Sequence[Picks]:
        trees: list[Picks] = [{}, {"align": "last"}, {"group 0": 4}]
        flat: list[Picks] = [{"group 0": MAX_ARMS + 1}]
        distinct = len({bit for _, value in self.arms for bit in value}) > 2
        wide = distinct or len(self.arms[0][1]) > len(self.arms) // 2
        return flat + trees if wide and objective in ("area", "power") else trees + flat

    def write(self, out: Writer) -> Vector:
        arms, level = list(self.arms), 0
        from_last = out.pick("align", ("first", "last")) == "last"
        # A code folds best when groups line up with its binary digits, which the default may spoil.
        default = arms.pop() if from_last else None
        while len(arms) > 1:
            size = out.pick(f"group {level}", (2, 4, 3, 8, MAX_ARMS + 1))
            starts = range(-(-len(arms) % size) if from_last else 0, len(arms), size)
            arms = [_join(out, arms[max(start, 0) : start + size], level) for start in starts]
            level += 1
        return _join(out, [*arms, default], level)[1] if default else arms[0][1]


def _join(out: Writer, arms: list[Choice], level: int) -> Choice:
    """Whether any holds, and the first one's value if so."""
    if len(arms) == 1:
        return arms[0]
    earlier: list[Formula] = [ZERO]
    for select, _ in arms:
        earlier.append(out.bit("any", or_(earlier[-1], select)))
    columns = list(zip(*(value for _, value in arms), strict=True))
    if len(arms) == 2:
        dual = out.pick(f"form {level}", ("and-or", "or-and"), ("and-or", "or-and")[level % 2]) == "or-and"
        value = [mux(arms[0][0], x, y, dual=dual) for x, y in columns]
    else:
        selects = [*(select for select, _ in arms[:-1]), ONE]
        firsts = out.wire("first", [and_(s, not_(e)) for s, e in zip(selects, earlier, strict=False)])
        value = [c[0] if len(set(c)) == 1 else grouped("|", map(and_, firsts, c), (2, 4)) for c in columns]
    return earlier[-1], out.wire("value", value)


def priority_sites(survey: Survey) -> Iterator[Placed]:
    inside: set[Cell] = set()
    for cell in survey.while_able(survey.cells):
        if cell.type == "$mux" and cell not in inside:
            yield from _chain(survey, cell, inside)
    for word in survey.while_able(dict.fromkeys(survey.netlist.wires.values())):
        if MIN_ARMS <= len(set(survey.live(word))) == len(word) <= MAX_ARMS:
            nodes = cone(survey, set(word))[0]
            for order in (word, word[::-1]) if len(nodes) > len(word) else ():
                yield from _encoder(survey, order, nodes)


def _chain(survey: Survey, root: Cell, inside: set[Cell]) -> list[Placed]:
    """Multiplexers that each feed only the next."""
    live = survey.live(root.y)
    places = [root.y.index(net) for net in live]

    def next_in(bits: Bits) -> Cell | None:
        cell = survey.netlist.logic_driving(bits[0])
        alone = all(len(survey.fanout[net]) == 1 and net not in survey.kept for net in survey.live(bits))
        return cell if cell and cell.type == "$mux" and cell.y == bits and alone else None

    steps: list[tuple[int, bool, Bits]] = []
    cell: Cell | None = root
    rest: Bits = ()
    while cell and len(steps) < MAX_ARMS and cell not in inside:
        inside.add(cell)
        low = not next_in(cell.inputs["A"]) and bool(next_in(cell.inputs["B"]))
        taken, rest = (cell.inputs[port] for port in ("AB" if low else "BA"))
        steps.append((cell.inputs["S"][0], low, tuple(taken[at] for at in places)))
        cell = next_in(rest)
    steps.append((ONE, False, tuple(rest[at] for at in places)))
    if len(steps) <= MIN_ARMS:
        return []
    frame = Frame([*survey.words(select for select, _, _ in steps), *(value for _, _, value in steps)])
    selects = frame.bits(select for select, _, _ in steps)
    arms = ((not_(s) if low else s, frame.bits(v)) for s, (_, low, v) in zip(selects, steps, strict=True))
    return place(survey, Priority(tuple(arms)), frame, [live], 0.14)


@cache
def _stimulus(width: int) -> list[int]:
    """By bit: `_SAMPLES` vectors for each place of the first 1, and for none. Later bits are anything."""
    rng, block = random.Random(width), (1 << _SAMPLES) - 1

    def noise() -> int:
        even, rare = (
            rng.getrandbits(_SAMPLES // 2),
            rng.getrandbits(14) & rng.getrandbits(14) & rng.getrandbits(14),
        )
        return even << 32 | rare << 16 | rare ^ 0xFFFF

    return [block << _SAMPLES * at | sum(noise() << _SAMPLES * i for i in range(at)) for at in range(width)]


def _encoder(survey: Survey, word: Bits, nodes: list[int]) -> list[Placed]:
    """The nets that simulation shows to depend only on where a word's first 1 is."""
    count, block = len(word) + 1, (1 << _SAMPLES) - 1
    lows = sum(1 << _SAMPLES * at for at in range(count))
    seen = simulate(survey, dict(zip(word, _stimulus(len(word)), strict=True)), nodes, _SAMPLES * count)
    steady = {
        net for net, value in seen.items() if value == (value & lows) * block and 0 != value != lows * block
    }
    outputs = outputs_among(survey, nodes, steady)
    nets = [net for bits in outputs for net in bits]
    values = [tuple(seen[net] >> _SAMPLES * at & 1 for net in nets) for at in range(count)]
    if len(set(values)) < MIN_ARMS:
        return []
    frame = Frame(survey.words(word))
    return place(
        survey, Priority(tuple(zip((*frame.bits(word), ONE), values, strict=True))), frame, outputs, 0.18
    )
