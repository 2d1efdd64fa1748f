"""The kernel pack: check and time Triton and Pallas kernels over shapes and configs, and tune heuristics."""

from aeaccel_kernels.kernel import Array, Config, Kernel, Problem, grid
from aeaccel_kernels.loading import load_kernel

__all__ = ["Array", "Config", "Kernel", "Problem", "grid", "load_kernel"]
