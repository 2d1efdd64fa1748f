import itertools
import random

import cocotb
from ports import corners, draw, drive, expect


@cocotb.test()
async def multiplies_and_adds(dut):
    rng, widths = random.Random(0), (len(dut.a), len(dut.b), len(dut.c))
    cases = [
        *itertools.product(*map(corners, widths)),
        *([draw(rng, w) for w in widths] for _ in range(2000)),
    ]
    for a, b, c in cases:
        await drive(dut, a=a, b=b, c=c)
        expect(dut, f"{a} * {b} + {c}", y=a * b + c)
