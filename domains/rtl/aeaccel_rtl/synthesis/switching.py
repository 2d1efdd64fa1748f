"""How often each net switches, by simulating many random runs at once.

Gates have no delay here, so glitches are not counted. Every flip-flop is clocked once in every cycle.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import ONE, Netlist
from aeaccel_rtl.proof.resets import evident_resets_of
from aeaccel_rtl.synthesis.functions import Function
from aeaccel_rtl.synthesis.mapped import Instance, Mapped

_RUNS, _CLOCKED_RUNS = 4096, 256
_WARM_UP, _CYCLES = 16, 32
"""Cycles after the reset: those that fill pipelines, and those that count."""


@dataclass(frozen=True)
class Resets:
    levels: Mapping[tuple[str, int], int]
    """The level that asserts each reset, by its port and bit."""
    cycles: int


def find_resets(netlist: Netlist, intent: Intent) -> Resets:
    """The stated reset, and the evident ones."""
    levels = evident_resets_of(netlist) | intent.resets
    return Resets({(port, 0): level for port, level in levels.items()}, intent.reset_cycles)


def switching(mapped: Mapped, resets: Resets) -> list[float]:
    """Transitions per cycle, by net. An input's values depend only on its name, so designs share them."""
    runs, first, cycles = _RUNS, 1, 1
    if mapped.registers:
        runs, first, cycles = _CLOCKED_RUNS, resets.cycles + _WARM_UP, _CYCLES
    values, ones = [0] * mapped.size, (1 << runs) - 1
    values[ONE] = -1
    inputs = _inputs(mapped, resets, runs, first + cycles)
    registers = [_Register(register, values) for register in mapped.registers]
    gates = mapped.equations
    counts, before = [0] * len(values), values[:]
    for cycle in range(first + cycles):
        for net, stream in inputs.items():
            values[net] = stream >> cycle * runs & ones
        for register in registers:
            register.drive()
        for net, function, nets in gates:
            values[net] = function(values, nets)
        if cycle >= first:
            counts = [
                n + ((a ^ b) & ones).bit_count() for n, a, b in zip(counts, values, before, strict=True)
            ]
        before = values[:]
        for register in registers:
            register.clock()
    rates = [count / (runs * cycles) for count in counts[: mapped.size]]
    for net in mapped.clocks(latches=False):
        rates[net] = 2.0
    return rates


def _inputs(mapped: Mapped, resets: Resets, runs: int, cycles: int) -> dict[int, int]:
    """The values of each input net: `runs` bits for each cycle in turn."""
    streams, asserted = {}, (1 << runs * resets.cycles) - 1
    for port, bits in mapped.starts.items():
        for index, net in enumerate(bits):
            if (level := resets.levels.get((port, index))) is not None:
                streams[net] = asserted if level else ~asserted
            elif net > ONE:
                streams[net] = noise(f"{port} {index}", runs * cycles)
    return streams


def noise(seed: str, bits: int) -> int:
    return int.from_bytes(hashlib.shake_128(seed.encode()).digest(bits // 8))


class _Register:
    """Its bit and that bit's inverse are two more entries of `values`. It starts at 0."""

    def __init__(self, instance: Instance, values: list[int]) -> None:
        state = instance.cell.state
        assert state
        self._values, self._slot, self._latch, self._next = values, len(values), state.latch, 0
        values += (0, -1)
        nets = {**instance.nets, state.names[0]: self._slot, state.names[1]: self._slot + 1}

        def bind(function: Function) -> Callable[[], int]:
            operands: Sequence[int] = [nets[name] for name in function.names]
            return partial(function.compiled(), values, operands)

        self._roles = {role: bind(function) for role, function in state.functions.items()}
        outputs = instance.cell.outputs.items()
        self._outputs = [(nets[pin], bind(output.function)) for pin, output in outputs if pin in nets]

    def drive(self) -> None:
        self._values[self._slot : self._slot + 2] = self._next, ~self._next
        for net, function in self._outputs:
            self._values[net] = function()

    def clock(self) -> None:
        roles = self._roles
        value = roles["data"]()
        if self._latch:
            value = self._next ^ (roles["clock"]() & (value ^ self._next))
        if "preset" in roles:
            value |= roles["preset"]()
        self._next = value & ~roles["clear"]() if "clear" in roles else value
