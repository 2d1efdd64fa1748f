"""Tunes each timing table with no model, and scores its test half beside Helion's generator.

AEACCEL_DATA=DIR python benchmarks/kernels_tuning.py [--helion PYTHON] [--only mm,gemm,scaling]

PYTHON is an interpreter with helion==1.5.1, packaging and torch. docs/tiling-results.md has the figures.
"""

import argparse
import csv
import gzip
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np
from kernels_tables import RECORDED

import aeaccel
from aeaccel_kernels.findings import geometric_mean
from aeaccel_kernels.menus import load_menus

DATA = Path(os.environ.get("AEACCEL_DATA", "data"), "kernels")
HALVES = "float16,bfloat16"
# The table, its dtypes, how many seeds, and whether it is a GEMM that Helion is given.
TABLES = {
    "mm": (DATA / "mm_h100.csv.gz", HALVES, 3, True),
    "mixedmm": (DATA / "mixedmm_h100.csv.gz", None, 1, True),
    "flexattn": (DATA / "flexattn_h100.csv.gz", None, 1, False),
    "gemm": ("gemm", None, 1, True),
    "attention": ("attention", None, 5, False),
    "pallas-gemm": ("pallas-gemm", None, 5, False),
}
ANY_M = ("any-m-test", "any-m-first")


def tune(table, dtype, seed, out):
    """The real command's summary, its seconds, and the peak memory of its largest process."""
    command = [sys.executable, "-m", "aeaccel", "kernels", "tune", "--table", str(table), "--json"]
    command += ["--workers", "2", "--max-time", "9m", "--seed", str(seed), "--out", str(out)]
    began = time.monotonic()
    with subprocess.Popen(command + (["--dtype", dtype] if dtype else []), stdout=subprocess.PIPE) as process:
        summary = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return summary, {"seconds": round(time.monotonic() - began), "peak_mb": usage.ru_maxrss >> 10}


def speed(path, menus):
    """Microseconds to rank 29 configs: with both caches empty, for a new shape, and for a repeated one."""
    module, samples = runpy.run_path(str(path)), []
    for menu in [menu for menu in menus if len(menu.configs) >= 29][:300]:
        configs, row = menu.configs[:29], []
        for clear in ([module["timed"].cache_clear, module["_ranked"].clear], [module["_ranked"].clear], []):
            for action in clear:
                action()
            began = time.perf_counter()
            module["rank"](menu.problem, configs)
            row.append(1e6 * (time.perf_counter() - began))
        samples.append(row)
    medians = np.median(samples, axis=0).round(1).tolist() if samples else ()
    return dict(zip(("first_us", "new_shape_us", "repeat_us"), medians, strict=False))


def helion(python, menus):
    script = Path(__file__).with_name("kernels_helion.py")
    text = json.dumps([asdict(menu) for menu in menus])
    reply = subprocess.run([python, script], input=text, text=True, stdout=subprocess.PIPE, check=True).stdout
    test = [menu for menu in menus if menu.split == "test"]
    for name, picks in json.loads(reply).items():
        # A pick with no time on a shape is left out, which favours Helion.
        ratios = [min(m.times) / m.times[at] for m, at in zip(test, picks, strict=True) if at is not None]
        score, p5 = statistics.geometric_mean(ratios), np.quantile(ratios, 0.05, method="inverted_cdf")
        yield {"helion": name, "score": score, "p5": p5, "left_out": len(test) - len(ratios)}


def enlarged(path, times):
    """The train half of mm, `times` over. Each copy's m is shifted, so it measures cost and not quality."""
    with gzip.open(TABLES["mm"][0], "rt") as source, path.open("w", newline="") as out:
        rows = [row for row in csv.DictReader(source) if row.pop("split") == "train"]
        writer = csv.DictWriter(out, list(rows[0]))
        writer.writeheader()
        for copy in range(2 * times):
            writer.writerows(row | {"m": int(row["m"]) + 16 * copy} for row in rows)
    return path


def report(table, **figures):
    print(json.dumps({"table": table, **figures}), flush=True)


def at_any_m(best):
    """The `gemm` heuristic and its baselines on test weight shapes, swept apart at log-uniform random m."""
    others = aeaccel.builtin_task("tiling").baselines
    sources = {"best": best.read_text()} | {name: each.files["heuristic.py"] for name, each in others.items()}
    for table in ANY_M:
        menus = load_menus(RECORDED / f"{table}.csv.gz").menus
        for name, source in sources.items():
            exec(source, scope := {})
            times = [
                [m.times[m.configs.index(c)] for c in scope["rank"](m.problem, m.configs)] for m in menus
            ]
            first, top3 = (np.array([min(each) / min(each[:count]) for each in times]) for count in (1, 3))
            score, interval = geometric_mean(menus, first)
            p5, top3 = np.quantile(first, 0.05, method="inverted_cdf"), statistics.geometric_mean(top3)
            report(table, program=name, shapes=len(menus), score=score, interval=interval, p5=p5, top3=top3)


def helion_at_any_m(python, menus):
    train = [menu for menu in menus if menu.split == "train"]
    for row in helion(python, [*train, *load_menus(RECORDED / "any-m-test.csv.gz").menus]):
        report("any-m-test", **row)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--helion", metavar="PYTHON")
    parser.add_argument("--only", default=",".join([*TABLES, "scaling"]))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only.split(","):
            if name == "scaling":
                for times in (1, 10):
                    table = enlarged(Path(folder, f"x{times}.csv"), times)
                    summary, cost = tune(table, HALVES, 0, Path(folder, f"x{times}"))
                    report(f"mm x{times}", programs=summary["evaluated"], reason=summary["reason"], **cost)
                continue
            table, dtype, seeds, is_gemm = TABLES[name]
            menus = load_menus(table, dtype).menus
            for seed in range(seeds):
                out = Path(folder, f"{name}-{seed}")
                summary, cost = tune(table, dtype, seed, out)
                found, best = summary["findings"], out / "best" / "heuristic.py"
                figures = {key: found[key] for key in ("shapes", "score", "interval", "p5", "top3")}
                others = {label: each["score"] for label, each in found["baselines"].items()}
                lines = len(best.read_text().splitlines())
                report(name, seed=seed, **figures, **cost, lines=lines, **speed(best, menus), others=others)
                if name == "gemm":
                    at_any_m(best)
            for row in helion(arguments.helion, menus) if arguments.helion and is_gemm else ():
                report(name, **row)
            if arguments.helion and name == "gemm":
                helion_at_any_m(arguments.helion, menus)


if __name__ == "__main__":
    main()
