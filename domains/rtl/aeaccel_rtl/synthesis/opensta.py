"""A second opinion on delay from OpenSTA, under the user's own constraints if they have any."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path
from string import Template
from typing import Any

from aeaccel import InputError
from aeaccel_rtl.confined import Tools, confined, write_files
from aeaccel_rtl.design import Design
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.synthesis.conditions import Conditions, choose_conditions
from aeaccel_rtl.synthesis.figures import Figures
from aeaccel_rtl.synthesis.library import Library

_HERE = Path(__file__).parent
_SECONDS = 600
_PERIOD = 0.001
"""In nanoseconds. With next to no period, slack is delay negated, whichever clock edges a path joins."""


def tool_folders() -> list[Path]:
    """What the sandbox must be allowed to read in order to run OpenSTA."""
    program = _program()
    if not program:
        return []
    prefix = program.parent.parent
    return [program, *(path for path in (prefix / "lib", prefix / "lib64") if path.is_dir())]


def retime(
    tools: Tools,
    library: Library,
    figures: Figures,
    design: Design,
    intent: Intent,
    sdc: str | None,
    conditions: Conditions | None = None,
) -> dict[str, Any] | None:
    """Time a mapped netlist again, or return None if OpenSTA's `sta` is not on `PATH`.

    `sdc` is the text of the user's constraints. The result has `tool`, the worst path's `report`, and in
    nanoseconds its `delay` (without an SDC) or its `slack` (with one).
    """
    program = _program()
    if not program:
        if sdc is not None:
            raise InputError(
                "an SDC file needs OpenSTA, and no `sta` is on PATH. Install it, or drop the SDC."
            )
        return None
    conditions = conditions or choose_conditions(library, None, None)
    clocks = dict.fromkeys([*figures.clocks, *filter(None, [intent.clock])])
    own = Template((_HERE / "conditions.sdc").read_text()).safe_substitute(
        period=_PERIOD, driver=conditions.driver.name, load=conditions.load
    )
    files = {
        "cells.lib": library.liberty(library.cells),
        # Older releases stop at `signed`, which means nothing to a netlist.
        "netlist.v": re.sub(r"(?m)^( *(?:input|output|inout|wire)) signed\b", r"\1", figures.netlist),
        "constraints.sdc": own if sdc is None else sdc,
        "time.tcl": (_HERE / "time.tcl").read_text(),
    }
    log = confined(tools, _run, str(program), files, {"TOP": design.top, "CLOCKS": " ".join(clocks)})
    return _read(log, sdc is not None)


def _program() -> Path | None:
    found = shutil.which("sta")
    return Path(found).resolve() if found else None


def _run(program: str, files: dict[str, str], variables: dict[str, str]) -> str:
    write_files(files)
    try:
        return subprocess.run(
            [program, "-no_init", "-no_splash", "-exit", "time.tcl"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**variables, "HOME": "."},
            errors="replace",
            timeout=_SECONDS,
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"Error: {error}"


def _read(log: str, has_sdc: bool) -> dict[str, Any]:
    """OpenSTA goes on after errors, and exits with 0."""
    errors = re.findall(r"(?m)^Error.*|^Warning.*constraints\.sdc.*not found.*", log)
    version = re.search(r"(?m)^version (\S+)", log)
    if errors or not version:
        cause = "\n".join(errors[:5]) or log[-300:]
        raise InputError(f"OpenSTA could not time the netlist{' with this SDC' if has_sdc else ''}: {cause}")
    slacks = [float(slack) for slack in re.findall(r"(?m)^\s*(\S+)\s+slack \(", log)]
    if has_sdc and not slacks:
        raise InputError(
            "the SDC constrains no path. It needs a clock, and delays on the inputs and outputs."
        )
    figure = (
        {"slack": min(slacks)} if has_sdc else {"delay": round(_PERIOD - min(slacks, default=_PERIOD), 4)}
    )
    return {"tool": f"OpenSTA {version[1]}", **figure, "report": log[version.end() :].strip()}
