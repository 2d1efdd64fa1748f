import random

import cocotb
from ports import cycle, draw, expect


@cocotb.test()
async def adds_each_product_to_the_next_cycles_sum(dut):
    rng, width = random.Random(0), len(dut.act_in)
    weight = product = 0
    for now in range(1000):
        rst, load = now % 100 == 0, rng.random() < 0.3
        weight_in, act, partial = draw(rng, width), draw(rng, width), draw(rng, len(dut.sum_in))
        await cycle(dut, rst=rst, load=load, weight_in=weight_in, act_in=act, sum_in=partial)
        total, product, weight = partial + product, act * weight, weight_in if load else weight
        if rst:
            total = product = weight = act = 0
        expect(dut, f"cycle {now}", weight_out=weight, act_out=act, sum_out=total)
