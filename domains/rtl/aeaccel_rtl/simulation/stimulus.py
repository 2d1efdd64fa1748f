"""Seeded corner and random vectors, laid out in steps so that no clock edge races with its data."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

from aeaccel_rtl.admit import gates
from aeaccel_rtl.netlist import Bits, Netlist
from aeaccel_rtl.simulation.assumptions import Assumptions
from aeaccel_rtl.simulation.roles import Roles

_FEWEST_CYCLES, _MOST_CYCLES, _GATE_CYCLES = 128, 1024, 1_000_000
"""A larger design gets fewer cycles, so that its netlist simulates in seconds."""
_SPELL = 16
"""Cycles for which the one-bit inputs keep their bias. A reset may come between two spells."""
_REDRAWS = 100


@dataclass(frozen=True)
class Step:
    cycle: int
    inputs: int
    """All input ports side by side, the first in the lowest bits."""
    counts: bool
    """Whether the outputs are compared after it."""


def fields(ports: Mapping[str, Bits]) -> dict[str, range]:
    """Where each port lies when they are side by side."""
    ends = accumulate(map(len, ports.values()))
    return {name: range(end - len(bits), end) for (name, bits), end in zip(ports.items(), ends, strict=True)}


class Stimulus:
    def __init__(
        self, netlist: Netlist, roles: Roles, reset_cycles: int, assumptions: Assumptions | None
    ) -> None:
        self._rng, self._fields = random.Random(0), fields(netlist.inputs)
        nets = [net for bits in netlist.inputs.values() for net in bits]
        bit = {net: 1 << place for place, net in enumerate(nets)}
        self._clocks = [bit[net] for net in roles.clocks]
        self._controls = sum(bit[net] for net in roles.controls)
        self._resets = sum(bit[net] for net in roles.resets)
        self._released = sum(bit[net] for net, level in roles.resets.items() if not level)
        self._width, self._reset_cycles = len(nets), reset_cycles if roles.resets else 0
        size = 1 + self._width + gates(netlist)
        cycles = min(max(_GATE_CYCLES // size, _FEWEST_CYCLES), _MOST_CYCLES)
        self.steps = self._steps(self._vectors(cycles, assumptions))

    def values(self, inputs: int) -> dict[str, int]:
        return {name: inputs >> at.start & (1 << len(at)) - 1 for name, at in self._fields.items()}

    def text(self) -> str:
        """For `$readmemb`, with a spare top bit, since a design may have no inputs.

        Clocks stay x at first: to Icarus their going to 0 is an edge, which must find the data settled.
        """
        rows = [f"{step.inputs:0{self._width + 1}b}" for step in self.steps]
        clocks = f"{sum(self._clocks):0{self._width + 1}b}"
        for index, row in enumerate(rows[: 2 * bool(self._clocks)]):
            rows[index] = "".join(
                "x" if clock == "1" else bit for bit, clock in zip(row, clocks, strict=True)
            )
        return "\n".join([*rows, ""])

    def _vectors(self, count: int, assumptions: Assumptions | None) -> list[int]:
        """One for each cycle, with the clocks low. A cycle for which nothing legal turns up is left out."""
        rng, resets = self._rng, list[int]()
        while len(resets) < count + self._reset_cycles:
            asserted = self._reset_cycles * (not resets or rng.random() < 0.2)
            resets += [self._released ^ self._resets] * asserted + [self._released] * _SPELL
        biases = [{n: rng.choice([0.06, 0.5, 0.5, 0.94]) for n in self._fields} for _ in resets[::_SPELL]]
        free = ~(self._resets | sum(self._clocks))

        def draw(cycle: int, known: list[int]) -> int:
            return self._near(known, self._draw(biases[cycle // _SPELL])) & free | resets[cycle]

        if not assumptions:
            return [draw(cycle, []) for cycle in range(len(resets))]
        example = sum(value << self._fields[name].start for name, value in assumptions.example.items())
        found: dict[int, int] = {}
        for attempt in range(_REDRAWS):
            known = [*found.values(), example] if attempt else []
            stale = set(known) if attempt < _REDRAWS // 2 else set()  # Copies would crowd out the rest.
            drawn = {cycle: draw(cycle, known) for cycle in range(len(resets)) if cycle not in found}
            kept = assumptions.kept_by([self.values(vector) for vector in drawn.values()])
            found.update(p for p, keep in zip(drawn.items(), kept, strict=True) if keep and p[1] not in stale)
        return [found[cycle] for cycle in sorted(found)]

    def _draw(self, biases: Mapping[str, float]) -> int:
        rng, vector, last = self._rng, 0, 0
        cornered = rng.choice([0, 0, 0.3, 1])
        for name, at in self._fields.items():
            if len(at) == 1:
                value = int(rng.random() < biases[name])
            else:
                value = last = (
                    _corner(rng, len(at), last) if rng.random() < cornered else rng.getrandbits(len(at))
                )
            vector |= value % (1 << len(at)) << at.start
        return vector

    def _near(self, known: list[int], vector: int) -> int:
        """Take some ports from a legal vector, which helps where those are rare."""
        if known:
            other = self._rng.choice(known)
            mask = sum(
                (1 << at.stop) - (1 << at.start) for at in self._fields.values() if self._rng.random() < 0.5
            )
            vector = vector & ~mask | other & mask
        return vector

    def _steps(self, vectors: list[int]) -> list[Step]:
        """In a cycle the data changes, then the controls; then each clock rises, and then each falls."""
        steps, last = list[Step](), 0
        for cycle, vector in enumerate(vectors):
            counts = cycle >= self._reset_cycles
            if not cycle and (self._clocks or self._resets):  # An asynchronous reset needs its edge.
                steps += [Step(0, vector & ~self._resets | self._released, False), Step(0, vector, False)]
            if cycle and (vector ^ last) & self._controls:
                steps.append(Step(cycle, vector & ~self._controls | last & self._controls, False))
            steps.append(Step(cycle, last := vector, counts))
            # With several clocks, each skips some cycles, so that their rates differ.
            steady = len(self._clocks) == 1 or not counts or (vector ^ self._released) & self._resets
            clocks = [clock for clock in self._clocks if steady or self._rng.random() < 0.75]
            for _ in ("rise", "fall"):
                for clock in self._rng.sample(clocks, len(clocks)):
                    steps.append(Step(cycle, vector := vector ^ clock, counts))
        return steps


def _corner(rng: random.Random, width: int, last: int) -> int:
    """An extreme, a run of ones, a match for the last port, or extremes packed side by side."""
    top, bit, lane = 1 << width - 1, 1 << rng.randrange(width), rng.choice([4, 8, 16, 32])
    if width > lane and rng.random() < 0.3:
        lanes = [_corner(rng, lane, last) % (1 << lane) for _ in range(rng.choice([1, 4]))]
        return sum(rng.choice(lanes) << start for start in range(0, width, lane))
    return rng.choice(
        [0, 0, 1, -1, -1, top, top, top - 1, bit, bit - 1, -bit, rng.randrange(16), last, -last]
    )
