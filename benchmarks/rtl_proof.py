"""How long it takes to prove a restructured sum of products, beside ABC's `cec` and `&cec` on the same gates.

    python benchmarks/rtl_proof.py [--limit 30] [--structures 5]

Run it on a quiet machine. Our times run from two elaborated netlists to the verdict, with nothing remembered,
and are the median and the worst over random structures. ABC gets the first of them.
"""

import argparse
import random
import statistics
import time
from dataclasses import replace

from aeaccel_rtl.confined import open_tools
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.proof.abc import run_abc, write_aiger
from aeaccel_rtl.proof.combinational import compare, identity
from aeaccel_rtl.proof.combinational.miter import build_miter
from aeaccel_rtl.rewrite import arithmetic
from aeaccel_rtl.sums import SumReader

SUMS = {
    "8x8+32 MAC": ("input signed [7:0] a, b, input signed [31:0] c", 32, "a * b + c"),
    "16x16 multiplier": ("input signed [15:0] a, b", 32, "a * b"),
    "int8 dot product": ("input signed [7:0] a, b, c, d, e, f, g, h", 18, "a * b + c * d + e * f + g * h"),
    "16x16+40 MAC": ("input signed [15:0] a, b, input signed [39:0] c", 40, "a * b + c"),
    "32x32 multiplier": ("input signed [31:0] a, b", 64, "a * b"),
}


def pairs(tools, ports, width, expression, count):
    def read(body):
        text = f"module m({ports}, output [{width - 1}:0] y);\n{body}\nendmodule\n"
        return elaborate(tools, Design({"m.v": text}, ("m.v",), "m")).netlist

    reference, rng = read(f"assign y = {expression};"), random.Random(0)
    terms = SumReader(reference, lambda _: True).read(reference.outputs["y"]).terms
    problem = arithmetic.Problem(terms, width, reference.inputs)
    genes = arithmetic.first(problem, "adp")[0]
    for _ in range(count):
        yield reference, read("\n".join(arithmetic.build(problem, genes, "y", "z_")))
        for _ in range(20):
            genes = arithmetic.mutate(problem, genes, rng)


def ours(reference, candidate, limit):
    identity._proved.clear()
    began = time.perf_counter()
    found = compare(reference, candidate, seconds=limit)
    assert found.status == "proved", found
    return time.perf_counter() - began


def theirs(command, reference, candidate, limit):
    miter, _ = build_miter(reference, candidate, None)
    sides = {"a.aig": miter.reference, "b.aig": miter.candidate}
    files = {name: write_aiger(miter.aig, miter.aig.inputs, side.outputs) for name, side in sides.items()}
    began = time.perf_counter()
    text = run_abc(f"{command} a.aig b.aig", files, limit)
    took = time.perf_counter() - began
    if text is None:
        return f"over {limit:g}" if took >= limit else "crashed"
    return f"{took:.2f}" if "Networks are equivalent" in text else f"gave up at {took:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--limit", type=float, default=30, help="seconds for each proof")
    parser.add_argument("--structures", type=int, default=5)
    options = parser.parse_args()
    print(f"{'seconds':18}{'median':>8}{'worst':>8}{'worst, no names':>17}{'cec':>15}{'&cec':>15}")
    with open_tools() as tools:
        for name, shape in SUMS.items():
            found = list(pairs(tools, *shape, options.structures))
            named = [ours(*pair, options.limit) for pair in found]
            bare = [ours(reference, replace(other, wires={}), options.limit) for reference, other in found]
            cec, new_cec = (theirs(command, *found[0], options.limit) for command in ("cec -T 0", "&cec"))
            times = f"{statistics.median(named):8.2f}{max(named):8.2f}{max(bare):17.2f}"
            print(f"{name:18}{times}{cec:>15}{new_cec:>15}", flush=True)


if __name__ == "__main__":
    main()
