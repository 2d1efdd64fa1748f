import itertools
import random

import pytest

from aeaccel_kernels import load_kernel
from aeaccel_kernels.device import H100, roofline_ms
from aeaccel_kernels.sampling import interleave, summarise


def test_drift_falls_on_all_configs_alike():
    # The clock slows by 30% over the run. Timed in order, the last of these equals would lose by as much.
    ticks = itertools.count()
    samplers = dict.fromkeys(range(20), lambda: 0.01 * (1 + 0.3 * next(ticks) / 200))
    times = [summarise(each, 0)["time_ms"] for each in interleave(samplers, 1, random.Random(0)).values()]
    assert max(times) / min(times) < 1.03


def test_a_slow_config_gets_fewer_samples_but_is_still_measured():
    samples = interleave({0: lambda: 1.0, 1: lambda: 1.2, 2: lambda: 9.0}, 1, random.Random(0))
    assert samples == {0: [1.0] * 5, 1: [1.2] * 5, 2: [9.0]}


def test_an_outlier_moves_neither_the_time_nor_the_noise():
    assert summarise([1.0, 2.0, 3.0, 4.0, 500.0], 0.5) == {"time_ms": 3.0, "samples": 5, "noise": 2 / 3}


def test_a_time_under_the_roofline_is_rejected():
    # NVIDIA's data sheet gives the H100 3.35 TB/s, and 989.4 TFLOP/s at 1.83 GHz.
    gemm, square = load_kernel("gemm"), {"n": 8192, "k": 8192, "dtype": "bfloat16"}
    assert roofline_ms(gemm, square | {"m": 1}, H100) == pytest.approx(2 * 8192**2 / 3.35e9, rel=0.01)
    floor = roofline_ms(gemm, square | {"m": 8192}, H100)
    assert floor == pytest.approx(2 * 8192**3 / 989.4e9 * 1.83 / 1.98, rel=0.01)
    assert summarise([0.9 * floor] * 3, floor)["outcome"] == "incorrect"
