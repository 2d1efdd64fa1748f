"""Files with which a user can recheck a verdict in other tools."""

from __future__ import annotations

import io
import json

from vcd import VCDWriter

from aeaccel_rtl.aig import TRUE, Aig
from aeaccel_rtl.netlist import Bits
from aeaccel_rtl.proof.abc import run_abc
from aeaccel_rtl.proof.miter import Miter, Setup
from aeaccel_rtl.proof.verdict import Trace, Verdict
from aeaccel_rtl.proof.witness import play
from aeaccel_rtl.yosys import abc_program

_PERIOD = 10
_WRITE_SECONDS = 30


def miter_files(setup: Setup, verdict: Verdict) -> dict[str, bytes]:
    miter = Miter(setup)
    files = {"miter.aig": miter.aiger()}
    text = run_abc("read miter.aig; write_verilog /dev/stdout", files, _WRITE_SECONDS) or ""
    if "endmodule" in text:
        files["miter.v"] = text[text.index("module ") :].encode()
    if miter.latches:
        command, success = "dprove", "Networks are equivalent"
        scope = "Its first step is the one after the reset, and its latches start at 0."
    else:
        command, success = "iprove", "UNSATISFIABLE"
        scope = "Any registers and boxes are cut: it takes their outputs and compares their inputs."
    lines = [
        "miter.aig (AIGER) and miter.v hold both designs. The output `differ` is 1 where they disagree.",
        scope,
        "The assumptions below are built in.",
        f'Recheck with: yosys-abc -c "read miter.aig; {command}". It prints "{success}" for a proof.',
        f"If you have no yosys-abc, use {abc_program()}.",
        "A restructured multiplier can be beyond ABC, and needs an algebraic prover.",
        "",
        verdict.text,
    ]
    return files | {"README.txt": "\n".join([*lines, ""]).encode()}


def counterexample_files(setup: Setup, verdict: Verdict) -> dict[str, bytes]:
    return {
        "counterexample.json": json.dumps(verdict.to_json(), indent=1).encode(),
        "counterexample.vcd": _waveform(setup, verdict.counterexample or ()).encode(),
    }


def _waveform(setup: Setup, trace: Trace) -> str:
    """Outputs that depend on power-up are x. If that hides the difference, registers start at 0 instead."""
    rows = list(play(setup, trace, Aig()))
    ours, theirs = rows[-1]
    if not any(a <= TRUE and a != b for name in ours for a, b in zip(ours[name], theirs[name], strict=True)):
        rows = list(play(setup, trace, Aig(), zero_start=True))
    text, edge, gates = io.StringIO(), setup.timing.edge, setup.reference.gates
    with VCDWriter(text, timescale="1 ns", date="") as writer:
        scopes = {"inputs": gates.inputs, "reference": gates.outputs, "candidate": gates.outputs}
        signals = {
            (scope, name): writer.register_var(scope, name, "wire", len(bits))
            for scope, ports in scopes.items()
            for name, bits in ports.items()
        }
        for at, (row, outputs) in enumerate(zip(trace, rows, strict=True)):
            for name, value in row.items():
                writer.change(signals["inputs", name], at * _PERIOD, value)
            for scope, words in zip(("reference", "candidate"), outputs, strict=True):
                for name, bits in words.items():
                    writer.change(signals[scope, name], at * _PERIOD, _digits(bits))
            if edge is not None:
                clock = signals["inputs", setup.timing.clocks[0][0]]
                writer.change(clock, at * _PERIOD, edge if at else 1 - edge)
                writer.change(clock, at * _PERIOD + _PERIOD // 2, 1 - edge)
        writer.flush(len(trace) * _PERIOD)
    return text.getvalue()


def _digits(bits: Bits) -> str:
    return "".join("x" if bit > TRUE else str(bit) for bit in reversed(bits))
