"""Runs Helion's heuristic generator for kernels_tuning.py, in an interpreter that has Helion and torch.

Reads GEMM menus as JSON on standard input, and prints the index of the config chosen from each test menu.
"""

import json
import sys

import numpy as np
import torch
from helion import Config
from helion.autotuner import heuristic_generator as generator
from helion.autotuner.aot_kernel import extract_shape_features


def operands(problem):
    def matrix(rows, columns, name, dtype):
        strides = problem.get(f"{name}_stride0", problem[columns]), problem.get(f"{name}_stride1", 1)
        return torch.empty_strided(
            (problem[rows], problem[columns]), strides, dtype=getattr(torch, dtype), device="meta"
        )

    return matrix("m", "k", "a", problem["dtype"]), matrix(
        "k", "n", "b", problem.get("b_dtype", problem["dtype"])
    )


def key(problem):
    """What a user who knows GEMMs would give Helion as a custom key: sizes, their products, and layout."""
    m, n, k = problem["m"], problem["n"], problem["k"]
    layout = [problem.get("a_stride1", 1) == 1, problem.get("b_stride1", 1) == 1]
    aligned = [size % 16 == 0 for size in (m, n, k)]
    return [m, n, k, m * n, m * n * k, m / n, *map(int, layout + aligned)]


def clamped(config, problem):
    """Inductor shrinks a config to fit a small shape. The config that it came from gets that time too."""
    sizes = {f"block_{axis}": max(16, 1 << (problem[axis] - 1).bit_length()) for axis in "mnk"}
    small = {name: min(value, sizes.get(name, value)) for name, value in config.items()}
    return small | {"num_warps": min(small["num_warps"], small["block_m"] * small["block_n"] // 256)}


def position(config, menu):
    found = (each for each in (config, clamped(config, menu["problem"])) if each in menu["configs"])
    return next(map(menu["configs"].index, found), None)


def choose(train, test, tuned):
    def features(problem):
        if tuned:
            return {f"key_{at}": value for at, value in enumerate(key(problem))}
        return extract_shape_features(operands(problem))

    largest = max(
        train, key=lambda menu: (len(menu["configs"]), min(menu["problem"][axis] for axis in "mnk"))
    )
    configs = largest["configs"]
    places = [[position(config, menu) for config in configs] for menu in train]
    times = [
        [np.inf if at is None else menu["times"][at] for at in row]
        for menu, row in zip(train, places, strict=True)
    ]
    data = generator.ShapeConfigData(
        "gemm",
        [features(menu["problem"]) for menu in train],
        np.array(times),
        [Config(**config) for config in configs],
        [str(at) for at in range(len(train))],
        [str(at) for at in range(len(configs))],
    )
    # These are the steps of generate_heuristic, which itself asks for a GPU's name.
    target = generator.PerformanceTarget(verbose=False)
    kept = list(range(len(configs))) if tuned else generator.select_config_subset(data, target)[0]
    data.selected_config_indices = kept
    names = generator.select_shape_features(data.shape_features, verbose=False).selected_features
    backend = generator.get_backend(target.backend)
    scope = {}
    exec(
        backend.generate_heuristic("gemm", data, [data.configs[at] for at in kept], names).generated_code,
        scope,
    )
    arguments = key if tuned else operands
    return [position(configs[kept[scope["key_gemm"](*arguments(menu["problem"]))]], menu) for menu in test]


if __name__ == "__main__":
    menus = json.load(sys.stdin)
    halves = [[menu for menu in menus if menu["split"] == split] for split in ("train", "test")]
    print(json.dumps({"defaults": choose(*halves, False), "tuned": choose(*halves, True)}))
