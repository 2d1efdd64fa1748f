"""The RTL task: the user's module, its baseline, and the cascade."""

import functools
import logging
from pathlib import Path
from typing import Literal

from aeaccel import InputError, Stage, Task, read_text, require_extra
from aeaccel_rtl.intent import Intent

_SMALL_GATES = 1500
"""Up to here, reorderings are cheap, and more of them confirm smaller gains."""


def rtl(
    files: list[Path] | None = None,
    top: str | None = None,
    objective: Literal["area", "delay", "adp", "power"] = "adp",
    max_delay: float | None = None,
    liberty: Path | None = None,
    includes: list[Path] | None = None,
    defines: list[str] | None = None,
    parameters: list[str] | None = None,
    assume: list[str] | None = None,
    clock: str | None = None,
    reset: str | None = None,
    reset_cycles: int = 1,
    start: Literal["any", "zero"] = "any",
    proof_seconds: float = 20,
    driver: str | None = None,
    load: float | None = None,
    bench: list[Path] | None = None,
    sdc: Path | None = None,
    synthesis: str | None = None,
    allow_read: list[Path] | None = None,
) -> Task:
    """Make a Verilog module smaller or faster, with a proof. By default, an int8 multiply-accumulate."""
    require_extra("rtl", "pyosys", "pyslang", "cocotb", "numba")
    from aeaccel_rtl.admit import Original, gates
    from aeaccel_rtl.checks import cores, library_path
    from aeaccel_rtl.confined import PRELOAD, as_input_error, open_tools
    from aeaccel_rtl.proof import Prover
    from aeaccel_rtl.search.cascade import METRIC, SHIPPED, Cascade, Orders
    from aeaccel_rtl.search.description import description
    from aeaccel_rtl.search.results import conclude
    from aeaccel_rtl.search.signoff import Signoff, simulates_as_gates
    from aeaccel_rtl.simulation import Cosimulation, find_simulators
    from aeaccel_rtl.source import read_layout
    from aeaccel_rtl.sources import MAX_MB, included_files, read_design
    from aeaccel_rtl.synthesis import Flow, Goal, command_paths, read_library, tool_folders

    if not proof_seconds > 0:
        raise InputError(f"the time for a proof must be above 0, not {proof_seconds}")
    design = read_design(files or ["mac_int8"], top, includes or (), defines or (), parameters or ())
    intent = Intent(tuple(assume or ()), clock, reset, reset_cycles, start)
    liberty, simulators = library_path(liberty), find_simulators()
    flow = Flow(read_library(liberty), Goal(objective, max_delay), intent, driver, load)
    named = [*files, *included_files(design, files[0])] if files else []
    benches = {path.name: read_text(path, MAX_MB) for path in bench or ()}
    constraints = read_text(sdc, MAX_MB) if sdc else None
    granted = [*simulators.read, *tool_folders(), *(command_paths(synthesis) if synthesis else ())]
    # The original is the user's own, and as trusted as an evaluator. It needs a process, but no confinement.
    with open_tools(unsafe=True, env=simulators.env) as tools, as_input_error(), simulators.keeping_runtime():
        original = Original.read(tools, design)
        circuit = original.circuit
        layout, prover = read_layout(tools, circuit), Prover(tools, circuit, intent)
        cosimulation = Cosimulation(simulators, circuit, intent, flow.library.models)
        logging.getLogger("aeaccel").warning(
            "Finding the best Yosys recipe for %s. The first time, this can take minutes.", design.top
        )
        baseline = flow.baseline(tools, circuit, cores())
        as_gates = simulates_as_gates(tools, cosimulation, circuit, baseline[0])
        signoff = Signoff(
            flow, cosimulation, cosimulation.usable(tools), as_gates, benches, synthesis, constraints
        )
    cascade = Cascade(original, layout, prover, flow, baseline, signoff, proof_seconds)
    size = gates(circuit.netlist)
    orders = range(4, 13 if size <= _SMALL_GATES / 3 else 11 if size <= _SMALL_GATES else 9)
    return Task(
        layout.program,
        [Stage(cascade.prove, cases=0), Stage(cascade.measure)],
        name=f"rtl-{design.top}",
        description=description(cascade, intent.assume),
        metric=METRIC,
        train=[Orders((0,))],
        validation=[Orders((1, 2, 3), 2, own_tool=bool(synthesis))],
        test=[Orders((order,), 3, signoff=order == orders[0]) for order in orders],
        conclude=functools.partial(conclude, liberty and liberty.absolute()),
        confirm=True,
        ships=SHIPPED,
        preload=(
            *PRELOAD,
            "aeaccel_rtl.search.cascade",
            "aeaccel_rtl.source.shipping",
            "aeaccel_rtl.lint.compiled",
        ),
        env=simulators.env,
        tools=[*granted, *(allow_read or ())],
        inputs=[path for path in (*named, liberty, *(bench or ()), sdc) if path and path.is_file()],
        settings={
            "proposers": ["structures", "model"],
            "timeout": 3600 if synthesis else 300 + size // 50,
            "memory_mb": 8192,
            "finalists": 3,
            "population": {"islands": 2, "features": ["area", "delay"]},
        },
    )
