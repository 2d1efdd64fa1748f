"""The user's assumptions about inputs, as logic."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace

from aeaccel import CandidateError, InputError
from aeaccel_rtl.aig import Aig
from aeaccel_rtl.confined import Tools, confined
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.netlist import ONE, Bits, Netlist, constant
from aeaccel_rtl.proof.checker import satisfy
from aeaccel_rtl.proof.cone import Cone, fresh, pick
from aeaccel_rtl.proof.machine import Gates, Words
from aeaccel_rtl.proof.parts import split
from aeaccel_rtl.proof.wiring import first_unused

CARE = "assumptions hold"
"""The name of the output that `attach` adds."""
_HOLDS = "aeaccel_holds"
_SECONDS = 30
_PLAIN_TYPE = re.compile(r"(logic|reg|bit)( signed)?(\[-?\d+:-?\d+\])*")


class Care:
    def __init__(self, tools: Tools, design: Design, expressions: tuple[str, ...]) -> None:
        self._shown = " and ".join(f"`{expression}`" for expression in expressions)
        ports = "".join(
            f"input var {kind} \\{name} , " for name, kind in confined(tools, _input_types, design)
        )
        terms = " && ".join(f"({expression})" for expression in expressions)
        text = f"module assumptions({ports}output {_HOLDS});\nassign {_HOLDS} = |({terms});\nendmodule\n"
        try:
            circuit = elaborate(
                tools, Design({"assume.sv": text}, ("assume.sv",), "assumptions", design.defines)
            )
        except CandidateError as error:
            cause = re.sub(r"^.*?error: ", "", error.message.partition("\n")[0], flags=re.IGNORECASE)
            raise InputError(
                f"cannot assume {self._shown}: {cause}. Write a Verilog expression over the input ports."
            ) from error
        parts = split(circuit.netlist)
        self._netlist, self._gates = parts.logic, Gates(parts, {}, {})
        self._cone = Cone(self._gates.aig, self._gates.outputs[_HOLDS])
        if not parts.is_combinational or not self._gates.pins.keys() >= set(self._cone.inputs):
            raise InputError(f"cannot assume {self._shown}: it can be x. Check its constants and bit ranges.")
        self.reads = sorted({self._gates.pins[literal][0] for literal in self._cone.inputs})
        self._examples: dict[tuple[tuple[str, int], ...], Words | None] = {}
        if self.example({}) is None:
            raise InputError(f"no input satisfies {self._shown}, so any design would be proved")

    def example(self, fixed: Mapping[str, int]) -> Words | None:
        """Inputs that satisfy the assumptions, with these one-bit ports at these levels."""
        if (key := tuple(fixed.items())) not in self._examples:
            aig = Aig()
            inputs = {name: fresh(aig, len(self._gates.inputs[name])) for name in self.reads}
            inputs |= {name: constant(level, 1) for name, level in fixed.items()}
            values = satisfy(aig, self._holds(aig, inputs), _SECONDS)
            if values is True:
                raise InputError(f"found no input that satisfies {self._shown} in {_SECONDS} s; simplify it")
            self._examples[key] = (
                {name: pick(values, inputs[name]) for name in self.reads} if values else None
            )
        return self._examples[key]

    def enforce(self, aig: Aig, inputs: Words, fixed: Mapping[str, int]) -> dict[str, Bits]:
        """The ports that it reads, with the example in place of any values that break the assumptions."""
        holds, example = self._holds(aig, inputs), self.example(fixed)
        assert example is not None
        return {
            name: tuple(aig.mux(holds, *pair) for pair in zip(inputs[name], example[name], strict=True))
            for name in self.reads
        }

    def attach(self, netlist: Netlist) -> Netlist:
        """The netlist with one more output, `CARE`."""
        offset, own = first_unused(netlist), self._netlist
        ports = {
            a: b for name, bits in own.inputs.items() for a, b in zip(bits, netlist.inputs[name], strict=True)
        }

        def moved(words: Words) -> dict[str, Bits]:
            return {
                name: tuple(net if net <= ONE else ports.get(net, net + offset) for net in bits)
                for name, bits in words.items()
            }

        cells = (replace(cell, inputs=moved(cell.inputs), outputs=moved(cell.outputs)) for cell in own.cells)
        outputs = {**netlist.outputs, CARE: moved(own.outputs)[_HOLDS]}
        return replace(netlist, cells=(*netlist.cells, *cells), outputs=outputs)

    def _holds(self, aig: Aig, inputs: Words) -> int:
        pairs = (zip(self._gates.inputs[name], inputs[name], strict=True) for name in self.reads)
        leaves = {ours: given for word in pairs for ours, given in word}
        return self._cone.copy(aig, leaves)[self._gates.outputs[_HOLDS][0]]


def _input_types(design: Design) -> list[tuple[str, str]]:
    """The netlist has lost the ports' signs and ranges, on which `a < 0` and `a[7]` depend."""
    from pyslang.ast import ArgumentDirection

    from aeaccel_rtl.slang import parse

    driver = parse(design)  # It owns what the compilation points to.
    compilation, found = driver.createCompilation(), []
    for port in compilation.getRoot().topInstances[0].body.portList:
        if port.direction == ArgumentDirection.In:
            kind = port.type.canonicalType
            vector = f"logic{' signed' * kind.isSigned}[{kind.bitstreamWidth - 1}:0]"
            found.append((port.name, str(kind) if _PLAIN_TYPE.fullmatch(str(kind)) else vector))
    return found
