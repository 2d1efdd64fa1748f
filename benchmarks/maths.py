"""The 13 problems of the paper's Appendix B: the seed program alone, the evolved result, and the paper.

The two sides of a problem run at the same moment, on one core each. Rows are printed as they finish.

    python benchmarks/maths.py                 # 26 minutes
    python benchmarks/maths.py --reach 2.6358 --problems circles_square --seeds 5 --seconds 600
"""

import argparse
import asyncio
import contextlib
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import aeaccel

T = TypeVar("T")

MATHS = Path(__file__).parents[1] / "examples" / "maths"
PAPER = {
    "autocorrelation_1": ("B.1", -1.505294),
    "autocorrelation_2": ("B.2", 0.896280),
    "autocorrelation_3": ("B.3", -1.455643),
    "uncertainty_hermite": ("B.4", -0.352099),
    "minimum_overlap": ("B.5", -0.380923),
    "sums_differences": ("B.6", 1.158417),
    "hexagons": ("B.7", -3.930092),
    "distance_ratio": ("B.8", -12.889266),
    "heilbronn_triangle": ("B.9", 0.036530),
    "heilbronn_convex": ("B.10", 0.030937),
    "kissing": ("B.11", 593),
    "circles_square": ("B.12", 2.635863),
    "circles_rectangle": ("B.13", 2.365832),
}
"""The scores of the paper's constructions. Costs are negated."""


def metered(name: str, log: Path, **options: Any) -> aeaccel.Task:
    """The task, noting the CPU seconds of each candidate that returns."""
    task = aeaccel.load_task(MATHS / name, options=options)
    evaluate = task.stages[0].evaluate

    def stage(candidate: aeaccel.Candidate, case: Any) -> Any:
        result = evaluate(candidate, case)
        with log.open("a") as file:
            print(candidate.call("time:process_time"), file=file)
        return result

    return replace(task, stages=[aeaccel.Stage(stage)])


def alone(name: str, seconds: float, folder: Path) -> float:
    task = metered(name, folder / "cpu", seconds=seconds)
    result = aeaccel.evaluate(task, timeout=seconds + 60)
    assert result.score is not None, result.cause
    return round(result.score, 6)


def evolved(name: str, seconds: float, folder: Path) -> float:
    best = aeaccel.run(metered(name, folder / "cpu"), folder / "run", max_time=seconds, workers=1).best
    assert best and best.score is not None
    return round(best.score, 6)


def measure(side: Callable[[str, float, Path], T], name: str, seconds: float) -> tuple[T, float]:
    """Its result, and the CPU seconds of its candidates."""
    with tempfile.TemporaryDirectory() as folder:
        result = side(name, seconds, Path(folder))
        return result, sum(map(float, Path(folder, "cpu").read_text().split()))


def table(names: list[str], seconds: float) -> None:
    print("| | Task | Goal | Seed alone | Evolved | Paper | Evolved against seed | CPU seconds |")
    print("|---" * 8 + "|", flush=True)
    with ProcessPoolExecutor(2) as pool:
        for name in names:
            jobs = [pool.submit(measure, side, name, seconds) for side in (alone, evolved)]
            (seed, seed_cpu), (best, best_cpu) = (job.result() for job in jobs)
            number, paper = PAPER[name]
            values = [f"{abs(score):.6f}".removesuffix(".000000") for score in (seed, best, paper)]
            verdict = "better" if best > seed else "worse" if best < seed else "same"
            cells = [number, f"`{name}`", "min" if paper < 0 else "max", *values, verdict]
            print(f"| {' | '.join(cells)} | {seed_cpu:.0f}, {best_cpu:.0f} |", flush=True)


def reach(target: float, seed: int, name: str, seconds: float, folder: Path) -> str:
    """A run on one worker, stopped once its score reaches the target."""
    began, outcome = time.monotonic(), "no score"

    def watch(progress: Any) -> None:
        nonlocal outcome
        if best := progress.best:
            outcome = f"{best.evaluation.score:.6f} after {time.monotonic() - began:.0f} s"
            if best.evaluation.score >= target:
                run.cancel()

    task = metered(name, folder / "cpu")
    work = aeaccel.run_async(task, folder / "run", watch=watch, max_time=seconds, seed=seed, workers=1)
    with asyncio.Runner() as runner, contextlib.suppress(asyncio.CancelledError):
        run = runner.get_loop().create_task(work)
        runner.get_loop().run_until_complete(run)
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--problems", nargs="+", choices=PAPER, default=list(PAPER), metavar="NAME")
    parser.add_argument("--reach", type=float, metavar="SCORE", help="time runs to this score instead")
    parser.add_argument("--seeds", type=int, default=5, help="with --reach: the count of runs")
    args = parser.parse_args()
    if args.reach is None:
        table(args.problems, args.seconds)
        return
    for name in args.problems:
        for seed in range(args.seeds):
            outcome, cpu = measure(partial(reach, args.reach, seed), name, args.seconds)
            print(f"{name}, seed {seed}: {outcome}, {cpu:.0f} CPU seconds", flush=True)


if __name__ == "__main__":
    main()
