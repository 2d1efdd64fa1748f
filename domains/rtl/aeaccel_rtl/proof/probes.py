"""Test vectors made from the constants that a circuit compares its inputs with.

Random vectors never hit `a == 32'hdeadbeef`, and behind a restructured multiplier neither does SAT.
"""

from __future__ import annotations

import random
from collections.abc import Iterator

from aeaccel_rtl.netlist import ONE, ZERO, Netlist, extend
from aeaccel_rtl.proof.cone import number

_MAX_COMPARISONS = 12
_FILLS = 2
_RARE_BITS = 8


def probes(netlist: Netlist) -> list[dict[str, int]]:
    """Vectors that make all such comparisons true together, and each wide one alone. The rest is random."""
    cubes = sorted(_cubes(netlist), key=len)
    merged = {net: bit for cube in cubes for net, bit in cube.items()}
    if len(merged) < _RARE_BITS:
        return []
    rng, wide = random.Random(0), [cube for cube in cubes[-_MAX_COMPARISONS:] if len(cube) >= _RARE_BITS]
    return [
        {
            name: number(cube.get(net, rng.getrandbits(1)) for net in bits)
            for name, bits in netlist.inputs.items()
        }
        for cube in [merged] * 4 * _FILLS + wide * _FILLS
    ]


def _cubes(netlist: Netlist) -> Iterator[dict[int, int]]:
    inputs = {net for bits in netlist.inputs.values() for net in bits}
    for cell in netlist.cells:
        if cell.type in ("$eq", "$ne", "$eqx", "$nex", "$logic_not"):
            a, b = cell.inputs["A"], cell.inputs.get("B", ())
            pairs = map(
                sorted, zip(*(extend(x, max(len(a), len(b)), cell.signed) for x in (a, b)), strict=True)
            )
            yield {net: bit for bit, net in pairs if bit in (ZERO, ONE) and net in inputs}
