"""Test vectors, held sideways: one integer for each input bit, with one bit for each vector."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.netlist import Bits

_SHARE = 256
COUNT = 4 * _SHARE
"""A quarter each: uniform bits, biased bits, corners, and a mixture of these among the ports."""


def simulate(aig: Aig, ports: Mapping[str, Bits], saved: Sequence[Mapping[str, int]] = ()) -> list[int]:
    """Every literal's values on the saved vectors, in the low bits, and on COUNT seeded ones.

    `ports` holds places in `aig.inputs`.
    """
    rng = random.Random(0)
    columns = [rng.getrandbits(COUNT) for _ in aig.inputs]
    common = columns[: max(map(len, ports.values()), default=0)]
    for places in ports.values():
        for place, column in zip(places, _port(places, common, rng), strict=True):
            columns[place] = column
    columns = [column << len(saved) for column in columns]
    for at, vector in enumerate(saved):
        for name, places in ports.items():
            for bit, place in enumerate(places):
                columns[place] |= (vector.get(name, 0) >> bit & 1) << at
    return aig.simulate(dict(zip(aig.inputs, columns, strict=True)), COUNT + len(saved))


def _port(places: Bits, common: list[int], rng: random.Random) -> Iterator[int]:
    def noise(halvings: int = 1) -> int:
        return rng.getrandbits(COUNT) & (noise(halvings - 1) if halvings > 1 else -1)

    quarters = [((1 << _SHARE) - 1) << _SHARE * at for at in range(4)]
    first, second = noise(), noise()
    biased = quarters[1] | quarters[3] & first & second
    corner = quarters[2] | quarters[3] & first & ~second
    copied = quarters[3] & ~first & second  # Comparators need ports that are nearly equal.
    uniform = quarters[0] | quarters[3] & ~first & ~second
    dense, run, steady = noise(), noise(), noise()
    for bit in range(len(places)):
        # Corners are runs of equal bits: 0, 1, -1, the extremes, and the starts of long carries.
        run ^= noise(1) if bit in (1, len(places) - 1) else noise(3) & ~steady
        sparse = noise(3) ^ dense
        yield uniform & noise() | biased & sparse | corner & run | copied & (common[bit] ^ noise(5))
