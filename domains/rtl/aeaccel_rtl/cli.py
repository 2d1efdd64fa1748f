"""`aeaccel rtl`: optimise, prove and measure Verilog."""

import time
import traceback
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import aeaccel

app = typer.Typer(
    help="Make Verilog smaller or faster, with a proof that it is the same.", no_args_is_help=True
)

Files = Annotated[list[Path], Argument(metavar="FILE...", help="The sources, or a reference design's name.")]
Top = Annotated[str | None, Option(metavar="M", help="The top module, unless the files have only one.")]
Includes = Annotated[list[Path] | None, Option("--include", "-I", metavar="DIR", help="Where includes lie.")]
Defines = Annotated[list[str] | None, Option("--define", "-D", metavar="NAME[=VALUE]", help="A macro.")]
Parameters = Annotated[
    list[str] | None, Option("--parameter", "-G", "-P", metavar="NAME=VALUE", help="For the top module.")
]
Objective = Annotated[Literal["area", "delay", "adp", "power"], Option(help="adp is area x delay.")]
MaxDelay = Annotated[float | None, Option(metavar="NS", help="Designs slower than this come last.")]
Liberty = Annotated[
    Path | None, Option(metavar="FILE", help="A cell library, or ihp-sg13g2. Default: a generic one.")
]
Driver = Annotated[str | None, Option(metavar="CELL", help="The buffer that drives each input.")]
Load = Annotated[float | None, Option(metavar="PF", help="The load on each output.")]
Assume = Annotated[
    list[str] | None, Option(metavar="EXPR", help="Always true of the inputs, as in 'b != 0'.")
]
Clock = Annotated[str | None, Option(metavar="PORT", help="Default: whatever clocks the registers.")]
Reset = Annotated[str | None, Option(metavar="PORT", help="Asserted at the start; '!rst_n' if active low.")]
ResetCycles = Annotated[int, Option(min=1, metavar="N", help="How long the first reset lasts.")]
Start = Annotated[Literal["any", "zero"], Option(help="What registers with no initial value first hold.")]
More = Annotated[list[Path] | None, Option(metavar="FILE", help="One more source. May be repeated.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Unsafe = Annotated[bool, Option("--unsafe-no-sandbox", help="Run the tools without the sandbox.")]

_EXIT = {"proved": 0, "refuted": 1, "undecided": 3}


@app.callback()
def _installed() -> None:
    aeaccel.require_extra("rtl", "pyosys", "pyslang", "cocotb", "numba")


@app.command()
@aeaccel.run_command
def optimize(
    files: Files,
    top: Top = None,
    objective: Objective = "adp",
    max_delay: MaxDelay = None,
    liberty: Liberty = None,
    includes: Includes = None,
    defines: Defines = None,
    parameters: Parameters = None,
    assume: Assume = None,
    clock: Clock = None,
    reset: Reset = None,
    reset_cycles: ResetCycles = 1,
    start: Start = "any",
    proof_time: Annotated[str, Option(metavar="20s", help="The time for each proof.")] = "20s",
    driver: Driver = None,
    load: Load = None,
    bench: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Your cocotb test module; repeat it for its helpers.")
    ] = None,
    sdc: Annotated[Path | None, Option(metavar="FILE", help="Constraints for OpenSTA.")] = None,
    synthesis: Annotated[
        str | None, Option(metavar="CMD", help="Your own synthesis, which picks among the finalists.")
    ] = None,
    allow_read: Annotated[list[Path] | None, Option(metavar="DIR", help="What else CMD may read.")] = None,
) -> "aeaccel.Task":
    """Evolve a proved rewrite that beats the best Yosys recipe on the original."""
    options = dict(locals())
    seconds = aeaccel.option_seconds("--proof-time", options.pop("proof_time"))
    return aeaccel.builtin_task("rtl", proof_seconds=seconds, **options)


@app.command()
def equiv(
    a: Annotated[Path, Argument(metavar="A", help="The original.")],
    b: Annotated[Path, Argument(metavar="B", help="The rewrite.")],
    top: Top = None,
    top_b: Annotated[str | None, Option(metavar="M", help="B's top module, if it has another name.")] = None,
    shared: Annotated[list[Path] | None, Option("--with", metavar="FILE", help="A source for both.")] = None,
    with_a: More = None,
    with_b: More = None,
    includes: Includes = None,
    defines: Defines = None,
    parameters: Parameters = None,
    assume: Assume = None,
    clock: Clock = None,
    reset: Reset = None,
    reset_cycles: ResetCycles = 1,
    start: Start = "any",
    max_time: Annotated[
        str, Option("--max-time", "--timeout", metavar="60s", help="Then it is undecided.")
    ] = "60s",
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the miter and waveform. Default: under runs/, if refuted."),
    ] = None,
    as_json: Json = False,
    unsafe_no_sandbox: Unsafe = False,
) -> None:
    """Prove that B does what A does. Exits with 0 if proved, 1 refuted, 2 rejected, 3 undecided."""
    from aeaccel_rtl import checks
    from aeaccel_rtl.intent import Intent
    from aeaccel_rtl.sources import read_design

    if out and out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise aeaccel.InputError(f"{out} exists already. Choose another folder.")
    options = (includes or (), defines or (), parameters or ())
    first = read_design([*(shared or ()), *(with_a or ()), a], top, *options)
    second = read_design([*(shared or ()), *(with_b or ()), b], top_b or top, *options)
    intent = Intent(tuple(assume or ()), clock, reset, reset_cycles, start)
    seconds = aeaccel.option_seconds("--max-time", max_time)
    try:
        found = checks.equiv(first, second, intent, seconds, unsafe_no_sandbox)
        if not out and found.verdict.status == "refuted":
            out = Path("runs", f"equiv-{first.top}-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**6}")
        if out:
            checks.save(out, found.files)
    except aeaccel.RunError as error:  # Its exit status, 1, would read as a refutation.
        raise aeaccel.InputError(str(error)) from None
    except (ArithmeticError, AssertionError, LookupError, MemoryError, RecursionError, TypeError, ValueError):
        traceback.print_exc()  # A fault of ours is no refutation either.
        raise typer.Exit(_EXIT["undecided"]) from None
    written = [str(out / name) for name in found.files] if out else []
    if as_json:
        aeaccel.print_json(found.verdict.to_json() | {"files": written})
    else:
        aeaccel.say("\n".join([found.verdict.text, *(f"Wrote {name}" for name in written)]))
    raise typer.Exit(_EXIT[found.verdict.status])


@app.command()
def measure(
    files: Files,
    top: Top = None,
    objective: Objective = "adp",
    max_delay: MaxDelay = None,
    liberty: Liberty = None,
    recipe: Annotated[str | None, Option(metavar="NAME", help="One recipe, in place of the sweep.")] = None,
    includes: Includes = None,
    defines: Defines = None,
    parameters: Parameters = None,
    clock: Clock = None,
    reset: Reset = None,
    driver: Driver = None,
    load: Load = None,
    as_json: Json = False,
    unsafe_no_sandbox: Unsafe = False,
) -> None:
    """Give a design's area, delay and power under the best Yosys recipe."""
    from aeaccel_rtl import checks
    from aeaccel_rtl.intent import Intent
    from aeaccel_rtl.search.wording import figures_line
    from aeaccel_rtl.sources import read_design
    from aeaccel_rtl.synthesis import Flow, Goal, read_library

    design = read_design(files, top, includes or (), defines or (), parameters or ())
    library = read_library(checks.library_path(liberty))
    flow = Flow(library, Goal(objective, max_delay), Intent(clock=clock, reset=reset), driver, load)
    sweep = checks.measure(design, flow, recipe, unsafe_no_sandbox)
    best, rows = sweep[0], [checks.figures_json(figures) for figures in sweep]
    if as_json:
        facts = {
            "library": library.name,
            "generic_library": library.generic,
            "conditions": flow.conditions.text,
        }
        detail = {"path": best.path, "cells": dict(best.cells), "black_boxes": list(best.black_boxes)}
        return aeaccel.print_json(
            {**rows[0], "in_time": flow.goal.met(best), **facts, **detail, "recipes": rows}
        )
    aeaccel.say(f"{design.top}: {figures_line(rows[0])}, by recipe {best.recipe.name}")
    if not flow.goal.met(best):
        aeaccel.say(f"No recipe meets the limit of {max_delay:g} ns.")
    aeaccel.say(f"The best for {objective} of {sweep.scope}.")
    aeaccel.say(f"On {checks.library_text(library)}: {flow.conditions.text}.")
    if best.black_boxes:
        aeaccel.say(f"Black boxes: {', '.join(best.black_boxes)}")
    aeaccel.say(f"Critical path: {best.path}")
