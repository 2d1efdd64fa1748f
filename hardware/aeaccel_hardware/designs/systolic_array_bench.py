import random

import cocotb
from ports import cycle, draw, expect, pack

N = 4


def skewed(vectors, now):
    """Lane i runs i cycles behind lane 0."""
    return [vectors[now - lane][lane] if 0 <= now - lane < len(vectors) else 0 for lane in range(N)]


@cocotb.test()
async def multiplies_a_stream_of_vectors_by_the_loaded_matrix(dut):
    rng, width, sum_width = random.Random(0), len(dut.act_in) // N, len(dut.sum_out) // N
    await cycle(dut, rst=1, load=0, weight_in=0, act_in=0)
    for _ in range(10):
        matrix, vectors = ([[draw(rng, width) for _ in range(N)] for _ in range(rows)] for rows in (N, 30))
        results = [[sum(x[r] * matrix[r][c] for r in range(N)) for c in range(N)] for x in vectors]
        for row in reversed(matrix):
            await cycle(dut, rst=0, load=1, weight_in=pack(row, width))
        for now in range(len(vectors) + 2 * N):
            act = pack(skewed(vectors, now), width)
            await cycle(dut, load=0, weight_in=rng.getrandbits(N * width), act_in=act)
            expect(dut, f"cycle {now} of {matrix}", sum_out=pack(skewed(results, now - N), sum_width))
