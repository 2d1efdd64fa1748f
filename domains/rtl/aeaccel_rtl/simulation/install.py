"""Installs the simulators that are missing: `python -m aeaccel_rtl.simulation.install`.

It exits with 1 if one is still missing, and says why.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection

from aeaccel_rtl.simulation.simulators import ICARUS, OWN_PREFIX, PROGRAMS, VERILATOR, find_simulators

# Exact versions that are known to work, then any that should, since a platform or mirror may lack those.
_CONDA_PACKAGES = (
    {ICARUS: "iverilog=13", VERILATOR: "verilator=5.052"},
    {ICARUS: "iverilog>=11", VERILATOR: "verilator>=5.036"},
)
# The commands that install a package, and the packages for each simulator.
_SYSTEM_PACKAGES = {
    "apt-get": (("update -qq", "install -y -qq"), {ICARUS: "iverilog", VERILATOR: "verilator g++ make"}),
    "dnf": (("install -y",), {ICARUS: "iverilog", VERILATOR: "verilator gcc-c++ make"}),
    "zypper": (("--non-interactive install",), {ICARUS: "iverilog", VERILATOR: "verilator gcc-c++ make"}),
    "pacman": (("-S --needed --noconfirm",), {ICARUS: "iverilog", VERILATOR: "verilator gcc make"}),
    "brew": (("install",), {ICARUS: "icarus-verilog", VERILATOR: "verilator"}),
}


def main() -> int:
    found = find_simulators()
    if found.missing:
        _from_conda(found.missing)
        # The system's packages would only bring again a Verilator that is there and too old.
        _from_system([name for name in find_simulators().missing if not shutil.which(PROGRAMS[name])])
        found = find_simulators()
    print("Simulators:", ", ".join(found.names.values()) or "none")
    for simulator, reason in found.missing.items():
        print(f"Without {simulator}: {reason}. With micromamba, mamba or conda on PATH, this installs it.")
    return int(bool(found.missing))


def _from_conda(wanted: Collection[str]) -> None:
    # A shell that has them as functions names the programs in these variables.
    names = ("micromamba", "mamba", "conda", os.getenv("MAMBA_EXE", ""), os.getenv("CONDA_EXE", ""))
    if tool := next(filter(None, map(shutil.which, names)), None):
        for packages in _CONDA_PACKAGES:
            action = "install" if (OWN_PREFIX / "conda-meta").is_dir() else "create"
            options = ["-y", "-q", "-p", str(OWN_PREFIX), "--override-channels", "-c", "conda-forge"]
            if _run([tool, action, *options, *(packages[name] for name in wanted)]):
                return


def _from_system(wanted: Collection[str]) -> None:
    tool = next(filter(shutil.which, _SYSTEM_PACKAGES), None)
    if not tool or not wanted:
        return
    (*preparations, install), packages = _SYSTEM_PACKAGES[tool]
    sudo = [] if tool == "brew" or os.geteuid() == 0 else ["sudo", "-n"]  # It never asks for a password.
    for words in (*preparations, " ".join([install, *(packages[name] for name in wanted)])):
        _run([*sudo, tool, *words.split()])


def _run(command: list[str]) -> bool:
    print(shlex.join(command), flush=True)
    return bool(shutil.which(command[0])) and subprocess.run(command).returncode == 0


if __name__ == "__main__":
    sys.exit(main())
