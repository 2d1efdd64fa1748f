"""Finding Icarus and Verilator, and what the sandbox must grant for them to run."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from aeaccel import InputError
from aeaccel_rtl.kept import kept

ICARUS, VERILATOR = "icarus", "verilator"
PROGRAMS = {ICARUS: "iverilog", VERILATOR: "verilator"}
OWN_PREFIX = Path(sys.prefix, "libexec", "simulators")
"""Where `install` puts them. The sandbox can read the interpreter's `libexec` as it is."""

_OLDEST = {ICARUS: "11.0", VERILATOR: "5.036"}
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_ALREADY_GRANTED = (OWN_PREFIX.resolve(), Path("/usr/bin"), Path("/usr/local/bin"))
# What each needs of the prefix that it is installed in, with conda's compiler if that is there.
_PARTS = {
    ICARUS: "bin/iverilog bin/vvp lib*/ivl lib/lib*.so*",
    VERILATOR: """bin/verilator* bin/perl bin/make bin/*-conda-linux-gnu-* include/verilated* include/vltstd
        share/verilator/bin share/verilator/include lib/lib*.so* lib/perl5 lib/gcc libexec/gcc
        *-conda-linux-gnu""",
}


@dataclass(frozen=True)
class Simulators:
    names: dict[str, str]
    """Those that can run, such as `{"icarus": "Icarus Verilog 13.0"}`."""
    missing: dict[str, str]
    """Why each of the others cannot."""
    programs: dict[str, Path]
    read: list[Path]
    env: dict[str, str]
    runtime: dict[str, bytes] = field(default_factory=dict, repr=False, compare=False)
    """Verilator's object files that no design changes. The first build fills it, and later ones reuse it."""

    def program(self, simulator: str) -> Path:
        if simulator not in self.programs:
            reason = self.missing.get(simulator, f"the simulators are {' and '.join(PROGRAMS)}")
            raise InputError(f"cannot simulate with {simulator}: {reason}")
        return self.programs[simulator]

    @contextmanager
    def keeping_runtime(self) -> Iterator[None]:
        """Fills `runtime` from the cache, or the cache from it. Build only the user's own design inside."""
        # A new Verilator, or a new compiler beside it or on the system's path, changes its folder's date.
        folders = [*(program.parent for program in self.programs.values()), *map(Path, _SYSTEM_PATH)]
        dates = [(folder, folder.stat().st_mtime) for folder in folders if folder.is_dir()]
        with kept("verilator", self.names, dates) as files:
            self.runtime.update({name: bytes.fromhex(text) for name, text in files.items()})
            yield
            files.update({name: content.hex() for name, content in self.runtime.items()})


class _Unusable(Exception):
    pass


def find_simulators() -> Simulators:
    """Takes the first of each that is recent enough: from `OWN_PREFIX`, or else from PATH."""
    found = Simulators({}, {}, {}, [], {})
    for simulator, name in PROGRAMS.items():
        reasons = []
        for program in _candidates(name):
            try:
                found.names[simulator] = _examine(simulator, program)
            except _Unusable as reason:
                reasons.append(str(reason))
            else:
                found.programs[simulator] = program
                found.read.extend(path for path in _grants(simulator, program) if path not in found.read)
                break
        else:
            found.missing[simulator] = reasons[0] if reasons else f"{name} is not installed"
    if found.programs:
        # The interpreter's folder comes first, since conda's Verilator brings a Python of its own.
        folders = [Path(sys.executable).parent, *(program.parent for program in found.programs.values())]
        found.env["PATH"] = ":".join(dict.fromkeys([*map(str, folders), *_SYSTEM_PATH]))
        found.env["LIBPYTHON_LOC"] = _libpython()
    return found


def _candidates(name: str) -> list[Path]:
    folders = [str(OWN_PREFIX / "bin"), *filter(os.path.isabs, os.get_exec_path())]
    paths = filter(None, (shutil.which(name, path=folder) for folder in folders))
    return list(dict.fromkeys(Path(path).resolve() for path in paths))


def _examine(simulator: str, program: Path) -> str:
    """Its name and version."""
    match = re.search(r"(Icarus Verilog|Verilator)(?: version)? (\d+\.\d+)", _ask(program, "-V"))
    if not match:
        raise _Unusable(f"{program} does not run, or gives no version")
    name, oldest = f"{match[1]} {match[2]}", _OLDEST[simulator]
    if float(match[2]) < float(oldest):
        raise _Unusable(f"{program} is {name}, and cocotb needs {oldest} or later")
    path = ":".join([str(program.parent), *_SYSTEM_PATH])
    for tool in ("vvp",) if simulator == ICARUS else ("make", _compiler(program)):
        if not shutil.which(tool, path=path):
            raise _Unusable(f"{name} needs {tool}, which is not in {path}")
    _libpython()
    return name


def _ask(program: Path, *words: str) -> str:
    env = {"PATH": ":".join([str(program.parent), *_SYSTEM_PATH])}  # As in the sandbox.
    try:
        return subprocess.run([program, *words], capture_output=True, text=True, env=env).stdout
    except OSError as error:
        raise _Unusable(f"{program} does not run: {error.strerror}") from error


def _compiler(verilator: Path) -> str:
    rules = Path(_ask(verilator, "--getenv", "VERILATOR_ROOT").strip(), "include", "verilated.mk")
    match = re.search(r"(?m)^CXX *= *(\S+)", rules.read_text()) if rules.is_file() else None
    if not match:
        raise _Unusable(f"{verilator} is incomplete: {rules} names no compiler")
    return match[1]


def _libpython() -> str:
    from find_libpython import find_libpython

    if not (library := find_libpython()):
        raise _Unusable("cocotb needs Python's shared library: install libpython (Debian's python3-dev)")
    return str(library)


def _grants(simulator: str, program: Path) -> Iterator[Path]:
    """Never the prefix itself, which may be a home folder."""
    if any(program.is_relative_to(folder) for folder in _ALREADY_GRANTED):
        return
    prefix = program.parent.parent
    for pattern in _PARTS[simulator].split():
        # Of the interpreter's own prefix the sandbox has all but `share`, and a run scans what it grants.
        if pattern.startswith("share") or prefix != Path(sys.prefix).resolve():
            yield from (path.resolve() for path in prefix.glob(pattern) if path.exists())
