"""Verilog models of standard cells, without delays, so that a simulator can run a mapped netlist."""

from __future__ import annotations

import re
from collections.abc import Iterator

from aeaccel_rtl.synthesis.cells import StandardCell, State
from aeaccel_rtl.synthesis.functions import Function


def model(cell: StandardCell, one_load: bool = False) -> str:
    """`one_load` joins a flip-flop's clear and preset into one asynchronous load, all that Yosys can read."""
    ports = [f"input {identifier(pin)}" for pin in cell.inputs]
    ports += [f"output {identifier(pin)}" for pin in cell.outputs]
    body = list(_register(cell.state, one_load)) if cell.state else []
    body += [f"assign {identifier(pin)} = {_text(output.function)};" for pin, output in cell.outputs.items()]
    lines = [f"module {identifier(cell.name)} ({', '.join(ports)});", *(f"  {line}" for line in body)]
    return "\n".join([*lines, "endmodule\n"])


def identifier(name: str) -> str:
    """Escaped unless it is plain and cannot be a keyword."""
    plain = re.fullmatch(r"[A-Za-z_]\w*", name) and not name.islower()
    return name if plain else f"\\{name} "


def _text(function: Function) -> str:
    return function.text([identifier(name) for name in function.names])


def _register(state: State, one_load: bool) -> Iterator[str]:
    stored, inverse = map(identifier, state.names)
    yield f"reg {stored};"
    if state.names[1]:
        yield f"wire {inverse} = ~{stored};"
    forcing = [role for role in ("clear", "preset") if role in state.functions]
    if state.preset_wins:
        forcing.reverse()
    for role in ("clock", *forcing):
        yield f"wire {role}_ = {_text(state.functions[role])};"
    forced = "".join(f"if ({role}_) {stored} <= 1'b{int(role == 'preset')}; else " for role in forcing)
    load = f"{stored} <= {_text(state.functions['data'])};"
    if state.latch:
        yield "/* verilator lint_off LATCH */ /* verilator lint_off COMBDLY */"
        yield f"always @* {forced}if (clock_) {load}"
    elif one_load and len(forcing) == 2:
        value = "preset_" if state.preset_wins else "~clear_"
        yield "wire load_ = clear_ | preset_;"
        yield f"always @(posedge clock_ or posedge load_) if (load_) {stored} <= {value}; else {load}"
    else:
        yield f"always @({' or '.join(f'posedge {role}_' for role in ('clock', *forcing))}) {forced}{load}"
