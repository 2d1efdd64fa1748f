"""Area on RTL-OPT's combinational pairs: our search with no model, beside its experts' and LLMs' rewrites.

    AEACCEL_DATA=DIR python benchmarks/rtl_experts.py CHECKOUT FOLDER [--max-time 2m] [--workers N]

CHECKOUT is github.com/hkust-zhiyao/RTL-OPT. DIR/rtl/pair_audit.csv and llm_audit.csv list the rewrites that
are equivalent. Every design gets its own best Yosys recipe. A larger result counts as the original.
"""

import argparse
import csv
import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rtl_optimize import optimize

from aeaccel import InputError
from aeaccel_rtl.checks import library_path, measure
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.sources import read_design
from aeaccel_rtl.synthesis import Flow, Goal, read_library

MODELS = ("ds", "dsr", "gpt", "mini")


def audit(name):
    with Path(os.environ["AEACCEL_DATA"], "rtl", name).open() as file:
        return list(csv.DictReader(file))


def source(folder):
    return next(folder.glob("*v"))


def area(folder, flow):
    try:
        return measure(read_design([source(folder)], folder.name), flow)[0].area
    except InputError as error:
        print(f"{folder.name} counts as the original: {str(error).splitlines()[0]}")
        return float("inf")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--liberty", default="ihp-sg13g2")
    parser.add_argument("--max-time", default="2m")
    parser.add_argument("--workers", default=2)
    parser.add_argument("--at-once", type=int, default=1, help="designs to search side by side")
    parser.add_argument("--models", default=",".join(MODELS), help="whose rewrites to measure too")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    names = [row["design"] for row in audit("pair_audit.csv") if row["verdict"] == "proved (cec)"]
    sound = {(row["design"], row["model"]) for row in audit("llm_audit.csv") if row["verdict"] == "EQ"}
    flow = Flow(read_library(library_path(args.liberty)), Goal("area"), Intent())
    options = ["--objective", "area", "--liberty", args.liberty, "--max-time", args.max_time]

    def search(name):
        file = source(args.checkout / "benchmark" / name)
        return optimize(args.folder / name, file, "--top", name, "--workers", args.workers, *options)

    with ThreadPoolExecutor(args.at_once) as pool:
        runs = dict(zip(names, pool.map(search, names), strict=True))
    ratios = {}
    for name, run in runs.items():
        base = run["findings"]["original"]["area"]
        areas = {"ours": run["findings"]["best"]["area"]}
        areas["experts"] = area(args.checkout / "benchmark" / f"{name}_ref", flow)
        for model in filter(None, args.models.split(",")):
            folder = args.checkout / "Results/LLM_Test_result/Code" / f"{name}_{model}"
            areas[model] = area(folder, flow) if (name, model) in sound else base
        ratios[name] = {who: min(1, found / base) for who, found in areas.items()}
        shown = "  ".join(f"{who} {ratio:.3f}" for who, ratio in ratios[name].items())
        print(
            f"{name:<18}{base:>9.1f} um2  {shown}  ({run['evaluated']} programs, {run['wall']:.0f} s)",
            flush=True,
        )
    for who in ratios[names[0]]:
        print(f"{who}: geomean {statistics.geometric_mean(row[who] for row in ratios.values()):.3f}")


if __name__ == "__main__":
    main()
