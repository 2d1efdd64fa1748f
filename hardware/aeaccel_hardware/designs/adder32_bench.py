import itertools
import random

import cocotb
from ports import corners, drive, expect


@cocotb.test()
async def adds_with_carries(dut):
    rng, width = random.Random(0), len(dut.a)
    pairs = [*itertools.product(corners(width), repeat=2)]
    # Carry chains from every bit to every higher one, which random operands rarely have.
    pairs += [
        ((1 << high) - (1 << low), 1 << low) for low, high in itertools.combinations(range(width + 1), 2)
    ]
    pairs += [(rng.getrandbits(width), rng.getrandbits(width)) for _ in range(500)]
    for (a, b), cin in itertools.product(pairs, (0, 1)):
        await drive(dut, a=a, b=b, cin=cin)
        carry, total = divmod(a % 2**width + b % 2**width + cin, 2**width)
        expect(dut, f"{a} + {b} + {cin}", sum=total, cout=carry)
