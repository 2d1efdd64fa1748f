"""Power: charging the load on each net, energy inside cells, and leakage."""

from __future__ import annotations

from collections.abc import Sequence

from aeaccel_rtl.synthesis.conditions import MEGAHERTZ
from aeaccel_rtl.synthesis.mapped import Instance, Mapped
from aeaccel_rtl.synthesis.timing import Timing, ideal_pins


def power(mapped: Mapped, timing: Timing, rates: Sequence[float], voltage: float) -> float:
    """In milliwatts, from each net's transitions per cycle. Clock pins count; a clock tree does not."""
    loads, slews = _by_net(timing.loads), _by_net(timing.slews)
    switched = sum(rate * load for rate, load in zip(rates, loads, strict=True))
    for register in mapped.registers:
        for pin in sorted(ideal_pins(register)):
            switched += rates[register.nets[pin]] * sum(register.cell.inputs[pin].capacitance) / 2
    instances = (*mapped.gates, *mapped.registers)
    picojoules = switched * voltage**2 / 2 + sum(_inside(each, rates, loads, slews) for each in instances)
    return picojoules * MEGAHERTZ / 1000 + sum(instance.cell.leakage for instance in instances)


def _by_net(events: list[float]) -> list[float]:
    return [(rise + fall) / 2 for rise, fall in zip(events[::2], events[1::2], strict=True)]


def _inside(instance: Instance, rates: Sequence[float], loads: list[float], slews: list[float]) -> float:
    """Energy in one cycle. An output's transitions are put down to the inputs by how often each switches."""
    nets, total = instance.nets, 0.0
    for name, pin in instance.cell.inputs.items():
        if pin.energy:
            total += rates[nets[name]] * pin.energy.at(slews[nets[name]], 0)
    for name, output in instance.cell.outputs.items():
        if name in nets:
            energy = weight = 0.0
            for cause, table in output.energy.items():
                net = nets.get(cause, nets[name])
                energy += rates[net] * table.at(slews[net], loads[nets[name]])
                weight += rates[net]
            total += rates[nets[name]] * energy / weight if weight else 0
    return total
