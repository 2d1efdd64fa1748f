"""The Pallas GEMM in its TPU form. It is lowered and interpreted, and has never run on a TPU."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

from aeaccel_kernels import Config, Kernel, Problem, grid
from aeaccel_kernels.builtin.matmul import DENSE, padded


def step(x_tile: Any, weight_tile: Any, out_tile: Any, acc: Any) -> None:
    @pl.when(pl.program_id(2) == 0)
    def _() -> None:
        acc[...] = jnp.zeros_like(acc)

    acc[...] += jnp.dot(x_tile[...], weight_tile[...], preferred_element_type=jnp.float32)

    @pl.when(pl.program_id(2) == pl.num_programs(2) - 1)
    def _() -> None:
        out_tile[...] = acc[...].astype(out_tile.dtype)


def launch(problem: Problem, config: Config, x: Any, weight: Any) -> Any:
    block_m, block_n, block_k = config["block_m"], config["block_n"], config["block_k"]
    x, weight = padded(x, block_m, block_k), padded(weight, block_k, block_n)
    out = pl.pallas_call(
        step,
        out_shape=jax.ShapeDtypeStruct((x.shape[0], weight.shape[1]), x.dtype),
        grid=(x.shape[0] // block_m, weight.shape[1] // block_n, x.shape[1] // block_k),
        in_specs=[
            pl.BlockSpec((block_m, block_k), lambda row, col, depth: (row, depth)),
            pl.BlockSpec((block_k, block_n), lambda row, col, depth: (depth, col)),
        ],
        out_specs=pl.BlockSpec((block_m, block_n), lambda row, col, depth: (row, col)),
        scratch_shapes=[pltpu.VMEM((block_m, block_n), jnp.float32)],
        compiler_params=pltpu.CompilerParams(dimension_semantics=("parallel", "parallel", "arbitrary")),
    )(x, weight)
    return out[: problem["m"], : problem["n"]]


KERNEL = Kernel(
    name="pallas-gemm-tpu",
    backend="pallas-tpu",
    launch=launch,
    configs=grid(block_m=[128, 512], block_n=[128, 512], block_k=[128, 512]),
    examples=[{"m": 140, "n": 130, "k": 264, "dtype": "bfloat16"}],
    **DENSE,
)
