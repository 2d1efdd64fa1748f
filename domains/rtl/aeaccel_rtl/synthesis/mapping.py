"""Mapping a circuit to cells and measuring the result. All of this runs in the sandbox."""

from __future__ import annotations

import hashlib
import json
import os
import re
import resource
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from aeaccel import CandidateError
from aeaccel_rtl.confined import write_files
from aeaccel_rtl.netlist import read_netlist
from aeaccel_rtl.synthesis.conditions import Conditions
from aeaccel_rtl.synthesis.library import Library
from aeaccel_rtl.synthesis.mapped import read_mapped
from aeaccel_rtl.synthesis.path import describe_path
from aeaccel_rtl.synthesis.power import power
from aeaccel_rtl.synthesis.recipes import RIPPLE, RIPPLE_FILE, cell_commands, gate_commands
from aeaccel_rtl.synthesis.switching import Resets, switching
from aeaccel_rtl.synthesis.timing import Timing
from aeaccel_rtl.yosys import run_yosys

_CIRCUIT, _GATES, _REGISTERS, _CONSTRAINTS = "circuit.il", "gates.lib", "registers.lib", "abc.constr"


@dataclass(frozen=True)
class Job:
    rtlil: str
    top: str
    clocked: bool
    library: Library
    conditions: Conditions
    resets: Resets


def measure_one(job: Job, front: str, adder: str, script: str, order: int) -> dict[str, Any]:
    """The fields of `Figures`, but for the recipe and the order."""
    _write_inputs(job)
    run_yosys([*_to_gates(front, adder), *_to_cells(job, script, order)])
    return _figures(job)


def _write_inputs(job: Job) -> None:
    cells = job.library.cells
    gates = job.library.liberty(name for name, cell in cells.items() if not cell.state)
    registers = job.library.liberty(name for name, cell in cells.items() if cell.state and job.clocked)
    files = {_CIRCUIT: job.rtlil, _GATES: gates, _REGISTERS: registers, _CONSTRAINTS: job.conditions.for_abc}
    write_files({**files, RIPPLE_FILE: RIPPLE})


def _to_gates(front: str, adder: str) -> list[str]:
    return [f"read_rtlil {_CIRCUIT}", *gate_commands(front, adder)]


def _to_cells(job: Job, script: str, order: int) -> list[str]:
    registers = f"-liberty {_REGISTERS}" if job.clocked else ""
    commands = cell_commands(script, order, registers, f"-liberty {_GATES}", _CONSTRAINTS)
    return [*commands, "write_json mapped.json", "write_verilog -noattr -noexpr mapped.v"]


def _figures(job: Job) -> dict[str, Any]:
    library, netlist = job.library, read_netlist(Path("mapped.json").read_text(), job.top)
    mapped = read_mapped(netlist, library)
    timing = Timing(mapped, job.conditions)
    counts = Counter(cell.type for cell in netlist.cells)
    areas = {name: number * library.areas.get(name, 0) for name, number in sorted(counts.items())}
    return {
        "area": round(sum(areas.values(), 0.0), 6),
        "delay": round(timing.delay, 6),
        "power": round(power(mapped, timing, switching(mapped, job.resets), library.voltage), 9),
        "path": describe_path(mapped, timing),
        "cells": {name: counts[name] for name in sorted(areas, key=lambda name: -areas[name])},
        "netlist": Path("mapped.v").read_text(),
        "black_boxes": tuple(name for name in areas if name not in library.cells),
    }
