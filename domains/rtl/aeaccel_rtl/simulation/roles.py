"""Which input bits are clocks and resets, so that random vectors exercise a design and do not race."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from aeaccel import InputError
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import LOGIC, ONE, ZERO, Cell, Netlist
from aeaccel_rtl.proof.resets import evident_resets_of

_CLOCK_PINS = ("CLK", "RD_CLK", "WR_CLK")
_FORCING_PINS = ("ARST", "ALOAD", "SET", "CLR")
_INVERTS = {"$not": 1, "$logic_not": 1, "$buf": 0, "$pos": 0, "$reduce_bool": 0, "$reduce_or": 0}

Level = tuple[int, int]
"""A net, and a value of it."""


@dataclass(frozen=True)
class Roles:
    """All are nets of input ports."""

    clocks: tuple[int, ...]
    resets: Mapping[int, int]
    """The level that asserts each."""
    controls: tuple[int, ...]
    """The other inputs that gate a clock, open a latch or force a register."""
    needs_initial_values: bool
    """Whether some state starts at 1, and no reset gives it a value."""


def find_roles(netlist: Netlist, intent: Intent) -> Roles:
    """A wrong guess at a reset is harmless: it only decides how often that input is 1."""
    state = [cell for cell in netlist.cells if cell.type not in LOGIC]
    inputs = {net for bits in netlist.inputs.values() for net in bits}
    clock_pins = set(_pins(state, _CLOCK_PINS))
    clocks = {_behind(netlist, (net, 1))[0] for net in clock_pins} & inputs
    if intent.clock:
        clocks.add(_named(netlist, intent.clock))
    for net in sorted(clock_pins):  # Of the inputs behind a gated clock, any may be the clock.
        if not (sources := _cone(netlist, [net]) & inputs) & clocks:
            clocks |= sources

    single = {bits[0] for bits in netlist.inputs.values() if len(bits) == 1} - clocks
    forcing = {net: levels for cell in state for net, levels in _forcing(netlist, cell)}
    resets = _choose_resets([level for levels in forcing.values() for level in levels if level[0] in single])
    if intent.reset:
        asynchronous = _cone(netlist, _pins(state, _FORCING_PINS))
        resets = {net: level for net, level in resets.items() if net in asynchronous}
    # A proof may start from an evident reset, and before that a proved design may differ.
    named = intent.resets or evident_resets_of(netlist)
    resets |= {_named(netlist, name): level for name, level in named.items()}

    latches = [cell for cell in state if "latch" in cell.type]
    pins = [*clock_pins, *_pins(state, _FORCING_PINS), *_pins(latches, ("EN",))]
    controls = _cone(netlist, pins) & inputs - clocks - set(resets)
    ones = [net for net, value in netlist.initial.items() if value and net in forcing]
    needs = any(set(resets.items()).isdisjoint(forcing[net]) for net in ones)
    needs |= any(cell.number("WR_PORTS") and "1" in cell.parameters["INIT"] for cell in state)
    return Roles(tuple(sorted(clocks)), resets, tuple(sorted(controls)), needs)


def _named(netlist: Netlist, name: str) -> int:
    if len(bits := netlist.inputs.get(name, ())) != 1:
        raise InputError(f"{name} is no one-bit input. The inputs are {', '.join(netlist.inputs)}.")
    return bits[0]


def _pins(cells: Iterable[Cell], names: Iterable[str]) -> Iterator[int]:
    return (net for cell in cells for name in names for net in cell.inputs.get(name, ()) if net > ONE)


def _behind(netlist: Netlist, level: Level) -> Level:
    """The same condition, before any buffers and inverters."""
    net, value = level
    while (cell := netlist.logic_driving(net)) and cell.type in _INVERTS:
        if len(cell.inputs["A"]) != 1 or cell.y[0] != net:
            break
        net, value = cell.inputs["A"][0], value ^ _INVERTS[cell.type]
    return net, value


def _cone(netlist: Netlist, nets: Iterable[int]) -> set[int]:
    """These nets, and all that reach them through logic alone."""
    seen = set(pending := list(nets))
    while pending:
        if cell := netlist.logic_driving(pending.pop()):
            pending += (new := {net for bits in cell.inputs.values() for net in bits} - seen)
            seen |= new
    return seen


def _forcing(netlist: Netlist, cell: Cell) -> Iterator[tuple[int, list[Level]]]:
    """For each bit of a register, the levels that each give it a constant."""
    for index, net in enumerate(cell.outputs.get("Q", ())):
        levels = []
        for pin in (*_FORCING_PINS, "SRST"):
            if bits := cell.inputs.get(pin):
                levels.append((bits[index % len(bits)], cell.number(f"{pin}_POLARITY")))
        if "D" in cell.inputs:
            levels += _selects_constant(netlist, cell.inputs["D"][index])
        yield net, [_behind(netlist, level) for level in levels]


def _selects_constant(netlist: Netlist, net: int) -> list[Level]:
    cell = netlist.logic_driving(net)
    if not cell or cell.type != "$mux":
        return []
    sides = [cell.inputs[side][netlist.drivers[net][1]] for side in "AB"]
    return [(cell.inputs["S"][0], value) for value, side in enumerate(sides) if side in (ZERO, ONE)]


def _choose_resets(levels: list[Level]) -> dict[int, int]:
    """Where both levels of an input give constants, the one that gives more."""
    return dict(sorted(set(levels), key=lambda level: (levels.count(level), level)))
