"""Running a user's own cocotb bench."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from aeaccel import InputError
from aeaccel_rtl.confined import Tools, confined, write_files
from aeaccel_rtl.design import Design
from aeaccel_rtl.simulation.drivers import build, run_tests
from aeaccel_rtl.simulation.simulators import Simulators


def run_bench(
    tools: Tools,
    simulators: Simulators,
    design: Design,
    bench: Mapping[str, str],
    simulator: str,
    seconds: float = 300,
) -> int:
    """Return the number of tests that passed. Raises `CandidateError` if any failed, or none ran.

    `bench` holds text by relative path: the test module first, then the modules and data that it reads.
    It runs with seed 0 in the folder that those paths start from. Verilator ignores the design's delays.
    """
    module = Path(next(iter(bench), ""))
    if module.suffix != ".py" or "." in module.stem:
        raise InputError(f"{module}: a cocotb bench is a Python module, such as test_{design.top}.py")
    program = simulators.program(simulator)
    passed, runtime = confined(tools, _run, simulator, program, simulators.runtime, design, bench, seconds)
    simulators.runtime.update(runtime)
    return passed


def _run(
    simulator: str,
    program: Path,
    runtime: Mapping[str, bytes],
    design: Design,
    bench: Mapping[str, str],
    seconds: float,
) -> tuple[int, dict[str, bytes]]:
    built = build(simulator, program, design, runtime, public=True)
    write_files(bench)
    return run_tests(simulator, design.top, Path(next(iter(bench))), seconds), built
