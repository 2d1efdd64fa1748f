"""Running a miter on many sequences of inputs at once."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count

from aeaccel_rtl.proof.cone import Cone, number, pick
from aeaccel_rtl.proof.miter import Miter
from aeaccel_rtl.proof.verdict import Trace

LANES = 1024


class Run:
    """Each value is an integer with one bit for each lane."""

    def __init__(self, miter: Miter, lanes: int) -> None:
        self._miter, self._lanes = miter, lanes
        self._state: dict[int, int] = {}
        self._applied: list[Mapping[str, Sequence[int]]] = []

    @cached_property
    def cone(self) -> Cone:
        miter = self._miter
        ports = (literal for words in miter.applied for bits in words.values() for literal in bits)
        return Cone(miter.aig, [miter.bad, *(following for _, following in miter.latches), *ports])

    def step(self, inputs: Mapping[int, int]) -> int:
        """The lanes in which the designs differ."""
        miter = self._miter
        values = self.cone.simulate({**inputs, **self._state}, self._lanes)
        for words in miter.applied[-1:] if self._applied else miter.applied:
            self._applied.append({name: pick(values, bits) for name, bits in words.items()})
        self._state = {latch: values[following] for latch, following in miter.latches}
        return values[miter.bad]

    def steps(self, lane: int) -> Trace:
        """What the ports have had so far, with the reset."""
        return tuple({name: number(bits, lane) for name, bits in words.items()} for words in self._applied)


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


def play_frames(miter: Miter, frames: Iterable[Mapping[int, int]]) -> Trace:
    run = Run(miter, 1)
    for frame in frames:
        run.step(frame)
    return run.steps(0)
