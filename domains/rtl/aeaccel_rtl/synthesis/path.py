"""The critical path as a line of text, in the source's own names.

ABC drops the names of inner signals. They are found again by simulation: a net takes the name of the source's
signal that has the same value, or its inverse, on every one of many random vectors. That is a hint, no proof.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from aeaccel import CandidateError
from aeaccel_rtl.aig import FALSE, Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.netlist import ONE, Netlist
from aeaccel_rtl.synthesis.mapped import Mapped, net_names
from aeaccel_rtl.synthesis.switching import noise
from aeaccel_rtl.synthesis.timing import Timing

_VECTORS = 2048
_ONES = (1 << _VECTORS) - 1
_MOST_NAMES = 12
_MOST_KINDS = 4


@dataclass(frozen=True)
class Signatures:
    starts: Mapping[tuple[str, int], int]
    """The vectors given to inputs and registers, by wire and bit."""
    names: Mapping[int, str]
    """By the hash of the values that a signal then takes."""


def read_signatures(source: Netlist) -> Signatures:
    aig, names = Aig(), net_names(source)
    blaster = Blaster(source, aig, lambda _: aig.input(), lambda: FALSE)
    try:
        literals = dict(zip(names, blaster(names), strict=True))
    except CandidateError:  # Yosys may yet map it, and a path can do without names.
        return Signatures({}, {})
    given = {net: noise(name, _VECTORS) for net, name in names.items() if not source.logic_driving(net)}
    values = aig.simulate({literals[net]: value for net, value in given.items()}, _VECTORS)
    wires = source.wires.items()
    starts = {(wire, n): given[net] for wire, bits in wires for n, net in enumerate(bits) if net in given}
    varying = (net for net in reversed(names) if 0 < values[literals[net]] < _ONES)
    return Signatures(starts, {hash(values[literals[net]]): names[net] for net in varying})


def describe_path(mapped: Mapped, timing: Timing, signatures: Signatures) -> str:
    """Such as `9 cells (6 XOR2, 3 NAND2), 1.20 ns: a[3] 0.05 > ~c[7] 0.81 > y[9] 1.20`, with arrivals."""
    steps = timing.path()
    if not steps:
        return "no path: nothing is timed"
    values = _simulate(mapped, signatures)

    def name(net: int) -> str:
        inverse = signatures.names.get(hash(~values[net] & _ONES))
        same = mapped.name(net) or signatures.names.get(hash(values[net] & _ONES))
        return same or (f"~{inverse}" if inverse else "")

    points: dict[str, str] = {}
    for step in steps:
        if label := name(step.net) or (step.cell if step is steps[0] else ""):
            points[label.lstrip("~") if points else "the start"] = f"{label} {step.arrival:.2f}"
    if register := timing.register:
        labels = (name(register.nets[pin]) for pin in register.cell.outputs if pin in register.nets)
        points[""] = f"register {max(labels, default='') or register.cell.name} {timing.delay:.2f}"
    shown = list(points.values())
    if len(shown) > _MOST_NAMES:
        shown = [shown[index * (len(shown) - 1) // (_MOST_NAMES - 1)] for index in range(_MOST_NAMES)]
    cells = Counter(step.cell for step in steps if step.cell)
    mostly = ", ".join(f"{count} {cell}" for cell, count in cells.most_common(_MOST_KINDS))
    return f"{cells.total()} cells{mostly and f' ({mostly})'}, {timing.delay:.2f} ns: {' > '.join(shown)}"


def _simulate(mapped: Mapped, signatures: Signatures) -> list[int]:
    given = {
        net: signatures.starts[wire, index]
        for wire, bits in mapped.netlist.wires.items()
        for index, net in enumerate(bits)
        if net > ONE and (wire, index) in signatures.starts
    }
    values = [0, -1, *(given.get(net, 0) for net in range(2, mapped.size))]
    for net, function, nets in mapped.equations:
        if net not in given:
            values[net] = function(values, nets)
    return values
