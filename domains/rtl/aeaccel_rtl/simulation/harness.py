"""Wrapping a design in the harness, and getting the trace of its outputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aeaccel_rtl.confined import Tools, confined
from aeaccel_rtl.design import Design
from aeaccel_rtl.netlist import Netlist
from aeaccel_rtl.simulation.arrays import Arrays, array_wire
from aeaccel_rtl.simulation.drivers import build, failed, run_tests
from aeaccel_rtl.simulation.simulators import ICARUS, Simulators
from aeaccel_rtl.simulation.stimulus import Stimulus, fields

Trace = NDArray[np.uint8]
"""The characters 0, 1, x and z, by power-up state, step and output bit."""

_TOP, _PLAYER = "aeaccel_harness", "aeaccel_player.py"
_STIMULUS, _TRACE = "aeaccel_stimulus.txt", "aeaccel_trace.txt"


class Harness:
    def __init__(self, simulators: Simulators, ports: Netlist, stimulus: Stimulus) -> None:
        self._simulators, self._steps, self._stimulus = simulators, len(stimulus.steps), stimulus.text()
        self._inputs = fields(ports.inputs)
        self.outputs = fields(ports.outputs)
        self._width = sum(map(len, self.outputs.values()))

    def trace(
        self, tools: Tools, design: Design, arrays: Arrays, simulator: str, power_up: str, seconds: float
    ) -> Trace:
        """Once for each digit of `power_up`, which registers with no initial value then start from.

        With no digit it runs once, and they start from x. Icarus runs a copy of the design for each digit,
        all at once, since starting cocotb is most of its cost. Verilator runs one build several times.
        """
        runs = [[f"+verilator+rand+reset+{digit}"] for digit in power_up or "0"]
        copies = "0"
        if simulator == ICARUS and power_up:
            runs, copies = [[f"+power_up={power_up}"]], power_up
        files = {
            f"{_TOP}.v": self._text(design, arrays, copies),
            _PLAYER: Path(__file__).with_name("player.py").read_text(),
            _STIMULUS: self._stimulus,
        }
        sources = (*design.sources, f"{_TOP}.v")
        wrapped = replace(design, files={**design.files, **files}, sources=sources, top=_TOP, parameters={})
        program, runtime = self._simulators.program(simulator), self._simulators.runtime
        traces, built = confined(tools, _play, simulator, program, runtime, wrapped, runs, seconds)
        runtime.update(built)
        characters = np.frombuffer(traces, np.uint8)
        if characters.size != len(runs) * self._steps * len(copies) * self._width:
            raise failed("the simulation left an incomplete trace")
        rows = characters.reshape(len(runs), self._steps, -1)[..., ::-1]  # The lowest bit first.
        return np.concatenate(np.split(rows, len(copies), axis=2))

    def _text(self, design: Design, arrays: Arrays, copies: str) -> str:
        lines: list[str] = []

        def pins(bus: str, places: Mapping[str, range], base: int) -> Iterator[str]:
            for name, at in places.items():
                wire = f"{bus}[{base + at.start} +: {len(at)}]"
                if name in arrays:
                    wire, bits = f"array_{len(lines)}", range(base + at.start, base + at.stop)
                    lines.extend(array_wire(wire, arrays[name], bus, bits, name in self.outputs))
                yield f".\\{name} ({wire})"

        overrides = ", ".join(f".{name}({value})" for name, value in design.parameters.items())
        module = f"\\{design.top} #({overrides})" if overrides else f"\\{design.top}"
        for index, digit in enumerate(copies):
            connections = [
                *pins("inputs", self._inputs, 0),
                *pins("outputs", self.outputs, index * self._width),
            ]
            lines.append(f"{module} from_{digit} ({', '.join(connections)});")
        template = Path(__file__).with_name("harness.v").read_text()
        return template.format(
            input_bits=sum(map(len, self._inputs.values())),
            output_bits=self._width * len(copies),
            steps=self._steps,
            stimulus=_STIMULUS,
            trace=_TRACE,
            instances="\n".join(f"    {line}" for line in lines),
        )


def _play(
    simulator: str,
    program: Path,
    runtime: Mapping[str, bytes],
    design: Design,
    runs: list[list[str]],
    seconds: float,
) -> tuple[bytes, dict[str, bytes]]:
    built, traces = build(simulator, program, design, runtime, public=False), b""
    for plusargs in runs:
        run_tests(simulator, _TOP, Path(_PLAYER), seconds, plusargs)
        traces += Path(_TRACE).read_bytes()
    return traces, built
