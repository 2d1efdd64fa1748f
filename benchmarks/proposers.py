"""What constant fitting and syntax mutation achieve with no model, on tasks unlike each other.

    python benchmarks/proposers.py [--tasks law,wave,...] [--seeds 3] [--seconds 20] [--set KEY=VALUE]...

Each figure is the winner's score on test cases, which the search never saw. Higher is better.
"""

import argparse
import math
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import aeaccel
from aeaccel import Evaluation, Outcome, Program, Stage, Task

SEEDS = Path(__file__).with_name("proposer_seeds")


def splits(make, count):
    """`count` cases for each split, no two from the same random seed."""
    cases = [make(np.random.default_rng(seed)) for seed in range(3 * count)]
    return {split: cases[at::3] for at, split in enumerate(("train", "validation", "test"))}


def digits(error):
    return -math.log10(error + 1e-12)


def score_curve(law, candidate, points):
    return digits(math.dist(candidate.call("predict", points), [law(*point) for point in points]) / 8)


def curve(law):
    """Correct digits: -log10 of the root mean square error on 64 points."""
    cases = splits(lambda rng: rng.uniform(-1, 3, (64, 2)).tolist(), 2)
    stage = Stage(partial(score_curve, law))
    return Task(Program.read(SEEDS, ["curve.py"]), [stage], settings={"size_penalty": 0.002}, **cases)


def score_packing(candidate, items):
    loads = np.bincount(candidate.call("pack", items), items)
    if loads.max() > 100:
        return Evaluation.failure(Outcome.INCORRECT, "a bin overflows")
    return 100 - 100 * np.count_nonzero(loads) / math.ceil(items.sum() / 100)


def packing():
    """Minus the excess bins, in % of the volume bound, for 1,000 Weibull items."""
    cases = splits(lambda rng: (45 * rng.weibull(3, 1000)).round().clip(1, 100).astype(int), 8)
    stages = [Stage(score_packing, cases=2, margin=0.5), Stage(score_packing)]
    return Task(Program.read(SEEDS, ["packing.py"]), stages, settings={"size_penalty": 0.001}, **cases)


def score_descent(candidate, start):
    x, y = candidate.call("descend", start)
    return digits((1 - x) ** 2 + 100 * (y - x * x) ** 2)


def optimiser():
    """-log10 of the loss that is left."""
    cases = splits(lambda rng: rng.uniform(-1.5, 1.5, 2).tolist(), 16)
    seed = Program.read(SEEDS, ["optimiser.py"])
    return Task(seed, [Stage(score_descent)], settings={"size_penalty": 0.002}, **cases)


TASKS = {
    "law": lambda: curve(lambda x, z: 1.7 * x * z - 0.4 * x * x + 2.5 * z - 3.0),
    "wave": lambda: curve(lambda x, z: 2.0 * math.sin(1.5 * x) + 0.7 * max(z - 1.2, 0.0) + 0.3 * x * z),
    "packing": packing,
    "optimiser": optimiser,
    "tanh": lambda: aeaccel.builtin_task("tanh"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", default=",".join(TASKS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--set", action="append", default=[], help="a setting, such as proposers=syntax")
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    options = parser.parse_args()
    settings = {"workers": 1, "max_time": options.seconds, **dict(s.split("=", 1) for s in options.set)}
    print("| Task | Seed program | Median | Each run |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tasks.split(","):
            runs = [
                aeaccel.run(
                    TASKS[name](), Path(options.out or scratch, f"{name}-{seed}"), seed=seed, **settings
                )
                for seed in range(options.seeds)
            ]
            scores = [run.best.test["score"] if run.best.test else -math.inf for run in runs]
            start, each = runs[0].seed.test["score"], ", ".join(f"{score:.2f}" for score in scores)
            print(f"| {name} | {start:.2f} | {statistics.median(scores):.2f} | {each} |", flush=True)


if __name__ == "__main__":
    main()
