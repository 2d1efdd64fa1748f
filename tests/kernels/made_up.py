"""A small table of GEMM timings from a formula, as a user would name its columns."""

import itertools
import math

HEADER = "M,N,K,dtype,BLOCK_M,BLOCK_N,num_warps,time_ms"
SHAPES = list(itertools.product((8, 100, 700, 5000), (96, 640, 3072), (160, 4000)))
CONFIGS = list(itertools.product((16, 128), (32, 128), (4,)))


def time_ms(m, n, k, block_m, block_n, warps):
    waves = math.ceil(math.ceil(m / block_m) * math.ceil(n / block_n) / 132)
    return round(0.002 + waves * k * (block_m + block_n) * 2e-7 / warps, 6)


def text(shapes=SHAPES):
    rows = [(*shape, "float16", *config, time_ms(*shape, *config)) for shape in shapes for config in CONFIGS]
    return "".join(f"{line}\n" for line in [HEADER, *(",".join(map(str, row)) for row in rows)])
