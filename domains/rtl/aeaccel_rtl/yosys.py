"""Running Yosys and finding its ABC. `python -m aeaccel_rtl.yosys SCRIPT` runs a script in that Yosys."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from aeaccel_rtl.confined import rejected

_LOG = Path("yosys.log")


def run_yosys(commands: Iterable[str]) -> str:
    """Run commands in the current folder, and return the log. Call it through `confined`.

    Yosys ends its process on an error, and its results depend on a global counter. So each run is a fork.
    """
    from pyosys import libyosys

    if not (child := os.fork()):
        try:
            log = os.open(_LOG, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(log, 1)
            os.dup2(log, 2)
            design = libyosys.Design()
            for command in commands:
                libyosys.run_pass(command, design)
            libyosys.log_flush()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitpid(child, 0)[1]
    text = _LOG.read_text(errors="replace")
    if status:
        errors = [line for line in text.splitlines() if "error:" in line.lower()]
        raise rejected("\n".join(errors[:5]) or f"Yosys stopped unexpectedly: {text[-300:]}")
    return text


def abc_program() -> Path:
    spec = find_spec("pyosys")
    assert spec and spec.origin
    return Path(spec.origin).with_name("yosys-abc")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m aeaccel_rtl.yosys SCRIPT")
    from pyosys import libyosys

    libyosys.run_pass(f"script {sys.argv[1]}", libyosys.Design())
