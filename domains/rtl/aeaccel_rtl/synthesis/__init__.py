"""Mapping designs to a cell library with Yosys and ABC, and measuring their area, delay and power."""

from aeaccel_rtl.synthesis.figures import OBJECTIVES, Figures, Goal
from aeaccel_rtl.synthesis.flow import Flow
from aeaccel_rtl.synthesis.library import Library, read_library
from aeaccel_rtl.synthesis.opensta import retime, tool_folders
from aeaccel_rtl.synthesis.own import command_paths, run_own_synthesis
from aeaccel_rtl.synthesis.recipes import Recipe
from aeaccel_rtl.synthesis.sweep import Sweep

__all__ = [
    "OBJECTIVES",
    "Figures",
    "Flow",
    "Goal",
    "Library",
    "Recipe",
    "Sweep",
    "command_paths",
    "read_library",
    "retime",
    "run_own_synthesis",
    "tool_folders",
]
