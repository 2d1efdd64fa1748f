"""Parsing a design with pyslang, as Yosys's `read_slang` does. It runs in the sandbox."""

from __future__ import annotations

from pyslang.driver import Driver

from aeaccel_rtl.confined import rejected, write_files
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import slang_arguments

# What `read_slang` adds by itself.
_AS_SYNTHESIS = ["-D", "SYNTHESIS=1"] + [
    f"--translate-off-format={tool},{word}_off,{word}_on"
    for tool in ("pragma", "synopsys", "synthesis")
    for word in ("translate", "synthesis")
]


def parse(design: Design) -> Driver:
    """Syntax errors are left among the trees' diagnostics."""
    write_files(design.files)
    driver = Driver()
    driver.addStandardArgs()
    words = (word.replace("\\", "\\\\").replace('"', '\\"') for word in slang_arguments(design))
    line = " ".join(["slang", *_AS_SYNTHESIS, *(f'"{word}"' for word in words)])
    if not (driver.parseCommandLine(line) and driver.processOptions() and driver.parseAllSources()):
        raise rejected(f"{', '.join(design.sources)}: slang cannot open these with the given options")
    return driver
