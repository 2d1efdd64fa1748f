"""Ahead-of-time compilation, with no GPU. Triton's binaries stay in its cache for the timing process."""

from __future__ import annotations

import functools
import re
import subprocess
from typing import Any
from unittest import mock

from aeaccel import CandidateError, Outcome
from aeaccel_kernels.device import Device
from aeaccel_kernels.kernel import Config, Kernel, Problem
from aeaccel_kernels.loading import load_kernel
from aeaccel_kernels.worker.failures import attempt


def compile_config(
    spec: str, device: dict[str, Any], config: Config, problems: list[Problem]
) -> list[dict[str, Any]]:
    """For each problem, the resources that the config needs, or why it cannot be built."""
    kernel = load_kernel(spec)
    build = TritonBuilder(Device(**device)).build if kernel.backend == "triton" else lower_pallas
    return [attempt(Outcome.INVALID, build, kernel, problem, config) for problem in problems]


class TritonBuilder:
    """Runs a kernel's own `launch`, with each start of a Triton function turned into a compilation.

    Triton thus specialises on the real sizes and alignments, which decide how much shared memory it uses.
    """

    def __init__(self, device: Device) -> None:
        import triton

        from aeaccel_kernels.worker.host import OfflineDriver

        self._device = device
        self._failures: dict[tuple[str, str], Exception] = {}
        self._compiling = ("", "")
        triton.runtime.driver.set_active(OfflineDriver(device.arch))
        triton.knobs.runtime.jit_cache_hook = self._before_compiling

    def _before_compiling(self, *, key: str, fn: Any, **_: Any) -> None:
        # Triton remembers only successes, and would repeat a failing compilation for every problem.
        self._compiling = fn.name, key
        if self._compiling in self._failures:
            raise self._failures[self._compiling]

    def build(self, kernel: Kernel, problem: Problem, config: Config) -> dict[str, Any]:
        from triton.runtime.jit import JITFunction

        from aeaccel_kernels.worker.host import HostTensor

        run, used = JITFunction.run, []

        def compile_only(function: Any, *args: Any, **kwargs: Any) -> None:
            try:
                used.append(resources(run(function, *args, **{**kwargs, "warmup": True})))
            except Exception as error:
                self._failures[self._compiling] = error
                raise

        arrays = [kernel.output(problem), *kernel.inputs(problem), *kernel.scratch(problem, config)]
        with mock.patch.object(JITFunction, "run", compile_only):
            kernel.launch(problem, config, *map(HostTensor, arrays))
        if not used:
            raise CandidateError(Outcome.INVALID, "launch started no Triton kernel")
        most = {name: max(each[name] for each in used) for name in used[0]}
        if most["shared_bytes"] > (limit := self._device.shared_bytes):
            cause = f"needs {most['shared_bytes']} bytes of shared memory; the device has {limit}"
            return {**most, "outcome": Outcome.INVALID.value, "cause": cause}
        return most


@functools.cache
def resources(binary: Any) -> dict[str, int]:
    """Shared memory per block; registers and stack (where spilled registers go) per thread."""
    import triton

    cubin = binary.metadata_group[f"{binary.name}.cubin"]
    command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", cubin]
    usage = dict(re.findall(r"(REG|STACK):(\d+)", subprocess.check_output(command, text=True)))
    return {
        "shared_bytes": binary.metadata.shared,
        "registers": int(usage["REG"]),
        "spill_bytes": int(usage["STACK"]),
    }


def lower_pallas(kernel: Kernel, problem: Problem, config: Config) -> dict[str, Any]:
    """Lowering rejects illegal tiles and, for a GPU, excess shared memory. It makes no machine code."""
    import jax

    platform = "tpu" if kernel.backend == "pallas-tpu" else "cuda"
    inputs = [jax.ShapeDtypeStruct(array.shape, array.dtype) for array in kernel.inputs(problem)]
    jax.jit(functools.partial(kernel.launch, problem, config)).trace(*inputs).lower(
        lowering_platforms=(platform,)
    )
    return {}


def warm_triton() -> None:
    """On first use Triton hashes its installation and imports torch. Before forking, that is paid once."""
    from triton.runtime.cache import triton_key
    from triton.runtime.jit import mangle_type

    triton_key()
    mangle_type(0)
