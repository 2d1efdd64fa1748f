"""Building a design and running cocotb on it, in the sandbox's current folder.

cocotb's runner starts the simulation, but does not build: it would compile Verilator's runtime anew for
every design, optimised, which takes far longer than our simulations do.
"""

from __future__ import annotations

import logging
import os
import re
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from aeaccel import CandidateError, Outcome
from aeaccel_rtl.confined import write_files
from aeaccel_rtl.design import Design
from aeaccel_rtl.simulation.simulators import ICARUS

_BUILD = Path("aeaccel_build")
_BUILD_SECONDS = 600
_TIMESCALE = "1ns/1ps"
_MAKE = "VM_PARALLEL_BUILDS=0 VM_GLOBAL_FAST=runtime OPT_FAST=-O0 OPT_GLOBAL=-O0 OPT=-std=gnu++17"
_RUNTIME = ("verilated", "verilated_dpi", "verilated_threads", "verilated_vpi")


def failed(cause: str) -> CandidateError:
    return CandidateError(Outcome.INCORRECT, cause)


def build(
    simulator: str, program: Path, design: Design, runtime: Mapping[str, bytes], public: bool
) -> dict[str, bytes]:
    """Returns Verilator's `runtime` if it was given none.

    `public` is for a user's bench: it sees every signal, and the design's own assertions count.
    """
    write_files(design.files)
    _BUILD.mkdir()
    words = [f"-I{folder}" for folder in (*design.include_folders, os.curdir)]
    # As in the proof. Under other macros or widths, a rewrite's guard would choose the original.
    words += [f"-D{name}={value}" for name, value in {"SYNTHESIS": "1", **design.defines}.items()]
    words += [f"./{source}" for source in design.sources]
    if simulator != ICARUS:
        _verilate(program, design, ["--public-flat-rw" if public else "--no-assert", *words])
        return _compile(runtime)
    (_BUILD / "options").write_text(f"+timescale+{_TIMESCALE}\n")
    options = ["-g2012", "-grelative-include", "-gstrict-expr-width"]
    options += f"-f {_BUILD}/options -o {_BUILD}/sim.vvp -s {design.top}".split()
    options += [f"-P{design.top}.{name}={value}" for name, value in design.parameters.items()]
    # Icarus goes on without a parameter that it cannot read, and says so.
    _execute([str(program), *options, *words], fatal=r"(?m)^<command line>: error")
    return {}


def _verilate(program: Path, design: Design, words: list[str]) -> None:
    from cocotb_tools.config import libs_dir

    (_BUILD / "libs").symlink_to(libs_dir)  # Its own path may have a space, which make cannot take.
    options = f"""--cc --exe --vpi --prefix Vtop --Mdir {_BUILD} --top-module {design.top} -o {design.top}
        --no-timing --timescale {_TIMESCALE} --relative-includes --x-assign unique --output-split 0
        -Wno-fatal -Wno-lint -Wno-style -Wno-ENUMVALUE -Wno-BLKANDNBLK -Wno-PROCASSWIRE""".split()
    options += ["-LDFLAGS", f"-Llibs -lcocotbvpi_verilator -Wl,-rpath,{(_BUILD / 'libs').absolute()}"]
    options += [f"-G{name}={value}" for name, value in design.parameters.items()]
    _execute([str(program), *options, *words])


def _compile(runtime: Mapping[str, bytes]) -> dict[str, bytes]:
    """Most of the compiler's time goes on headers, so all the C++ is two files: the model and the runtime."""
    from cocotb_tools.config import share_dir

    with (_BUILD / "Vtop.cpp").open("ab") as model:
        model.write((share_dir / "lib/verilator/verilator.cpp").read_bytes())  # cocotb's main function.
    (_BUILD / "runtime.cpp").write_text("".join(f'#include "{part}.cpp"\n' for part in _RUNTIME))
    for name, content in runtime.items():
        (_BUILD / name).write_bytes(content)
    options = [*_MAKE.split(), f"PYTHON3={Path(sys.executable).name}", *(f"--old-file={n}" for n in runtime)]
    _execute(["make", "-C", str(_BUILD), "-f", "Vtop.mk", *options])
    return {} if runtime else {"runtime.o": (_BUILD / "runtime.o").read_bytes()}


def _execute(command: list[str], fatal: str | None = None) -> None:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", timeout=_BUILD_SECONDS)
    except subprocess.TimeoutExpired:
        raise CandidateError(Outcome.TIMED_OUT, f"{name} ran for over {_BUILD_SECONDS} s") from None
    except OSError as error:
        raise failed(f"{name} cannot start in the sandbox: {error}") from None
    if done.returncode or (fatal and re.search(fatal, done.stderr)):
        raise failed(f"{name} cannot compile it: {_errors(done.stderr)}")


def _errors(log: str) -> str:
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?i)error|sorry|fatal|\$finish|\$stop", line)]
    return "\n".join(line[:300] for line in errors[:5] or lines[-5:])


def run_tests(simulator: str, top: str, module: Path, seconds: float, plusargs: Sequence[str] = ()) -> int:
    """Run a cocotb test module on what `build` made, and return the number of tests that passed."""
    from cocotb_tools.runner import get_runner

    log, results = _BUILD / "log", (_BUILD / "results.xml").absolute()
    runner = get_runner(simulator)
    runner.log.setLevel(logging.CRITICAL)
    # cocotb's runner has no time limit, and takes its prefix and module path from this process's own.
    os.environ["SIM_CMD_PREFIX"] = f"timeout --foreground --signal=KILL {seconds:f}"
    sys.path.insert(0, str(module.parent.absolute()))
    began = time.monotonic()
    try:
        with suppress(RuntimeError):  # The exit status says little: the results file decides.
            runner.test(
                module.stem,
                top,
                hdl_toplevel_lang="verilog",
                seed=0,
                test_args=["-n"] if simulator == ICARUS else [],  # Or $stop would wait for commands.
                plusargs=list(plusargs),
                extra_env={"COCOTB_REWRITE_ASSERTION_FILES": module.name},
                build_dir=_BUILD,
                test_dir=os.curdir,
                results_xml=str(results),
                log_file=log,
            )
    finally:
        del sys.path[0], os.environ["SIM_CMD_PREFIX"]
    if time.monotonic() - began >= seconds:
        raise CandidateError(Outcome.TIMED_OUT, f"the simulation did not end within {seconds:g} s")
    return _passed(results, log)


def _passed(results: Path, log: Path) -> int:
    tests = list(ElementTree.parse(results).iter("testcase")) if results.exists() else []
    for test in tests:
        for failure in (*test.iter("failure"), *test.iter("error")):
            if failure.get("type") == "SimFailure":
                raise failed(
                    f"the simulation stopped during test {test.get('name')}, as on $finish or $fatal"
                )
            message = failure.get("message") or failure.text or ""
            raise failed(f"test {test.get('name')} failed: {failure.get('type')}: {message[:2000]}")
    if not (passed := sum(test.find("skipped") is None for test in tests)):
        cause = "all are skipped" if tests else _errors(log.read_text(errors="replace"))
        raise failed(f"the bench ran no test: {cause}")
    return passed
