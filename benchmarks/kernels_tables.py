"""Record one of the pack's timing tables on a GPU. Exits with 1 if time runs out; run it again to resume.

    python benchmarks/kernels_tables.py PART FOLDER [--max-time 9m] [--picks picks.json]

Shapes are chosen from $AEACCEL_DATA/kernels/llm_*_shapes.csv, or without those files are the embedded tables'
own. Those files have nine token counts, so `any-m-train` adds train weights at random ones to `gemm`'s table,
and `any-m-test` times test weights likewise into a table of its own. `repeat` times the first GEMM shapes
again, for the noise ceiling.
"""

import argparse
import itertools
import json
import os
import random
import sys
import time
from pathlib import Path

from aeaccel import parse_duration
from aeaccel_kernels import load_kernel
from aeaccel_kernels.shapes import Shape, embedded_shapes, read_shapes, sample_shapes
from aeaccel_kernels.summary import lines, summarise_table
from aeaccel_kernels.sweep import live, run_with_progress
from aeaccel_kernels.table import KERNEL, LIBRARY, Cell, embedded_table, read_timings

RECORDED = Path(__file__).with_name("kernels_h100")
# The kernel, the table to write, and how many shapes.
PARTS = {
    "gemm": ("gemm", "gemm", 400),
    "any-m-train": ("gemm", "gemm", 350),
    "any-m-test": ("gemm", "any-m-test", 150),
    "repeat": ("gemm", "repeat", 60),
    "attention": ("attention", "attention", 216),
    "pallas-gemm": ("pallas-gemm", "pallas-gemm", 60),
}
WITH_PICKS = ("gemm", "any-m-train", "any-m-test")
MAX_TOKENS = 8192
# The few larger shapes would take most of the time, and teach nothing new.
MAX_FLOPS = 2e12


def chosen_shapes(part):
    name, _, count = PARTS[part]
    if part.startswith("any-m-"):
        return list(itertools.islice(at_any_m(part.removeprefix("any-m-")), count))
    file = "llm_attention_shapes.csv" if name == "attention" else "llm_gemm_shapes.csv"
    path = Path(os.environ.get("AEACCEL_DATA", "data"), "kernels", file)
    if not path.exists():
        return embedded_shapes(name)[:count]
    kernel = load_kernel(name)
    shapes = [shape for shape in read_shapes(path, kernel) if kernel.flops(shape.problem) <= MAX_FLOPS]
    return sample_shapes(shapes, count, seed=0)


def at_any_m(split):
    """New shapes without end: each weight of one half of `gemm` in turn, at a log-uniform random m."""
    problems = [shape.problem for shape in chosen_shapes("gemm") if shape.split == split]
    rng, flops = random.Random(split), load_kernel("gemm").flops
    for weight in itertools.cycle({(each["n"], each["k"]): each for each in problems}.values()):
        problem = weight
        while problem in problems or flops(problem) > MAX_FLOPS:
            problem = weight | {"m": round(MAX_TOKENS ** rng.random())}
        problems.append(problem)
        yield Shape(problem, split)


def others_picks(path):
    """From kernels_nvidia.py's file, or else as the recorded tables have them."""
    if path:
        return [Cell(**pick) for pick in json.loads(path.read_text())]
    tables = embedded_table("gemm"), RECORDED / "any-m-test.csv.gz"
    return [
        cell for path in tables for cell in read_timings(path).cells if cell.impl not in (KERNEL, LIBRARY)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-time", type=parse_duration, default=540)
    parser.add_argument("--picks", type=Path)
    args = parser.parse_args()
    start = time.monotonic()
    args.folder.mkdir(parents=True, exist_ok=True)
    picks = others_picks(args.picks) if args.part in WITH_PICKS else []
    kernel, table, _ = PARTS[args.part]
    with live(kernel, args.folder / f"{table}.csv.gz") as sweep:
        problems = [
            sweep.cells(shape)
            + [Cell(p.problem, p.config, p.impl, shape.split) for p in picks if p.problem == shape.problem]
            for shape in chosen_shapes(args.part)
        ]
        left = run_with_progress(sweep, problems, start + args.max_time)
    print(*lines(summarise_table(sweep.timings)), sep="\n")
    print(f"{time.monotonic() - start:.0f} s; {left} problems left")
    sys.exit(bool(left))


if __name__ == "__main__":
    main()
