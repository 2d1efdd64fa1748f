"""A Yosys script with which anyone can repeat a measurement."""

from __future__ import annotations

from pathlib import Path
from string import Template

from aeaccel_hardware import GENERIC_LIBRARY
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import read_commands
from aeaccel_rtl.synthesis.conditions import Conditions
from aeaccel_rtl.synthesis.library import Library
from aeaccel_rtl.synthesis.recipes import (
    ADDERS,
    CONSTRAINTS_FILE,
    RIPPLE,
    RIPPLE_FILE,
    Recipe,
    cell_commands,
    gate_commands,
)

SCRIPT_FILE = "synthesise.ys"


def script_files(
    design: Design, library: Library, conditions: Conditions, recipe: Recipe, order: int
) -> dict[str, str]:
    liberty = f'-liberty "{library.file_name}"'
    usable = liberty + "".join(f" -dont_use {name}" for name in library.left_out)
    text = Template(Path(__file__).with_name(SCRIPT_FILE).read_text()).substitute(
        recipe=recipe.name,
        order=order,
        file=library.file_name,
        read="\n".join(read_commands(design)),
        gates="\n".join(gate_commands(recipe.structure)),
        cells="\n".join(cell_commands(recipe.script, order, usable, usable, then="; topo; stime -p")),
        liberty=liberty,
    )
    files = {SCRIPT_FILE: text, CONSTRAINTS_FILE: conditions.for_abc}
    if ADDERS[recipe.adder] == RIPPLE_FILE:
        files[RIPPLE_FILE] = RIPPLE
    if library.generic:
        files[library.file_name] = GENERIC_LIBRARY.read_text()
    return files
