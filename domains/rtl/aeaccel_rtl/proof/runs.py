"""Running a miter on many sequences of inputs at once."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from aeaccel_rtl.netlist import Bits
from aeaccel_rtl.proof.cone import Cone, number, pick
from aeaccel_rtl.proof.miter import Miter
from aeaccel_rtl.proof.parts import Register
from aeaccel_rtl.proof.verdict import Trace

LANES = 1024


class Run:
    """Each value is an integer with one bit for each lane."""

    def __init__(self, miter: Miter, lanes: int) -> None:
        self._miter, self._lanes = miter, lanes
        ports = (literal for words in miter.applied for bits in words.values() for literal in bits)
        roots = [miter.bad, *(following for _, following in miter.latches), *miter.current.values(), *ports]
        self.cone = Cone(miter.aig, roots)
        self._state: dict[int, int] = {}
        self._applied: list[Mapping[str, Sequence[int]]] = []
        self._held: list[Bits] = []

    def step(self, inputs: Mapping[int, int]) -> int:
        """The lanes in which the designs differ."""
        miter = self._miter
        values = self.cone.simulate({**inputs, **self._state}, self._lanes)
        for words in miter.applied[-1:] if self._applied else miter.applied:
            self._applied.append({name: pick(values, bits) for name, bits in words.items()})
        self._held.append(pick(values, miter.current.values()))
        self._state = {latch: values[following] for latch, following in miter.latches}
        return values[miter.bad]

    def steps(self, lane: int) -> Trace:
        """What the ports have had so far, with the reset."""
        return tuple({name: number(bits, lane) for name, bits in words.items()} for words in self._applied)

    def states(self) -> tuple[dict[Register, int], int]:
        """Each register's values in a sample of the states so far, and the size of that sample."""
        steps = self._held[:: max(1, len(self._held) // 8)]
        columns = zip(self._miter.current, zip(*steps, strict=True), strict=True)
        seen = {bit: sum(x << at * self._lanes for at, x in enumerate(values)) for bit, values in columns}
        return seen, len(steps) * self._lanes


def stimulus(miter: Miter, saved: Sequence[Trace]) -> Iterator[dict[int, int]]:
    """The saved runs, from the end of their reset, in the low lanes; and random ones in LANES more.

    In each lane a port is either uniform, or mostly all zeros or all ones. So some lanes leave a reset
    alone and keep an enable on, without knowing which port is which.
    """
    rng = random.Random(0)

    def noise() -> int:
        return rng.getrandbits(LANES)

    habits = {name: (noise(), noise()) for name in miter.free}
    for at in count():
        frame = {literal: noise() << len(saved) for literal in miter.inputs}
        for name, bits in miter.free.items():
            uniform, level = habits[name]
            rows = [trace[min(at, len(trace) - 1)].get(name, 0) for trace in saved]
            for place, literal in enumerate(bits):
                rare = noise() & noise() & noise() & noise()
                value = noise() & uniform | (rare ^ level) & ~uniform
                frame[literal] = value << len(saved) | number(row >> place for row in rows)
        yield frame
