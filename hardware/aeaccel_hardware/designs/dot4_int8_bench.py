import itertools
import random

import cocotb
from ports import corners, draw, drive, expect, pack


@cocotb.test()
async def sums_four_products(dut):
    rng, width = random.Random(0), len(dut.a) // 4
    cases = [([a] * 4, [b] * 4) for a, b in itertools.product(corners(width), repeat=2)]
    cases += [[[draw(rng, width) for _ in range(4)] for _ in "ab"] for _ in range(2000)]
    for a, b in cases:
        await drive(dut, a=pack(a, width), b=pack(b, width))
        total = sum(x * y for x, y in zip(a, b, strict=True))
        assert total.bit_length() < len(dut.y), f"y is too narrow for {total}"
        expect(dut, f"{a} . {b}", y=total)
