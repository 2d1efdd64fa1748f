"""What the harness knows about a GPU."""

from __future__ import annotations

from dataclasses import dataclass

from aeaccel_kernels.kernel import Kernel, Problem


@dataclass(frozen=True)
class Device:
    name: str
    arch: int  # Compute capability: 90 is sm_90.
    sms: int
    shared_bytes: int  # The most that one block may have.
    l2_bytes: int
    clock_hz: float
    bytes_per_s: float


# What to compile for when there is no GPU: the facts as an H100's driver reports them.
H100 = Device("NVIDIA H100 80GB HBM3", 90, 132, 232_448, 52_428_800, 1.98e9, 3.35232e12)


def roofline_ms(kernel: Kernel, problem: Problem, device: Device) -> float:
    """A time that no honest launch can beat, or 0 for a kernel that does not state its work.

    The output's bytes are left out, since they may stay in the cache.
    """
    if kernel.flops is None:
        return 0.0
    inputs = kernel.inputs(problem)
    # Dense 16-bit operations per cycle and multiprocessor on each generation's largest chip.
    per_cycle = 2048 if device.arch < 90 else 4096 if device.arch < 100 else 8192
    if any(array.dtype == "int8" for array in inputs):
        per_cycle *= 2
    compute_s = kernel.flops(problem) / (per_cycle * device.sms * device.clock_hz)
    return 1e3 * max(compute_s, sum(array.nbytes for array in inputs) / device.bytes_per_s)
