"""The first tier of the cascade: lint, one elaboration, and checks of the circuit's structure."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

from aeaccel import CandidateError
from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.confined import Tools, rejected
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import Circuit, elaborate
from aeaccel_rtl.lint import Lint
from aeaccel_rtl.netlist import LOGIC, ONE, Cell, Netlist, X

MAX_GATES = 300_000


@dataclass(frozen=True)
class Original:
    """The user's design, which sets the rules for its rewrites."""

    circuit: Circuit
    lint: Lint
    undriven: frozenset[str]

    @classmethod
    def read(cls, tools: Tools, design: Design) -> Original:
        lint = Lint(tools, design)
        circuit = _circuit(tools, design, lint)
        netlist = circuit.netlist
        if all(net == X or net in netlist.loose for bits in netlist.outputs.values() for net in bits):
            raise rejected(f"nothing drives the outputs of {design.top}. Is a file or a --define missing?")
        return cls(circuit, lint, _undriven(netlist))

    def admit(self, tools: Tools, rewrite: Design, own_macros: bool = False, exempt: str = "") -> Circuit:
        """Raises `CandidateError` with the reason if the rewrite may not stand in for the original."""
        self.lint.check(tools, rewrite, own_macros, exempt)
        circuit = _circuit(tools, rewrite, self.lint)
        ours, theirs = self.circuit.netlist, circuit.netlist
        _check_ports(ours, theirs)
        if theirs.loose and (new := _undriven(theirs) - self.undriven):
            raise rejected(f"{min(new)} is read, but it is undriven")
        if _latch_bits(theirs) > _latch_bits(ours):
            where = next(cell.source for cell in theirs.cells if "latch" in cell.type)
            raise rejected(f"{where}: the rewrite has a latch that the original lacks; assign on every path")
        if boxes := _black_boxes(theirs) - _black_boxes(ours):
            raise rejected(
                f"{min(boxes)} is a black box that the original lacks, so it has no area or function"
            )
        if theirs.initial and not ours.initial:
            raise rejected("the rewrite gives registers initial values, and the original has none")
        return circuit


def gates(netlist: Netlist) -> int:
    """A rough count of two-input gates, made before any is built."""
    return sum(map(_gates, netlist.cells))


def _gates(cell: Cell) -> int:
    sizes = [len({net for net in bits if net > ONE}) for bits in cell.inputs.values()]
    if cell.type in ("$mul", "$div", "$mod"):
        return 6 * sizes[0] * (max(sizes) if cell.type != "$mul" else max(sizes[1], 4))
    if cell.type == "$mem_v2":
        return (4 + cell.number("RD_PORTS")) * cell.number("SIZE") * cell.number("WIDTH")
    return sum(sizes) * (3 if cell.type in ("$add", "$sub") else 1)


def _circuit(tools: Tools, design: Design, lint: Lint) -> Circuit:
    # `read_slang` turns most z into x, and a proof would then let a rewrite drive a bus that should float.
    try:
        return _sound(elaborate(tools, replace(design, classic=True) if lint.floats else design))
    except CandidateError as error:
        advice = "\nA design with z is read by Yosys's own parser. Try the logic inside the drivers as top."
        raise rejected(error.message + advice * lint.floats) from None


def _sound(circuit: Circuit) -> Circuit:
    netlist, top = circuit.netlist, circuit.design.top
    if netlist.inouts:
        raise rejected(
            f"port {min(netlist.inouts)} of {top} is an inout. Use the logic inside the pads as top."
        )
    if not netlist.outputs:
        raise rejected(f"module {top} has no outputs")
    if (count := gates(netlist)) > MAX_GATES:
        raise rejected(
            f"module {top} has about {count:,} gates, and the limit is {MAX_GATES:,}. "
            "Use one of its parts as top, and leave large memories as empty modules."
        )
    driven = Counter(net for bits in netlist.inputs.values() for net in bits)
    driven.update(net for cell in netlist.cells for bits in cell.outputs.values() for net in bits)
    for name, bits in netlist.wires.items():
        if any(driven[net] > (net > ONE) for net in bits if net > ONE or name in netlist.inputs):
            raise rejected(f"{name} has two drivers")
    return circuit


def _check_ports(ours: Netlist, theirs: Netlist) -> None:
    def ports(netlist: Netlist) -> dict[str, str]:
        sides = {"input": netlist.inputs, "output": netlist.outputs}
        return {
            n: f"an {side} of {len(bits)} bits" for side, found in sides.items() for n, bits in found.items()
        }

    wanted, given = ports(ours), ports(theirs)
    for name in wanted | given:
        if wanted.get(name) != given.get(name):
            raise rejected(
                f"port {name} is {wanted.get(name, 'absent')} in the original, "
                f"and {given.get(name, 'absent')} in the rewrite"
            )


def _undriven(netlist: Netlist) -> frozenset[str]:
    """The names of undriven wires that reach an output or a register, bit by bit. It finds loops too."""
    aig = Aig()
    blast = Blaster(netlist, aig, lambda _: aig.input(), aig.input)
    kept = [bits for cell in netlist.cells if cell.type not in LOGIC for bits in cell.inputs.values()]
    for bits in (*netlist.outputs.values(), *kept):
        blast(bits)
    reached = netlist.loose & blast.literals.keys()
    names = (name for name, bits in netlist.wires.items() if reached.intersection(bits))
    return frozenset(name.rpartition(".")[2] for name in names)


def _latch_bits(netlist: Netlist) -> int:
    return sum(cell.number("WIDTH") for cell in netlist.cells if "latch" in cell.type and cell.type[0] == "$")


def _black_boxes(netlist: Netlist) -> set[str]:
    return {cell.type for cell in netlist.cells if not cell.type.startswith("$")}
