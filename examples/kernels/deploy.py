"""The softmax of softmax.py, with its config picked by a tuned heuristic in two ways.

from heuristic import rank
run = with_no_timing(rank)
run(out, x)
"""

import triton
from softmax import KERNEL, launch, softmax

from aeaccel_kernels.adapters import direct, prune


def with_no_timing(rank):
    run = direct(rank, KERNEL.configs, launch, KERNEL.legal)
    return lambda out, x: run({"rows": x.shape[0], "cols": x.shape[1], "dtype": x.dtype}, out, x)


def with_autotune(rank, **options):
    def problem(args):
        return {"rows": args["rows"], "cols": args["cols"], "dtype": args["x"].dtype}

    tuned = triton.autotune(
        [triton.Config({"block_rows": c["block_rows"]}, num_warps=c["num_warps"]) for c in KERNEL.configs],
        key=["rows", "cols"],
        prune_configs_by=prune(rank, problem, top_k=2, why_not=KERNEL.legal),
        **options,
    )(softmax)

    def run(out, x):
        rows, cols = x.shape
        width = triton.next_power_of_2(cols)
        tuned[lambda config: (triton.cdiv(rows, config["block_rows"]),)](out, x, rows, cols, width=width)
        return tuned

    return run
