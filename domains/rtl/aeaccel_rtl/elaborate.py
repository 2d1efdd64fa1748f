"""The one elaboration of a design, so that the proof and the score see the same circuit."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from aeaccel_rtl.confined import Tools, confined, write_files
from aeaccel_rtl.design import Design
from aeaccel_rtl.netlist import Netlist, read_netlist
from aeaccel_rtl.yosys import run_yosys

_LENIENT = "--single-unit --allow-use-before-declare --relax-enum-conversions --empty-blackboxes"
# With -keepdc nothing takes advantage of an x, so that the prover still sees it.
_TIDY = ("opt_expr -keepdc", "opt_merge -keepdc", "memory_collect", "opt_clean")


@dataclass(frozen=True)
class Circuit:
    design: Design
    netlist: Netlist
    rtlil: str
    """The same circuit for Yosys to read again."""


def elaborate(tools: Tools, design: Design) -> Circuit:
    """Raises `CandidateError` with the file, line and cause if the design cannot be read."""
    text, rtlil = confined(tools, _elaborate, design)
    return Circuit(design, read_netlist(text, design.top), rtlil)


def read_commands(design: Design) -> list[str]:
    """The Yosys commands that elaborate the design, in a folder that holds its files."""
    words = [f"--top {design.top}", _LENIENT, "--ignore-timing --ignore-assertions"]
    words += [f"-I {folder}" for folder in design.include_folders]
    words += [f"-D {name}={value}" for name, value in design.defines.items()]
    words += [f"-G {name}={value}" for name, value in design.parameters.items()]
    return [f"read_slang {' '.join([*words, *design.sources])}", "proc", "flatten", *_TIDY]


def _elaborate(design: Design) -> tuple[str, str]:
    write_files(design.files)
    run_yosys([*read_commands(design), "write_json .circuit.json", "write_rtlil .circuit.il"])
    return Path(".circuit.json").read_text(), Path(".circuit.il").read_text()
