"""Evolve the reference designs with no model, against the best Yosys recipe on each original.

    python benchmarks/rtl_optimize.py FOLDER [--designs mac_int8,dot4_int8] [--objectives adp] [--max-time T]

Each run is one `aeaccel rtl optimize` command. Finished runs in FOLDER are read, not repeated.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from aeaccel_hardware import DESIGNS


def aeaccel(*words):
    command = [sys.executable, "-m", "aeaccel", *map(str, words), "--json"]
    return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def optimize(folder, *words):
    """The command's JSON, with its wall time."""
    saved = folder.with_suffix(".json")
    if not saved.exists():
        start = time.monotonic()
        found = aeaccel("rtl", "optimize", *words, "--out", folder)
        saved.write_text(json.dumps(found | {"wall": time.monotonic() - start}))
    return json.loads(saved.read_text())


def row(name, objective, folder, found):
    original, best = (found["findings"][side] for side in ("original", "best"))
    first = aeaccel("show", folder, 1)["score"] if found["evaluated"] > 1 else None
    ours, theirs = (statistics.fmean(side["reordered"]) for side in (best, original))
    timed = best["opensta"] and best["opensta"]["delay"] / original["opensta"]["delay"] - 1
    return [
        f"`{name}`",
        objective,
        *(f"{side['area']:,.0f} x {side['delay']:.3f}" for side in (original, best)),
        f"{-first / original[objective] - 1:+.1%}" if first else "",
        f"{-found['best']['score'] / original[objective] - 1:+.1%}",
        f"**{ours / theirs - 1:+.1%}** ({min(best['reordered']) / theirs - 1:+.1%} to "
        f"{max(best['reordered']) / theirs - 1:+.1%})",
        "" if timed is None else f"{timed:+.1%}",
        f"{found['outcomes']['ok']} of {found['evaluated']}",
        f"{found['seconds'] * len(os.sched_getaffinity(0)) / found['evaluated']:.2f}",
        f"{found['wall']:.0f} s",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--designs", default=",".join(DESIGNS))
    parser.add_argument("--objectives", default="adp")
    parser.add_argument("--liberty", default="ihp-sg13g2")
    parser.add_argument("--max-time", default="10m")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    print(
        "Design | Objective | Best recipe, um2 x ns | Evolved | First rewrite | Winner | Reordered (range)",
        end="",
    )
    print(" | Delay by OpenSTA | Sound programs | Core-seconds each | Whole command")
    for name in args.designs.split(","):
        for objective in args.objectives.split(","):
            folder = args.folder / f"{Path(name).stem}-{objective}"
            options = ["--objective", objective, "--liberty", args.liberty, "--max-time", args.max_time]
            print(" | ".join(row(name, objective, folder, optimize(folder, name, *options))), flush=True)


if __name__ == "__main__":
    main()
