"""What `triton.autotune`, at its defaults, costs for each new shape over the GEMM's configs. Needs a GPU.

    python benchmarks/kernels_autotune.py OUT.json

The first shape also compiles every config, into an empty cache.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import torch
import triton
from kernels_tables import chosen_shapes
from triton.tools.tensor_descriptor import TensorDescriptor

from aeaccel import gpu_lease
from aeaccel_kernels.builtin.gemm import KERNEL, MAX_PARTIAL_BYTES, gemm, tiles

TOKENS = (1, 24, 200, 1000, 8192)
OPTIONS = ("num_stages", "num_warps")


def set_blocks(args):
    args["x"].block_shape = [args["block_m"], args["block_k"]]
    args["weight"].block_shape = [args["block_n"], args["block_k"]]


def tune(problem, tma, tensors):
    """The best time and config. A tuner's configs share their arguments, so each kind of load has one."""
    configs = [
        triton.Config(
            {name: value for name, value in config.items() if name not in OPTIONS},
            **{name: config[name] for name in OPTIONS},
            pre_hook=set_blocks if tma else None,
        )
        for config in KERNEL.configs
        if config["tma"] == tma and not KERNEL.legal(problem, config)
    ]
    out, x, weight, *work = tensors
    if tma:
        x, weight = (TensorDescriptor.from_tensor(tensor, [16, 16]) for tensor in (x, weight))
    tuner = triton.autotune(configs, key=["m", "n", "k"])(gemm)
    sizes = problem["m"], problem["n"], problem["k"]
    tuner[lambda config: (tiles(problem, config), config["split_k"])](out, x, weight, *work, *sizes)
    chosen = tuner.best_config.all_kwargs()
    return tuner.configs_timings[tuner.best_config][0], {name: chosen[name] for name in KERNEL.configs[0]}


def measure(problem):
    arrays = [KERNEL.output(problem), *KERNEL.inputs(problem)]
    tensors = [torch.randn(array.shape, dtype=torch.bfloat16, device="cuda") for array in arrays]
    tensors += [
        torch.zeros(MAX_PARTIAL_BYTES // 4, dtype=dtype, device="cuda")
        for dtype in (torch.float32, torch.int32)
    ]
    torch.cuda.synchronize()
    start = time.perf_counter()
    _, config = min((tune(problem, tma, tensors) for tma in (0, 1)), key=lambda result: result[0])
    torch.cuda.synchronize()
    return {"problem": problem, "seconds": time.perf_counter() - start, "config": config}


def main():
    shapes, results = chosen_shapes("gemm"), []
    with gpu_lease(0), tempfile.TemporaryDirectory() as cache:
        triton.knobs.cache.dir = cache
        for tokens in TOKENS:
            results.append(
                measure(next(s.problem for s in shapes if s.problem["m"] == tokens and s.split == "test"))
            )
            print(results[-1], flush=True)
            Path(sys.argv[1]).write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
