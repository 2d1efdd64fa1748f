"""`aeaccel sched`: simulate and evolve scheduling policies."""

from pathlib import Path
from typing import Annotated

import typer

import aeaccel

app = typer.Typer(help="Simulate and evolve policies that place pods on a GPU cluster.", no_args_is_help=True)

Nodes = Annotated[Path | None, typer.Option(help="The node list (CSV). Default: the embedded trace.")]
Pods = Annotated[Path | None, typer.Option(help="The pod list (CSV). Default: the embedded trace.")]
Trace = Annotated[
    str | None,
    typer.Option(help="One of Alibaba's pod lists, such as default, after: aeaccel data fetch alibaba-gpu"),
]
Load = Annotated[float, typer.Option(help="GPU demand over the fleet's capacity: 1.3 means 130%.")]


@app.command()
def simulate(
    nodes: Nodes = None,
    pods: Pods = None,
    trace: Trace = None,
    policy: Annotated[
        str, typer.Option(help="first-fit, best-fit, alphaevolve, fgd, or a file.")
    ] = "best-fit",
    load: Load = 1.3,
    seed: Annotated[
        list[int] | None,
        typer.Option(min=0, max=2**31 - 2, help="Repeat it for a mean. Default: the FGD paper's 42 to 51."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    unsafe_no_sandbox: Annotated[
        bool, typer.Option("--unsafe-no-sandbox", help="Run a policy file without the sandbox.")
    ] = False,
) -> None:
    """Score one policy: the share of the fleet's GPUs that it allocates."""
    from aeaccel_scheduling.task import TEST, scheduling

    task = scheduling(nodes, pods, trace, load)
    from aeaccel_scheduling.simulation import report

    result = report(task, policy, seed or TEST, unsafe_no_sandbox)
    if as_json:
        return aeaccel.print_json(result)
    scores = result["by_seed"]
    spread = f"mean of {len(scores)} seeds, from {min(scores):.2f} to {max(scores):.2f}"
    print(
        f"{result['policy']}: {result[task.metric]:.2f}% of GPUs allocated at {load:.0%} load "
        f"({spread if len(scores) > 1 else f'seed {(seed or TEST)[0]}'})"
    )
    for label, text in result["insights"].items():
        print(f"{'Worst seed, ' if len(scores) > 1 else ''}{label}: {text}")


@app.command()
@aeaccel.run_command
def evolve(nodes: Nodes = None, pods: Pods = None, trace: Trace = None, load: Load = 1.3) -> "aeaccel.Task":
    """Evolve a policy from best fit, and compare it with every baseline on held-out workloads."""
    return aeaccel.builtin_task("scheduling", nodes=nodes, pods=pods, trace=trace, load=load)
