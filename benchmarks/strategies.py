"""Compares strategies, or any of the paper's ablations, over seeds.

    python benchmarks/strategies.py [--tasks scheduling,tiling] [--variants greedy,islands,best_of_n]
        [--seeds 10] [--first-seed 0] [--programs N] [--model SPEC]... [--keep FILE]

A variant is a strategy, or a setting such as prompt.context=false. The first is compared with each other one,
seed by seed, on the winner's test score. Each run has one worker and a count of programs, so the figures do
not depend on the machine's load.
"""

import argparse
import json
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import aeaccel

STRATEGIES = ("greedy", "islands", "best_of_n")
PROGRAMS = {"scheduling": 20, "tiling": 9}


def measure(task, variant, seed, programs, models):
    key, _, value = variant.rpartition("=")
    settings = {key or "strategy": value}
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        run = aeaccel.run(
            task, folder, seed=seed, workers=1, max_programs=programs, models=models, **settings
        )
    return {
        "score": run.best.test["score"],
        "start": run.seed.test["score"],
        "cost": sum(proposer["cost"] for proposer in run.proposers.values()),
        "seconds": time.monotonic() - began,
    }


def rows(name, runs):
    first = [run["score"] for run in next(iter(runs.values()))]
    for place, (variant, results) in enumerate(runs.items()):
        scores = [run["score"] for run in results]
        leads = [ours - theirs for ours, theirs in zip(first, scores, strict=True)]
        lead, interval = aeaccel.mean_interval(leads)
        spread = " ({:+.4f} to {:+.4f})".format(*interval) if interval else ""
        wins = f"{sum(one > 0 for one in leads)}-{sum(one < 0 for one in leads)}"
        versus = f"{lead:+.4f}{spread} | {wins}" if place else " | "
        cost = statistics.fmean(run["cost"] for run in results)
        start = results[0]["start"]
        yield f"| {name} | {start:.4f} | {variant} | {statistics.fmean(scores):.4f} | {versus} | {cost:.0f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", default=",".join(PROGRAMS), help="built-in names or task folders")
    parser.add_argument("--variants", default=",".join(STRATEGIES))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--programs", type=int)
    parser.add_argument("--model", action="append", default=[])
    parser.add_argument("--keep", type=Path, help="a JSON file of finished runs, which are not run again")
    options = parser.parse_args()
    kept = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
    print("| Task | Seed program | Variant | Mean | The first's lead (95%) | Wins-losses | Evaluations |")
    print("|---|---|---|---|---|---|---|")
    for name in options.tasks.split(","):
        task = replace(aeaccel.load_task(name), baselines={}, findings=None, conclude=None)
        programs = options.programs or PROGRAMS.get(name, 100)
        runs = {variant: [] for variant in options.variants.split(",")}
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            for variant, results in runs.items():
                key = f"{name} {programs} {variant} {seed}"
                kept[key] = kept.get(key) or measure(task, variant, seed, programs, options.model)
                results.append(kept[key])
                if options.keep:
                    options.keep.write_text(json.dumps(kept, indent=1))
        print(*rows(name, runs), sep="\n", flush=True)


if __name__ == "__main__":
    main()
