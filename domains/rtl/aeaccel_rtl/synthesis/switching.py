"""How often each net switches, by simulating many random runs at once.

Gates have no delay here, so glitches are not counted. Every flip-flop is clocked once in every cycle.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from aeaccel_rtl.netlist import ONE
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


def switching(mapped: Mapped, resets: Resets) -> list[float]:
    """Transitions per cycle, by net. An input's values depend only on its name, so designs share them."""
    runs, first, cycles = _RUNS, 1, 1
    if mapped.registers:
        runs, first, cycles = _CLOCKED_RUNS, resets.cycles + _WARM_UP, _CYCLES
    values, ones = [0] * mapped.size, (1 << runs) - 1
    values[ONE] = -1
    inputs = _inputs(mapped, resets, runs, first + cycles)
    registers = [_Register(register, values) for register in mapped.registers]
    gates = [
        (gate.nets[pin], output.function.compiled(), [gate.nets[name] for name in output.function.names])
        for gate in mapped.gates
        for pin, output in gate.cell.outputs.items()
    ]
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
    for net in _clocks(mapped):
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
                noise = hashlib.shake_128(f"{port} {index}".encode()).digest(runs * cycles // 8)
                streams[net] = int.from_bytes(noise)
    return streams


def _clocks(mapped: Mapped) -> set[int]:
    """The nets at flip-flops' clock pins, and those that buffers and inverters take them from."""
    nets = {
        register.nets[pin]
        for register in mapped.registers
        if (state := register.cell.state) and not state.latch
        for pin in state.functions["clock"].names
    }
    for gate in reversed(mapped.gates) if nets else ():
        if len(gate.nets) == 2 and any(gate.nets[pin] in nets for pin in gate.cell.outputs):
            nets.update(gate.nets.values())
    return {net for net in nets if net > ONE}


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
