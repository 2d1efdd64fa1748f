"""Static timing by table look-up, of rising and falling edges apart.

ABC's own timer sees only the logic between registers. This one adds clock-to-output, set-up and the load on
each register. All clocks are one ideal clock, asynchronous resets are not timed, and a latch counts as a
register, with no borrowing of time.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from aeaccel_rtl.netlist import ONE
from aeaccel_rtl.synthesis.conditions import Conditions
from aeaccel_rtl.synthesis.mapped import Instance, Mapped

_NEVER = float("-inf")


@dataclass(frozen=True)
class Step:
    net: int
    cell: str
    """What drives the net. Nothing, at an input."""
    arrival: float


class Timing:
    """Lists are indexed by event: twice a net, plus 1 for its falling edge."""

    def __init__(self, mapped: Mapped, conditions: Conditions) -> None:
        self._mapped = mapped
        self.loads = _loads(mapped, conditions.load)
        self.slews = [0.0] * len(self.loads)
        self._arrivals = [_NEVER] * len(self.loads)
        self._causes: dict[int, tuple[str, int | None]] = {}
        self._drive_inputs(conditions)
        for register in mapped.registers:
            self._launch(register)
        for gate in mapped.gates:
            self._propagate(gate)
        self.delay, self._last, self.register = max(self._ends(), key=lambda end: end[0])
        """`register` is the one that ends the critical path, unless an output does."""

    def path(self) -> list[Step]:
        steps, event = [], self._last
        while event is not None:
            cell, cause = self._causes.get(event, ("", None))
            steps.append(Step(event // 2, cell, self._arrivals[event]))
            event = cause
        return steps[::-1]

    def _drive_inputs(self, conditions: Conditions) -> None:
        """As with SDC's `set_driving_cell`, only the part of the delay that the load causes counts."""
        (output,) = conditions.driver.outputs.values()
        for net in (net for bits in self._mapped.starts.values() for net in bits if net > ONE):
            for arc in output.arcs:
                event = 2 * net + arc.edge
                self._arrivals[event] = arc.delay.at(0, self.loads[event]) - arc.delay.at(0, 0)
                self.slews[event] = arc.slew.at(0, self.loads[event])

    def _launch(self, register: Instance) -> None:
        for pin, output in register.cell.outputs.items():
            for arc in output.arcs if pin in register.nets else ():
                event = 2 * register.nets[pin] + arc.edge
                self._arrivals[event] = max(self._arrivals[event], arc.delay.at(0, self.loads[event]))
                self.slews[event] = max(self.slews[event], arc.slew.at(0, self.loads[event]))
                self._causes[event] = register.cell.name, None

    def _propagate(self, gate: Instance) -> None:
        arrivals, slews, nets = self._arrivals, self.slews, gate.nets
        ((pin, output),) = gate.cell.outputs.items()
        for arc in output.arcs:
            event = 2 * nets[pin] + arc.edge
            load = self.loads[event]
            for edge in arc.causes:
                cause = 2 * nets[arc.pin] + edge
                if (arrival := arrivals[cause] + arc.delay.at(slews[cause], load)) > arrivals[event]:
                    arrivals[event] = arrival
                    self._causes[event] = gate.cell.name, cause
                if (slew := arc.slew.at(slews[cause], load)) > slews[event]:
                    slews[event] = slew

    def _ends(self) -> Iterator[tuple[float, int | None, Instance | None]]:
        yield 0.0, None, None
        for net in sorted(self._mapped.ends):
            yield from ((self._arrivals[event], event, None) for event in (2 * net, 2 * net + 1))
        for register in self._mapped.registers:
            for pin in sorted(register.cell.inputs.keys() - ideal_pins(register)):
                for event in (2 * register.nets[pin], 2 * register.nets[pin] + 1):
                    tables = (table for edge, table in register.cell.inputs[pin].setup if edge == event % 2)
                    setup = max((table.at(self.slews[event], 0) for table in tables), default=0.0)
                    yield self._arrivals[event] + setup, event, register


def ideal_pins(instance: Instance) -> set[str]:
    """Clock, set and reset pins. Layout gives these buffer trees, so they slow no net here."""
    functions = instance.cell.state.functions if instance.cell.state else {}
    return {pin for role, function in functions.items() if role != "data" for pin in function.names}


def _loads(mapped: Mapped, outside: float) -> list[float]:
    loads = [0.0] * (2 * mapped.size)
    for net in mapped.ends:
        loads[2 * net] = loads[2 * net + 1] = outside
    for instance in (*mapped.gates, *mapped.registers):
        ideal = ideal_pins(instance)
        for name, pin in instance.cell.inputs.items():
            if name not in ideal:
                loads[2 * instance.nets[name]] += pin.capacitance[0]
                loads[2 * instance.nets[name] + 1] += pin.capacitance[1]
    return loads
