"""A Pallas kernel that doubles a vector. Its second config leaves out the last block."""

import jax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

from aeaccel_kernels import Array, Kernel, grid


def launch(problem, config, x):
    def body(x_ref, out_ref):
        block = pl.ds(jax.lax.axis_index("block") * 128, 128)
        out_ref[block] = 2 * x_ref[block]

    blocks = problem["n"] // 128 - config["left_out"]
    return plgpu.kernel(
        body, out_type=jax.ShapeDtypeStruct(x.shape, x.dtype), grid=(blocks,), grid_names=("block",)
    )(x)


KERNEL = Kernel(
    name="planted-pallas",
    backend="pallas",
    launch=launch,
    inputs=lambda p: [Array((p["n"],), "float32")],
    output=lambda p: Array((p["n"],), "float32"),
    reference=lambda xp, p, x: 2 * x,
    configs=grid(left_out=[0, 1]),
    examples=[{"n": 256}],
)
