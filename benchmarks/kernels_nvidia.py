"""NVIDIA's picks for the GEMM tables' shapes, as JSON. Needs nvidia-matmul-heuristics, but no GPU.

    python benchmarks/kernels_nvidia.py > picks.json

The library is asked as for Triton, and as for CUTLASS 3, whose model knows Hopper's instructions. Of each
ranking, the first config that our kernel can express is kept, and timed with both kinds of load.
"""

import json
import os
import sys

import nvMatmulHeuristics as nv
from kernels_tables import WITH_PICKS, chosen_shapes

from aeaccel_kernels.builtin.gemm import KERNEL
from aeaccel_kernels.device import H100

TARGETS = {
    "nvidia-triton": nv.NvMatmulHeuristicsTarget.TRITON,
    "nvidia-cutlass3": nv.NvMatmulHeuristicsTarget.CUTLASS3,
}
LAYOUT = nv.NvMatmulHeuristicsMatmulLayout.NT_ROW_MAJOR


def translate(pick, problem, impl):
    tile = block_m, block_n, block_k = pick.cta_tile_m, pick.cta_tile_n, pick.cta_tile_k
    if any(size < 16 or size & (size - 1) for size in tile):
        return None
    if 2 * (block_m + block_n) * block_k * pick.stages > H100.shared_bytes:
        return None
    warps = block_m * block_n // (pick.warp_tile_m * pick.warp_tile_n)
    if impl == "nvidia-cutlass3":  # Its warp tiles mean something else, so take the usual count for the tile.
        warps = 8 if block_m * block_n > 128 * 128 else 4
    return {
        "block_m": block_m,
        "block_n": block_n,
        "block_k": block_k,
        # Its rasterisation has no exact match here. 8 is the usual choice, and that of most of our space.
        "group_m": 8,
        "split_k": pick.split_k,
        "tma": 1,
        "num_stages": pick.stages,
        "num_warps": warps,
    }


def main():
    picks, keep = [], []
    shapes = [shape for part in WITH_PICKS for shape in chosen_shapes(part)]
    for impl, target in TARGETS.items():
        flags = nv.NvMatmulHeuristicsFlags.PERF_MODEL_BASED_AUTO_TUNING
        library = nv.NvMatmulHeuristicsInterface(target, precision="TST", flags=flags)
        keep.append(library)
        gpu = library.createHardwareDescriptor()
        library.setHardwarePredefinedGpu(gpu, nv.NvMatmulHeuristicsNvidiaGpu.H100_SXM)
        library.loadInternalDiscoverySet(LAYOUT, gpu)
        for shape in shapes:
            problem = shape.problem
            ranking = library.get_with_mnk(problem["m"], problem["n"], problem["k"], LAYOUT, 32, gpu)
            configs = (translate(entry["kernel"], problem, impl) for entry in ranking)
            if config := next((c for c in configs if c and not KERNEL.legal(problem, c)), None):
                picks += [
                    {"problem": problem, "impl": impl, "config": config | {"tma": tma}} for tma in (0, 1)
                ]
    json.dump(picks, sys.stdout)
    sys.stdout.flush()
    os._exit(0)  # The library crashes on teardown.


if __name__ == "__main__":
    main()
