"""A kernel that doubles a vector, with one planted flaw for each config."""

import triton
import triton.language as tl

from aeaccel_kernels import Array, Kernel, grid


@triton.jit
def double(out, x, n, flaw: tl.constexpr):
    tl.static_assert(flaw != "uncompilable", "planted")
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    values = tl.load(x + at, at < n, 0.0)
    if flaw == "stalls":
        # Bounded, so that the device is free again in seconds whatever becomes of the process.
        start = tl.extra.cuda.globaltimer()
        while tl.extra.cuda.globaltimer() - start < 8_000_000_000:
            values += 0.0
    if flaw == "faults":
        values += tl.load(x + at.to(tl.int64) + 2**42)
    if flaw == "wrong":
        values = tl.where(at == n - 1, values + 0.01, values)
    if flaw == "clobbers":
        tl.store(x + at, 0.0, at < n)
    if flaw == "slow":
        for _ in range(200):
            values += 0.0 * tl.sin(values)
    tl.store(out + at, 2 * values, at < (n - 1 if flaw == "skips" else n))


KERNEL = Kernel(
    name="planted",
    backend="triton",
    launch=lambda p, config, out, x: double[(triton.cdiv(p["n"], 1024),)](out, x, p["n"], **config),
    inputs=lambda p: [Array((p["n"],), "float32")],
    output=lambda p: Array((p["n"],), "float32"),
    reference=lambda xp, p, x: 2 * x,
    flops=lambda p: p["n"],
    configs=grid(flaw=["none", "faults", "stalls", "wrong", "skips", "clobbers", "uncompilable", "slow"]),
    examples=[{"n": 1500}],
)
