"""The compressor tree: column by column, full adders take the bits that settle first.

This is the three-dimensional method of Oklobdzija, Villeger and Liu, over all the terms at once.
"""

from __future__ import annotations

import random
from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from aeaccel_rtl.rewrite.arithmetic.gates import FALSE, TRUE, Gate, Gates
from aeaccel_rtl.rewrite.arithmetic.genome import Genome
from aeaccel_rtl.rewrite.arithmetic.heap import Heap

ODD = ("half_first", "half_last", "full")
"""Full adders cannot bring an odd column down to two bits. It takes a half adder, or ends in one bit."""


_Entry = tuple[float, int]
"""When a bit settles, and its literal."""
_CHOICES = 7
"""How many of a column's earliest bits a cell chooses among."""


@dataclass(frozen=True)
class Addends:
    a: list[int]
    b: list[int]
    carry: int
    start: int
    """The column that `carry` enters. Below it, `b` is zero."""
    upper: int
    """From this column up, `b` repeats one signal or is zero."""


class Tree:
    def __init__(self, gates: Gates, genome: Genome, name: str = "col") -> None:
        self._gates, self._genome, self._name = gates, genome, name

    def total(self, heap: Heap, width: int) -> tuple[int, ...]:
        """The finished sum."""
        columns, constant = heap.columns(width)
        bits, carries = [], list[int]()
        for place, column in enumerate(columns):
            ones = [TRUE] * (constant >> place & 1)
            left, carries = self._reduce(place, [*column, *carries, *ones], 1, last=place + 1 == width)
            bits.append(left[0] if left else FALSE)
        return tuple(bits)

    def addends(self, heap: Heap, width: int) -> Addends:
        columns, constant = heap.columns(width)
        thin = max((place + 1 for place, column in enumerate(columns) if len(column) > 1), default=0)
        pairs: list[list[int]] = []
        carry, start, carries, wait = FALSE, None, list[int](), self._genome.upper_later
        for place, column in enumerate(columns):
            bits, rest = [*column, *carries], constant >> place
            if place >= thin and place + 2 < width and self._genome.upper != "columns":
                # x - 1 is minus ~x, so a last carry and a constant of all ones make a sign.
                negative = rest == (1 << width - place) - 1
                room = negative + (start is None)
                if (negative or not rest) and len(carries) <= room and (wait := wait - 1) < 0:
                    if len(carries) > negative:
                        carries.sort(key=self._gates.time)
                        carry = carries.pop()
                    sign = (carries[0] ^ 1 if carries else TRUE) if negative else FALSE
                    pairs += [[(*above, FALSE)[0], sign] for above in columns[place:]]
                    break
            bits += [TRUE] * (rest & 1)
            keep = 1 if place < self._genome.ripple else 2
            if start is None and keep == 2 and len(bits) > 1:
                start, keep = place, 2 + len(bits) % 2
            left, carries = self._reduce(place, bits, keep, last=place + 1 == width)
            carry = left.pop() if len(left) == 3 else carry
            pairs.append([*left, FALSE, FALSE][:2])
        else:
            place = width
        a, b = ([pair[side] for pair in pairs] for side in (0, 1))
        return Addends(a, b, carry, place if start is None else start, place)

    def _reduce(self, place: int, bits: list[int], keep: int, last: bool) -> tuple[list[int], list[int]]:
        """The bits that are left, the earliest first, and the carries."""
        gates, genome = self._gates, self._genome.of_column(place)
        gates.section = f"{'Compressor tree' if self._name == 'col' else 'A factor'}, column {place}"
        shake = random.Random(genome.seed)

        def entry(bit: int) -> _Entry:
            return -9.0 if bit == TRUE else gates.time(bit) + (shake.gauss(0, 0.3) if genome.seed else 0), bit

        queue, carries = sorted(map(entry, bits)), list[int]()
        while len(queue) > keep:
            odd = (len(queue) - keep) % 2
            early = genome.odd == "half_first" or queue[0][1] == TRUE
            half = odd and (len(queue) == 2 or early or (genome.odd == "half_last" and len(queue) == 3))
            taken = self._choose(queue, 2 if half else 3, genome)
            for item in taken:
                queue.remove(item)
            total, carry = self._cell(genome, [bit for _, bit in taken], last)
            gates.wire(f"{self._name}{place}_{len(carries)}", total)
            insort(queue, entry(total))
            carries.append(carry)
        return [bit for _, bit in queue], [carry for carry in carries if carry != FALSE]

    def _choose(self, queue: list[_Entry], count: int, genome: Genome) -> list[_Entry]:
        """A cell's inputs, the fast one last. They are early, and of one polarity if that costs little."""
        if queue[0][1] == TRUE:
            return [queue[0], *self._choose(queue[1:], count - 1, genome)]
        earliest = queue[:count]
        if count == 3:
            earliest[2] = queue[max(2, sum(time <= queue[1][0] + genome.reach for time, _ in queue) - 1)]
        near = [entry for entry in queue[:_CHOICES] if entry[0] < earliest[-1][0] + genome.pairing]
        polarities = {bit: self._gates.inverted(bit) for _, bit in (*earliest, *near)}

        def cost(group: Sequence[_Entry]) -> float:
            late = sum(max(new[0] - old[0], 0) for new, old in zip(group, earliest, strict=True))
            return late + genome.pairing * _mismatch(tuple(polarities[bit] for _, bit in group))

        groups: list[Sequence[_Entry]] = [earliest]
        for group in combinations(near, count) if cost(earliest) else ():
            groups += [(*group[:at], *group[at + 1 :], group[at]) for at in reversed(range(count))]
        return list(min(groups, key=cost))

    def _cell(self, genome: Genome, bits: list[int], last: bool) -> tuple[int, int]:
        gates = self._gates
        if last:
            return gates.xor(gates.xor(*bits[:2]), (*bits, FALSE)[2]), FALSE
        kind = "ha"
        if TRUE in bits:
            bits.remove(TRUE)
            if len(bits) == 1:
                return bits[0] ^ 1, bits[0]
            kind = "ha_plus_one"
        times = [gates.time(bit) for bit in bits]
        full = len(bits) == 3
        ready = max(max(times[:2]) + genome.slow_pin, times[2]) if full else max(times)
        if full:
            kind, total_inverted, carry_inverted = self._form(genome.full_adder, bits)
        else:
            total_inverted = carry_inverted = gates.match(*bits) ^ 1
        total = gates.add(Gate(kind, tuple(bits)), ready + 1)
        carry = gates.add(Gate("carry", (total,)), ready + genome.carry_time * (1 if full else 0.7))
        gates.want(carry, carry_inverted)
        if total_inverted is not None:
            gates.want(total, total_inverted)
        return total, carry

    def _form(self, rule: str, bits: list[int]) -> tuple[str, int | None, int]:
        """A full adder's form, and the polarities of its sum and carry. It may swap the slow inputs."""
        gates = self._gates
        common = gates.match(*bits) if rule != "nand" else gates.match(*bits[:2])
        x, y, z = (gates.want(bit, common ^ 1) for bit in bits)
        if rule in ("and", "or"):
            return f"fa_{rule}", None, z ^ 1
        side = ("and", "or")[x if rule == "nand" and x == y else z]
        if rule == "majority":
            return f"fa_majority_{side}", None, z ^ 1
        if x == y and rule != "mux":
            return f"fa_{side}", None, z ^ 1
        if x == z:
            bits[:2] = bits[1::-1]
        return f"fa_mux_{('or', 'and')[z]}", z ^ 1, z


@cache
def _mismatch(polarities: tuple[int | None, ...]) -> float:
    """The chance of an inverter. A bit whose polarity is open suits any cell, so it is better kept."""
    return (
        0.6 * ({0, 1} <= set(polarities))
        + 0.4 * ({0, 1} <= set(polarities[:2]))
        + 0.1 * polarities.count(None)
    )
