"""`aeaccel kernels`: check and time kernels over shapes and configs, and tune heuristics for them."""

import math
import time
from pathlib import Path
from typing import Annotated, Any

import typer

import aeaccel
from aeaccel_kernels.ir.cli import evolve_ir

app = typer.Typer(
    help="Time Triton and Pallas kernels, and tune heuristics that pick their configs.", no_args_is_help=True
)

KernelName = Annotated[
    str,
    typer.Argument(
        help="gemm, attention, rmsnorm, pallas-gemm, pallas-gemm-tpu, or a Python file that defines KERNEL."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Unsafe = Annotated[bool, typer.Option("--unsafe-no-sandbox", help="Compile and measure without the sandbox.")]


@app.command()
def check(kernel: KernelName, as_json: Json = False, unsafe: Unsafe = False) -> None:
    """Compile every config for an H100 and run it in the interpreter. Needs no GPU."""
    from aeaccel_kernels import cascade
    from aeaccel_kernels.summary import count_outcomes

    summary = count_outcomes(cascade.check(kernel, unsafe=unsafe))
    _print({"kernel": kernel, **summary}, as_json)
    # A config may be invalid, as when it is too large. None may be wrong.
    if summary["outcomes"].keys() - {"invalid"} != {"ok"}:
        raise typer.Exit(1)


@app.command()
def sweep(
    kernel: KernelName,
    shapes: Annotated[
        Path | None,
        typer.Option(help="A CSV file of problems. Default: those of the kernel's embedded table."),
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(help="For shapes with no dtype column. Default: bfloat16.")
    ] = None,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Time only so many shapes, from both splits.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides the sample and the order of the shapes.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="The table (.csv.gz) to write or resume. Default: one in your cache.")
    ] = None,
    max_time: Annotated[
        str | None, typer.Option(help="Stop after so long, such as 9m. Run again to resume.")
    ] = None,
    timeout: Annotated[str, typer.Option(help="How long one config may take on one shape.")] = "30s",
    gpu: Annotated[int | None, typer.Option(help="The GPU to lease. Default: the first free one.")] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Use every GPU of a Dask cluster, or `local` for all here."),
    ] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Try failed cells again.")] = False,
    as_json: Json = False,
    unsafe: Unsafe = False,
) -> None:
    """Time every config of a kernel on every shape, on a GPU."""
    from aeaccel_kernels.loading import load_kernel, meeting_shapes
    from aeaccel_kernels.shapes import embedded_shapes, read_shapes, sample_shapes
    from aeaccel_kernels.summary import summarise_table
    from aeaccel_kernels.sweep import live, run_with_progress

    deadline = time.monotonic() + (aeaccel.option_seconds("--max-time", max_time) if max_time else math.inf)
    timeout_s = aeaccel.option_seconds("--timeout", timeout)
    if out and not (out.name.endswith(".csv.gz") and out.parent.is_dir()):
        raise aeaccel.InputError(f"{out}: --out must name a .csv.gz file in a folder that exists.")
    with meeting_shapes(kernel):
        chosen = read_shapes(shapes, load_kernel(kernel), dtype) if shapes else embedded_shapes(kernel, dtype)
    chosen = sample_shapes(chosen, sample or len(chosen), seed)
    with live(kernel, out, gpu, timeout_s, unsafe, cluster) as table:
        if retry_failed:
            table.forget_failures()
        left = run_with_progress(table, [table.cells(shape) for shape in chosen], deadline)
    state = {"state": "stopped" if left else "finished", "problems_left": left, "table": str(table.path)}
    _print(state | summarise_table(table.timings), as_json)
    if not left and not any(cell.config and cell.time_ms for cell in table.timings.cells):
        raise aeaccel.RunError(
            "no config gave a time. Mend the causes above, and run again with --retry-failed."
        )


def _names(purpose: str) -> Any:
    return typer.Option(metavar="A,B", help=purpose)


def _file(purpose: str) -> Any:
    return typer.Option(metavar="FILE", exists=True, dir_okay=False, help=purpose)


@app.command()
@aeaccel.run_command
def tune(
    context: typer.Context,
    table: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="A sweep's table, a CSV file or an AutoHeuristic log; or gemm (the default), attention or "
            "pallas-gemm for an embedded H100 table.",
        ),
    ] = None,
    kernel: Annotated[
        str | None, typer.Option(help="Instead of a table, time this kernel on a GPU. Cells are cached.")
    ] = None,
    shapes: Annotated[Path | None, _file("The shapes that matter, weighted by their count.")] = None,
    dtype: Annotated[str | None, _names("Only these, such as float16,bfloat16.")] = None,
    heuristic: Annotated[Path | None, _file("Your own rank(): the seed program and a baseline.")] = None,
    problem_columns: Annotated[str | None, _names("For a CSV file. Default: by their names.")] = None,
    config_columns: Annotated[str | None, _names("For a CSV file. Default: by their names.")] = None,
    time_column: Annotated[str | None, typer.Option(metavar="NAME", help="For a CSV file.")] = None,
    family: Annotated[str | None, _names("Shapes that share these columns stay on one side.")] = None,
    sm_count: Annotated[int | None, typer.Option(help="The device's multiprocessors.")] = None,
    shared_bytes: Annotated[int | None, typer.Option(help="Its shared memory for one block.")] = None,
    gpu: Annotated[int | None, typer.Option(help="The GPU to lease for --kernel.")] = None,
) -> "aeaccel.Task":
    """Evolve best/heuristic.py, which ranks a kernel's configs for any shape with no timing."""
    from aeaccel_kernels.findings import Findings
    from aeaccel_kernels.table import embedded_table

    if kernel:
        if table or problem_columns or config_columns or time_column:
            raise aeaccel.InputError(
                "--kernel makes its own table. Leave out --table and the column options."
            )
        unsafe, cluster = context.params["unsafe_no_sandbox"], context.params["cluster"]
        table = str(_measure(kernel, shapes, dtype, gpu, unsafe, cluster))
    embedded = table and embedded_table(table) and not Path(table).is_file()
    task = aeaccel.builtin_task(
        "tiling",
        **{"embedded" if embedded else "table": table},
        dtype=dtype,
        heuristic=heuristic,
        shapes=shapes,
        problem_columns=problem_columns,
        config_columns=config_columns,
        time_column=time_column,
        family=family,
        sm_count=sm_count,
        shared_bytes=shared_bytes,
    )
    assert isinstance(task.findings, Findings)
    if not task.test:  # Otherwise the notes follow the held-out scores.
        for note in task.findings.notes:
            aeaccel.complain(f"Note: {note}")
    return task


def _measure(
    kernel: str, shapes: Path | None, dtype: str | None, gpu: int | None, unsafe: bool, cluster: str | None
) -> Path:
    from aeaccel_kernels.loading import meeting_shapes
    from aeaccel_kernels.on_demand import measure, wanted_shapes
    from aeaccel_kernels.sweep import live

    with meeting_shapes(kernel):
        wanted = wanted_shapes(kernel, shapes, dtype)
    with live(kernel, gpu=gpu, unsafe=unsafe, cluster=cluster) as cache:
        return measure(cache, wanted)


@app.command()
@aeaccel.run_command
def evolve(
    kernel: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="A Python file that defines KERNEL and has EVOLVE blocks; or gemm, attention, rmsnorm or "
            "pallas-gemm.",
        ),
    ],
    shapes: Annotated[Path | None, _file("A CSV file of problems. Built-in kernels have their own.")] = None,
    dtype: Annotated[
        str | None, typer.Option(help="For shapes with no dtype column. Default: bfloat16.")
    ] = None,
    sample: Annotated[int, typer.Option(metavar="N", help="Use so many shapes, half of them held out.")] = 8,
    kernel_config: Annotated[
        str | None, typer.Option(metavar="A=1,B=2", help="Fix these values of the kernel's config.")
    ] = None,
) -> "aeaccel.Task":
    """Evolve a Triton or Pallas kernel's code. Without a GPU, candidates are checked but not timed."""
    from aeaccel_kernels.loading import BUILTIN

    source = {"builtin" if kernel in BUILTIN else "file": kernel}
    return aeaccel.builtin_task(
        "kernel", **source, shapes=shapes, dtype=dtype, sample=sample, kernel_config=kernel_config
    )


app.command("evolve-ir")(evolve_ir)


@app.command()
def show(
    table: Annotated[
        str, typer.Argument(help="A sweep's table, or gemm, attention or pallas-gemm.")
    ] = "gemm",
    as_json: Json = False,
) -> None:
    """Summarise a timing table. A kernel's name stands for its embedded H100 table."""
    from aeaccel_kernels.summary import summarise_table
    from aeaccel_kernels.table import embedded_table, read_timings

    path = embedded_table(table) or Path(table)
    _print({"table": str(path)} | summarise_table(read_timings(path)), as_json)


def _print(summary: dict[str, Any], as_json: bool) -> None:
    from aeaccel_kernels.summary import lines

    if as_json:
        return aeaccel.print_json(summary)
    for line in lines(summary):
        aeaccel.say(line)
