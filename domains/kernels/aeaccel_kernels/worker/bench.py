"""The process that owns the GPU. It holds one problem at a time: `begin`, `prepare` each config, `time`.

A call raises when this process can no longer be trusted, and the owner then starts another.
"""

from __future__ import annotations

import dataclasses
import functools
import random
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

from aeaccel import Outcome
from aeaccel_kernels.device import Device
from aeaccel_kernels.kernel import Config, Kernel, Problem
from aeaccel_kernels.loading import load_kernel
from aeaccel_kernels.sampling import interleave, summarise
from aeaccel_kernels.worker.buffers import Buffers, filled
from aeaccel_kernels.worker.failures import attempt
from aeaccel_kernels.worker.trials import GraphTrial, PallasTrial, TracedTrial, Trial


class Bench:
    def __init__(self, kernel: Kernel, problem: Problem) -> None:
        self.kernel, self.problem = kernel, problem
        self.buffers = Buffers(kernel, problem, _device())
        self.trials: dict[int, Trial] = {}
        self._programs: dict[str, Any] = {}

    def prepare(self, key: int, config: Config | None) -> dict[str, Any]:
        trial = self._library() if config is None else self._trial(config)
        error = self.buffers.expected.check(trial.output())
        self.trials[key] = trial
        return {"error": error}

    def _library(self) -> Trial:
        assert self.kernel.library
        same_clock = GraphTrial if self.kernel.backend == "triton" else TracedTrial
        return same_clock(self.buffers, functools.partial(self.kernel.library, self.problem))

    def _trial(self, config: Config) -> Trial:
        if self.kernel.backend == "pallas":
            return PallasTrial(self.buffers, self.program(config))
        kernel, problem, out = self.kernel, self.problem, self.buffers.out
        scratch = [filled(array, 0) for array in kernel.scratch(problem, config)]

        def launch(*inputs: Any) -> Any:
            kernel.launch(problem, config, out, *inputs, *scratch)
            return out

        return GraphTrial(self.buffers, launch)

    def program(self, config: Config) -> Any:
        import jax

        if repr(config) not in self._programs:
            arrays = [self.buffers.output, *self.kernel.inputs(self.problem)]
            launch = functools.partial(self.kernel.launch, self.problem, config)
            program = jax.jit(lambda out, *inputs: launch(*inputs), donate_argnums=0, keep_unused=True)
            shapes = [jax.ShapeDtypeStruct(array.shape, array.dtype) for array in arrays]
            self._programs[repr(config)] = program.lower(*shapes).compile()
        return self._programs[repr(config)]


_bench: Bench


@functools.cache
def _device() -> Device:
    torch.cuda.set_stream(torch.cuda.Stream())  # The default stream cannot be captured.
    facts = torch.cuda.get_device_properties(0)
    return Device(
        name=facts.name,
        arch=10 * facts.major + facts.minor,
        sms=facts.multi_processor_count,
        shared_bytes=facts.shared_memory_per_block_optin,
        l2_bytes=facts.L2_cache_size,
        clock_hz=1e3 * facts.clock_rate,
        bytes_per_s=2e3 * facts.memory_clock_rate * facts.memory_bus_width / 8,
    )


def device() -> dict[str, Any]:
    return dataclasses.asdict(_device())


def begin(spec: str, problem: Problem) -> None:
    global _bench
    globals().pop("_bench", None)  # Free the last problem's memory first.
    if torch.cuda.memory_reserved() > torch.cuda.mem_get_info()[1] / 2:
        torch.cuda.empty_cache()
    _bench = Bench(load_kernel(spec), problem)
    torch.cuda.synchronize()


def precompile(configs: list[Config]) -> None:
    """Compile Pallas programs side by side. A failure shows again, with its cause, in `prepare`."""
    with ThreadPoolExecutor() as pool:
        for config in configs:
            pool.submit(_bench.program, config)


def prepare(key: int, config: Config | None) -> dict[str, Any]:
    """Warm up and check one config, or the library call for None. One that passes will be timed."""
    fields = attempt(Outcome.CRASHED, _bench.prepare, key, config)
    torch.cuda.synchronize()  # After a fault on the device, every call raises.
    _bench.buffers.check_inputs()
    return fields


def time() -> list[tuple[int, dict[str, Any]]]:
    buffers, samplers = _bench.buffers, {key: trial.sample for key, trial in _bench.trials.items()}
    samples = interleave(samplers, len(buffers.sample), random.Random())
    return [(key, summarise(times, buffers.floor_ms)) for key, times in samples.items()]
