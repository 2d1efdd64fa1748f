"""Runs the deployment example in Triton's interpreter, which must be on before Triton is imported."""

import json

import numpy as np
from deploy import with_autotune, with_no_timing

from aeaccel_kernels import Array
from aeaccel_kernels.worker.host import HostTensor

asked, timed = [], []


def rank(problem, configs):
    asked.append(problem)
    return [dict(c) for c in sorted(configs, key=lambda c: (-c["block_rows"], c["num_warps"]))]


def bench(call, quantiles):
    """Each config seems faster than the last."""
    call()
    timed.append(1 / (1 + len(timed)))
    return [timed[-1]] * 3


def check(run, rows, cols):
    x = np.random.default_rng(0).standard_normal((rows, cols)).astype(np.float32)
    out, array = np.full_like(x, np.nan), Array(x.shape, "float32")
    result = run(HostTensor(array, out), HostTensor(array, x))
    np.testing.assert_allclose(out, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-4)
    return result


autotuned, direct = with_autotune(rank, do_bench=bench), with_no_timing(rank)
chosen = [check(autotuned, *shape).best_config.all_kwargs() for shape in [(7, 100), (7, 100), (2, 9000)]]
for _ in range(2):
    check(direct, 5, 33)
print(
    json.dumps(
        {"asked": asked, "timed": len(timed), "chosen": [[c["block_rows"], c["num_warps"]] for c in chosen]}
    )
)
