"""The one elaboration of a design, so that the proof and the score see the same circuit."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

from aeaccel import CandidateError
from aeaccel_rtl.confined import Tools, confined, rejected, write_files
from aeaccel_rtl.design import Design
from aeaccel_rtl.netlist import Netlist, read_netlist
from aeaccel_rtl.yosys import run_yosys

_LENIENT = ("--single-unit", "--allow-use-before-declare", "--relax-enum-conversions", "--timescale=1ns/1ps")
# The last is how `read_slang` stops at a net type such as supply0.
_CLASSIC_ONLY = re.compile('unsupported in design initialization|multiple asynchronous loads|"unreachable"')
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
    try:
        text, rtlil = confined(tools, _elaborate, design)
    except CandidateError as error:
        if design.classic or not _CLASSIC_ONLY.search(error.message):
            raise
        return elaborate(tools, replace(design, classic=True))
    return Circuit(design, read_netlist(text, design.top), rtlil)


def slang_arguments(design: Design) -> list[str]:
    words = ["--top", design.top, *_LENIENT]
    words += [word for folder in design.include_folders for word in ("-I", _pattern(folder))]
    words += [word for pair in design.defines.items() for word in ("-D", "=".join(pair))]
    words += [word for pair in design.parameters.items() for word in ("-G", "=".join(pair))]
    return [*words, *map(_pattern, design.sources)]


def read_commands(design: Design) -> list[str]:
    """The Yosys commands that elaborate the design, in a folder that holds its files."""
    if design.classic:
        if spaced := [folder for folder in design.include_folders if " " in folder]:
            raise rejected(
                f"{spaced[0]}: this design needs Yosys's own parser, which cannot search a folder of "
                "includes with a space in its name. Rename the folder."
            )
        words = [f"-I{folder}" for folder in design.include_folders]
        words += [f"-D{name}={value}" for name, value in design.defines.items()]
        words += [f'"./{name}"' for name in design.sources]
        chosen = "".join(f" -chparam {name} {value}" for name, value in design.parameters.items())
        read = [f"read_verilog -sv {' '.join(words)}", f"hierarchy -check -top {design.top}{chosen}"]
        read += ["setattr -unset keep_hierarchy", "setattr -mod -unset keep_hierarchy"]
    else:
        flags = "--empty-blackboxes --ignore-timing --ignore-assertions -Wno-index-oob -Wno-range-oob"
        read = [f"read_slang {flags} {' '.join(slang_arguments(design))}"]
    return [*read, "proc", "flatten", *_TIDY]


def _pattern(path: str) -> str:
    """`read_slang` takes no quotes, so a wildcard stands for each character that would end the word."""
    return re.sub(r"^(?=[-+])", "./", re.sub(r"[ ;#,$']", "?", path))


def _elaborate(design: Design) -> tuple[str, str]:
    write_files(design.files)
    run_yosys([*read_commands(design), "write_json .circuit.json", "write_rtlil .circuit.il"])
    return Path(".circuit.json").read_text(), Path(".circuit.il").read_text()
