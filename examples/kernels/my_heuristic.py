"""A rule of thumb for the built-in GEMM, as a starting point and a baseline.

aeaccel kernels tune --heuristic examples/kernels/my_heuristic.py
"""

from math import log2


def rank(problem, configs):
    rows = min(max(problem["m"], 16), 128)

    def cost(config):
        shape = abs(log2(config["block_m"] / rows)) + abs(log2(config["block_n"] / 128))
        return shape + log2(config["split_k"]) - 0.1 * config["num_stages"]

    return sorted(configs, key=cost)
