"""Record one of the pack's timing tables on a GPU. Exits with 1 if time runs out; run it again to resume.

    python benchmarks/kernels_tables.py PART FOLDER [--max-time 9m] [--picks picks.json]

`repeat` times the first GEMM shapes again, for the noise ceiling. Shapes are chosen from
$AEACCEL_DATA/kernels/llm_*_shapes.csv, or without those files are the embedded tables' own.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

from aeaccel import parse_duration
from aeaccel_kernels import load_kernel
from aeaccel_kernels.shapes import embedded_shapes, read_shapes, sample_shapes
from aeaccel_kernels.summary import lines, summarise_table
from aeaccel_kernels.sweep import live, run_with_progress
from aeaccel_kernels.table import KERNEL, LIBRARY, Cell, embedded_table, read_timings

# The kernel, the file of shapes, and how many of them.
PARTS = {
    "gemm": ("gemm", "llm_gemm_shapes.csv", 400),
    "repeat": ("gemm", "llm_gemm_shapes.csv", 60),
    "attention": ("attention", "llm_attention_shapes.csv", 216),
    "pallas-gemm": ("pallas-gemm", "llm_gemm_shapes.csv", 60),
}
# The few larger shapes would take most of the time, and teach nothing new.
MAX_FLOPS = 2e12


def chosen_shapes(part):
    name, file, count = PARTS[part]
    path = Path(os.environ.get("AEACCEL_DATA", "data"), "kernels", file)
    if not path.exists():
        return embedded_shapes(name)[:count]
    kernel = load_kernel(name)
    shapes = [shape for shape in read_shapes(path, kernel) if kernel.flops(shape.problem) <= MAX_FLOPS]
    return sample_shapes(shapes, count, seed=0)


def others_picks(path):
    """From kernels_nvidia.py's file, or else as the embedded table has them."""
    if path:
        return [Cell(**pick) for pick in json.loads(path.read_text())]
    return [cell for cell in read_timings(embedded_table("gemm")).cells if cell.impl not in (KERNEL, LIBRARY)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-time", type=parse_duration, default=540)
    parser.add_argument("--picks", type=Path)
    args = parser.parse_args()
    start = time.monotonic()
    args.folder.mkdir(parents=True, exist_ok=True)
    picks = others_picks(args.picks) if args.part == "gemm" else []
    with live(PARTS[args.part][0], args.folder / f"{args.part}.csv.gz") as sweep:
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
