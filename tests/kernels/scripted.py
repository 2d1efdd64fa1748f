"""A kernel, and a stand-in for the process that holds the GPU, in which each config's fate is scripted.

It shows how a sweep handles faults and resumes. Its times are made up.
"""

import dataclasses
import os
import random
import signal
import threading

import triton
import triton.language as tl

from aeaccel_kernels import Array, Kernel, grid
from aeaccel_kernels.device import H100


@triton.jit
def copy(out, x):
    tl.store(out, tl.load(x))


KERNEL = Kernel(
    name="scripted",
    backend="triton",
    launch=lambda problem, config, out, x: copy[(1,)](out, x),
    inputs=lambda problem: [Array((problem["n"],), "float32")],
    output=lambda problem: Array((1,), "float32"),
    reference=lambda xp, problem, x: x[:1],
    configs=grid(fate=["sound", "also sound"]),
    examples=[{"n": 1}],
    legal=lambda problem, config: "scripted" if config["fate"] == "illegal" else None,
)
prepared = {}


def device():
    return dataclasses.asdict(H100)


def begin(spec, problem):
    prepared.clear()
    if problem["n"] == 999:
        raise MemoryError
    if problem["n"] == 666:
        raise ValueError("a broken reference")


def prepare(key, config):
    if config["fate"] == "faults":
        os.kill(os.getpid(), signal.SIGSEGV)
    if config["fate"] == "hangs":
        threading.Event().wait()
    prepared[key] = config["fate"]
    return {"error": 0.0}


def time():
    if "faults when timed" in prepared.values():
        os.kill(os.getpid(), signal.SIGSEGV)
    # A time that is never the same twice shows whether a cell was measured again.
    return [(key, {"time_ms": random.SystemRandom().randrange(1, 99999)}) for key in prepared]
