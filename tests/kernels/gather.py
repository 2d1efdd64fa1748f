"""Plugs in a kernel from another file, with an input that is not normally distributed."""

from gather_body import gather

from aeaccel_kernels import Array, Kernel

KERNEL = Kernel(
    name="gather",
    backend="triton",
    launch=lambda p, config, *tensors: gather[(-(-p["n"] // config["block"]),)](*tensors, p["n"], **config),
    inputs=lambda p: [
        Array((p["n"],), "float32"),
        Array((p["n"],), "int32", lambda rng: rng.permutation(p["n"])),
    ],
    output=lambda p: Array((p["n"],), "float32"),
    reference=lambda xp, p, x, index: x[index],
    configs=[{"block": 128}],
    examples=[{"n": 300}],
    tolerance=0.0,
)
