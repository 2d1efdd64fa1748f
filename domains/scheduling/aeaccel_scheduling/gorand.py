"""The stream of Go's `math/rand`, so that a seed gives the very workload that the FGD paper ran with it.

It is the additive generator y[n] = y[n - 607] + y[n - 273] (mod 2**64).
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from aeaccel_scheduling.cluster import compiled

Generator = NDArray[np.uint64]
"""A ring of the last `LAG` outputs, followed by the position of the oldest."""

LAG, TAP = 607, 273
MAX_SEED = 2**31 - 2
_WARM_UP = 7_800_000_000_000
_OLDEST_FIRST = (LAG - TAP - 1 - np.arange(LAG)) % LAG


def seeded(seed: int) -> Generator:
    return np.append((_spread(seed or 89482311, 20) ^ _warm_state())[_OLDEST_FIRST], np.uint64(0))


def _spread(seed: int, shift: int) -> NDArray[np.uint64]:
    """Fill the state from Park and Miller's generator, three draws to a word."""
    draws = [seed := seed * 48271 % (2**31 - 1) for _ in range(20 + 3 * LAG)]
    high, middle, low = np.array(draws[20:], np.uint64).reshape(LAG, 3).T
    return np.asarray(high << 2 * shift ^ middle << shift ^ low, np.uint64)


@cache
def _warm_state() -> NDArray[np.uint64]:
    """Go mixes every seed with the state after `_WARM_UP` steps. Jump there by powers of a polynomial."""
    power = np.eye(1, LAG, dtype=np.uint64)[0]
    for bit in f"{_WARM_UP:b}":
        power = np.pad(np.convolve(power, power), (int(bit), 1 - int(bit)))
        while len(power) > LAG:  # x**LAG = x**(LAG - TAP) + 1
            power, high = np.pad(power[:LAG], (0, max(0, len(power) - TAP - LAG))), power[LAG:]
            power[: len(high)] += high
            power[LAG - TAP : LAG - TAP + len(high)] += high
    start = _spread(1, 10)[_OLDEST_FIRST]
    generator = np.append(start, np.uint64(0))
    outputs = np.append(start, np.array([step(generator) for _ in range(LAG - 1)], np.uint64))
    state = np.empty(LAG, np.uint64)
    state[(_OLDEST_FIRST - _WARM_UP) % LAG] = np.correlate(outputs, power)
    return state


@compiled
def step(generator: Generator) -> np.uint64:
    oldest = np.int64(generator[LAG])
    generator[oldest] += generator[(oldest + LAG - TAP) % LAG]
    generator[LAG] = (oldest + 1) % LAG
    return np.uint64(generator[oldest])


@compiled
def _bits(generator: Generator, count: int) -> int:
    return int(np.int64(step(generator)) & (2**63 - 1)) >> (63 - count)


@compiled
def below(generator: Generator, bound: int) -> int:
    """Go's `Intn`."""
    while True:
        value = _bits(generator, 31)
        if value < 2**31 - 2**31 % bound:
            return value % bound


@compiled
def shuffle(generator: Generator, items: NDArray[np.int64]) -> None:
    """Go's `Shuffle`, which draws its indexes by Lemire's method."""
    for size in range(len(items), 1, -1):
        product = _bits(generator, 32) * size
        while product % 2**32 < 2**32 % size:
            product = _bits(generator, 32) * size
        items[size - 1], items[product >> 32] = items[product >> 32], items[size - 1]


@compiled
def permute(generator: Generator, items: NDArray[np.int64]) -> None:
    """Go's `Perm`, written into `items`."""
    for index in range(len(items)):
        other = below(generator, index + 1)
        items[index] = items[other]
        items[other] = index
