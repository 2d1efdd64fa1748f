"""Mapping a circuit to cells and measuring the result. All of this runs in the sandbox.

A result is a dictionary: the fields of `Figures` but for the recipe and the order, or else one `error`.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeaccel import CandidateError
from aeaccel_rtl.confined import rejected, write_files
from aeaccel_rtl.netlist import read_netlist
from aeaccel_rtl.synthesis.conditions import Conditions
from aeaccel_rtl.synthesis.forks import fork_map, limit_cpu
from aeaccel_rtl.synthesis.library import Library
from aeaccel_rtl.synthesis.mapped import read_mapped
from aeaccel_rtl.synthesis.path import Signatures, describe_path
from aeaccel_rtl.synthesis.power import power
from aeaccel_rtl.synthesis.recipes import (
    CONSTRAINTS_FILE,
    RIPPLE,
    RIPPLE_FILE,
    Recipe,
    Structure,
    cell_commands,
    gate_commands,
)
from aeaccel_rtl.synthesis.switching import Resets, switching
from aeaccel_rtl.synthesis.timing import Timing
from aeaccel_rtl.yosys import run_yosys

Result = dict[str, Any]


@dataclass(frozen=True)
class Job:
    rtlil: str
    top: str
    clocked: bool
    library: Library
    conditions: Conditions
    resets: Resets
    signatures: Signatures


def measure_one(job: Job, recipe: Recipe, order: int) -> Result:
    _write_library(job)
    run_yosys(_commands(job, recipe.structure, [recipe.script], order, os.curdir))
    return _figures(job, recipe.script)


def measure_many(
    job: Job, work: Sequence[tuple[Structure, Sequence[str]]], jobs: int, seconds: int
) -> list[list[Result]]:
    """A result for each script of each structure. No tool may use over `seconds` of CPU time."""

    def measure(item: tuple[Structure, Sequence[str]]) -> list[Result]:
        limit_cpu(seconds)
        try:
            log = run_yosys(_commands(job, item[0], item[1], 0, os.pardir))
            cause = next(iter(re.findall("ERROR: .*", log)), "Yosys stopped")
        except CandidateError as error:
            cause = error.message
        return [_attempt(job, script, cause) for script in item[1]]

    _write_library(job)
    return fork_map(measure, work, jobs)


def survey(job: Job, structures: Sequence[Structure], jobs: int, seconds: int) -> list[Result]:
    """The number of generic `gates` in each structure, and a `digest` of them that ignores their names."""

    def look(structure: Structure) -> Result:
        limit_cpu(seconds)
        try:
            run_yosys([*_to_gates(job, structure), "write_blif -icells -noalias gates.blif"])
        except CandidateError as error:
            return {"error": error.message}
        text, numbers = Path("gates.blif").read_text(), dict[str, int]()
        text = re.sub(r"(?<=[= ])\$(?!_[A-Z]|true|false)\S+", lambda m: str(_number(numbers, m[0])), text)
        return {"gates": text.count(".subckt"), "digest": hashlib.sha256(text.encode()).hexdigest()}

    return fork_map(look, structures, jobs)


def _number(numbers: dict[str, int], name: str) -> int:
    return numbers.setdefault(name, len(numbers))


def _write_library(job: Job) -> None:
    library = job.library
    gates = library.liberty(name for name, cell in library.cells.items() if not cell.state)
    registers = library.liberty(name for name, cell in library.cells.items() if cell.state and job.clocked)
    write_files({"gates.lib": gates, "registers.lib": registers})


def _to_gates(job: Job, structure: Structure) -> list[str]:
    write_files({"circuit.il": job.rtlil, RIPPLE_FILE: RIPPLE, CONSTRAINTS_FILE: job.conditions.for_abc})
    return ["read_rtlil circuit.il", *gate_commands(structure)]


def _commands(job: Job, structure: Structure, scripts: Sequence[str], order: int, home: str) -> Iterator[str]:
    """Yosys's own process steps through this, so it can fork there: each script then starts from exactly
    the state that a run of its own would reach. The library's files lie in `home`."""
    os.environ["TMPDIR"] = str(Path(home).resolve())  # Yosys caches libraries there, by name and date.
    yield from _to_gates(job, structure)
    for script in scripts:
        if script != scripts[-1] and (child := os.fork()):
            os.waitpid(child, 0)
            continue
        registers = f"-liberty {home}/registers.lib" if job.clocked else ""
        yield from cell_commands(script, order, registers, f"-liberty {home}/gates.lib")
        yield from (f"write_json {script}.json", f"write_verilog -noattr -simple-lhs {script}.v")
        Path(f"{script}.done").touch()
        return


def _attempt(job: Job, script: str, cause: str) -> Result:
    try:
        if not Path(f"{script}.done").exists():
            raise rejected(cause)
        return _figures(job, script)
    except CandidateError as error:
        return {"error": error.message}


def _figures(job: Job, script: str) -> Result:
    library, netlist = job.library, read_netlist(Path(f"{script}.json").read_text(), job.top)
    mapped = read_mapped(netlist, library)
    timing = Timing(mapped, job.conditions)
    counts = Counter(cell.type for cell in netlist.cells)
    areas = {name: number * library.areas.get(name, 0) for name, number in sorted(counts.items())}
    clocks = mapped.clocks(latches=True)
    return {
        "area": round(sum(areas.values(), 0.0), 6),
        "delay": round(timing.delay, 6),
        "power": round(power(mapped, timing, switching(mapped, job.resets), library.voltage), 9),
        "path": describe_path(mapped, timing, job.signatures),
        "cells": {name: counts[name] for name in sorted(areas, key=lambda name: -areas[name])},
        "netlist": Path(f"{script}.v").read_text(),
        "black_boxes": [name for name in areas if name not in library.cells],
        "clocks": [port for port, bits in netlist.inputs.items() if clocks.issuperset(bits)],
    }
