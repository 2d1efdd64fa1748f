"""Exhaustive simulation in machine code. Importing it loads numba, which takes about a second."""

from __future__ import annotations

import time

import numba
import numpy as np
from numpy.typing import NDArray

from aeaccel_rtl.aig import Aig

_LANES, _WORDS = 11, 32
"""A block is 2^11 vectors, in 32 words for each node."""
_GATE_BLOCKS = 1 << 21
"""The work between two looks at the clock."""


def first_hit(aig: Aig, goal: int, deadline: float) -> int | bool:
    """The first number whose bits, as the inputs, make `goal` 1. The inputs come before the gates."""
    inputs = len(aig.inputs)
    fanins = np.array([pair or (0, 0) for pair in aig.fanins], np.int64)
    values = np.zeros((len(fanins), _WORDS), np.int64)
    for place in range(min(inputs, _LANES)):
        bits = (np.arange(1 << _LANES) >> place & 1).astype(np.uint8)
        values[1 + place] = np.packbits(bits, bitorder="little").view("<i8")
    blocks, step = 1 << max(inputs - _LANES, 0), 1 + _GATE_BLOCKS // len(fanins)
    for start in range(0, blocks, step):
        if time.monotonic() > deadline:
            return False
        block = _scan(fanins, values, inputs, goal, start, min(start + step, blocks))
        if block >= 0:
            hits = int.from_bytes((values[goal >> 1] ^ -(goal & 1)).astype("<i8").tobytes(), "little")
            return int(block) << _LANES | (hits & -hits).bit_length() - 1
    return True


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _scan(
    fanins: NDArray[np.int64], values: NDArray[np.int64], inputs: int, goal: int, start: int, stop: int
) -> int:
    for block in range(start, stop):
        for place in range(_LANES, inputs):
            values[1 + place] = -(block >> place - _LANES & 1)
        for node in range(1 + inputs, len(fanins)):
            a, b = fanins[node, 0], fanins[node, 1]
            x, y, out, flip_x, flip_y = values[a >> 1], values[b >> 1], values[node], -(a & 1), -(b & 1)
            for word in range(values.shape[1]):
                out[word] = (x[word] ^ flip_x) & (y[word] ^ flip_y)
        for word in range(_WORDS):
            if values[goal >> 1, word] != -(goal & 1):
                return block
    return -1
