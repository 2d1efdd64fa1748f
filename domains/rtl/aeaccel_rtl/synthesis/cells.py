"""What a standard cell computes, how long it takes and what energy it uses."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

from aeaccel_rtl.synthesis.functions import Function, parse_function
from aeaccel_rtl.synthesis.liberty import Group
from aeaccel_rtl.synthesis.tables import Scales, Table, mean_table

EDGES = ("rise", "fall")
"""An edge is an index into this."""
_ROLES = {"clocked_on": "clock", "enable": "clock", "next_state": "data", "data_in": "data"}
_ROLES |= {"clear": "clear", "preset": "preset"}


@dataclass(frozen=True)
class Arc:
    pin: str
    causes: tuple[int, ...]
    """The edges at `pin` that can cause `edge` at the output."""
    edge: int
    delay: Table
    slew: Table


@dataclass(frozen=True)
class Output:
    function: Function
    arcs: tuple[Arc, ...]
    """In a register, only those from its clock."""
    energy: Mapping[str, Table]
    """Inside the cell, for one transition, by the input that caused it."""


@dataclass(frozen=True)
class Input:
    capacitance: tuple[float, float]
    """By edge."""
    energy: Table | None
    setup: tuple[tuple[int, Table], ...]
    """With the edge of the data."""


@dataclass(frozen=True)
class State:
    latch: bool
    names: tuple[str, str]
    """What functions call the stored bit and its inverse."""
    functions: Mapping[str, Function]
    """By role: `clock` (a latch's enable), `data`, and maybe `clear` and `preset`."""
    preset_wins: bool


@dataclass(frozen=True)
class StandardCell:
    name: str
    area: float
    leakage: float
    inputs: Mapping[str, Input]
    outputs: Mapping[str, Output]
    state: State | None


def read_cell(cell: Group, library: Group, scales: Scales) -> StandardCell | None:
    """None unless it is a register, or a gate with one output. Raises `ValueError`."""
    pins = {name.strip(): pin for pin in cell.all("pin") for name in pin.name.split(",")}
    inputs = {name: pin for name, pin in pins.items() if pin.get("direction") == "input"}
    outputs = {name: pin for name, pin in pins.items() if pin.get("direction") in ("output", "inout")}
    state = next(map(_state, cell.all("ff", "latch")), None)
    if (
        _is_special(cell)
        or not (inputs and outputs and (state or len(outputs) == 1))
        or (state and not {"clock", "data"} <= state.functions.keys())
        or any(pin.get("three_state") or not pin.get("function") for pin in outputs.values())
    ):
        return None
    made = {name: _output(pin, scales, bool(state)) for name, pin in outputs.items()}
    read = {name for output in made.values() for name in output.function.names}
    if state:
        read = (read | {name for f in state.functions.values() for name in f.names}) - set(state.names)
    if read != inputs.keys() or not all(output.arcs for output in made.values()):
        return None
    taken = {name: _input(pin, library, scales) for name, pin in inputs.items()}
    leakage = _leakage(cell, library) * scales.leakage
    return StandardCell(cell.name, cell.number("area"), leakage, taken, made, state)


def _is_special(cell: Group) -> bool:
    flags = ("dont_use", "pad_cell", "is_level_shifter", "is_isolation_cell")
    return (
        any(cell.get(flag).lower() == "true" for flag in flags)
        or len(cell.all("ff", "latch")) > 1
        or bool(cell.all("bus", "bundle", "statetable", "ff_bank", "latch_bank"))
    )


def _state(group: Group) -> State:
    stored, _, inverse = group.name.partition(",")
    functions = {role: parse_function(group.get(key)) for key, role in _ROLES.items() if group.get(key)}
    preset_wins = group.get("clear_preset_var1") == "H"
    return State(group.kind == "latch", (stored.strip(), inverse.strip()), functions, preset_wins)


def _input(pin: Group, library: Group, scales: Scales) -> Input:
    either = pin.number("capacitance", library.number("default_input_pin_cap"))
    rise, fall = (pin.number(f"{edge}_capacitance", either) * scales.capacitance for edge in EDGES)
    setup = tuple(
        (edge, scales.table(table))
        for timing in pin.all("timing")
        if timing.get("timing_type").startswith("setup")
        for edge, name in enumerate(EDGES)
        for table in timing.all(f"{name}_constraint")
    )
    return Input((rise, fall), _energy(pin.all("internal_power"), scales), setup)


def _output(pin: Group, scales: Scales, clocked: bool) -> Output:
    causes: dict[str, list[Group]] = {}
    for group in pin.all("internal_power"):
        for name in group.get("related_pin").split() or [""]:
            causes.setdefault(name, []).append(group)
    energy = {name: table for name, groups in causes.items() if (table := _energy(groups, scales))}
    timings = [t for t in pin.all("timing") if t.get("timing_type").endswith("_edge") == clocked]
    arcs = tuple(arc for timing in timings for arc in _arcs(timing, scales))
    return Output(parse_function(pin.get("function")), arcs, energy)


def _arcs(timing: Group, scales: Scales) -> Iterator[Arc]:
    for edge, name in enumerate(EDGES):
        senses = {"positive_unate": (edge,), "negative_unate": (1 - edge,)}
        for delay, slew in zip(timing.all(f"cell_{name}"), timing.all(f"{name}_transition"), strict=False):
            causes = senses.get(timing.get("timing_sense"), (0, 1))
            for pin in timing.get("related_pin").split():
                yield Arc(pin, causes, edge, scales.table(delay), scales.table(slew))


def _energy(groups: list[Group], scales: Scales) -> Table | None:
    """The mean over both edges and all conditions."""
    tables = [table for group in groups for table in group.all("rise_power", "fall_power", "power")]
    return mean_table([scales.table(table) for table in tables]) if tables else None


def _leakage(cell: Group, library: Group) -> float:
    if cell.get("cell_leakage_power"):
        return cell.number("cell_leakage_power")
    # Libraries with power pins list each state again for the ground pin, as zero.
    states = [value for group in cell.all("leakage_power") if (value := group.number("value"))]
    return fmean(states) if states else library.number("default_cell_leakage_power")
