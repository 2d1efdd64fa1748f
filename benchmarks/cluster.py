"""What a Dask cluster costs for each candidate, and how busy it keeps many slots.

    python benchmarks/cluster.py [--candidates 500] [--slots 64] [--rounds 12]

These are whole runs on `--cluster local`: separate processes, mutual TLS and the sandbox. The model's replies
are recorded once and replayed, so that they cost nearly nothing. Run it on an otherwise idle machine.
"""

import argparse
import itertools
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import aeaccel

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.models.server import ModelServer, Say
from tests.runs import records, rewrite, task

SETTINGS = {"proposers": ["model"], "prompt.meta_interval": 0}
SLEEP = 1.0


def quick(candidate):
    return candidate.call("value")


def sleepy(candidate):
    began = time.monotonic()
    candidate.call("time:sleep", SLEEP)
    return {"score": candidate.call("value"), "began": began}


def record_replies(folder, count):
    numbers = itertools.count(2)
    with ModelServer(lambda _: Say(rewrite(f"return {next(numbers)}")), keep_requests=False) as server:
        aeaccel.run(task(quick), folder, models=[server.spec], max_programs=count, **SETTINGS)
    return f"replay:{folder}"


def run(evaluate, folder, count, **settings):
    summary = aeaccel.run(task(evaluate), folder, max_programs=count, **settings, **SETTINGS)
    assert summary.outcomes["ok"] == summary.evaluated == count, summary.outcomes


def tree_seconds():
    """CPU time of this process and all below it, living or reaped."""
    total = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def cost(folder, model, count, **settings):
    """Milliseconds of wall and CPU time a candidate, with one at a time so that no wait is hidden."""
    samples = []

    def watch(progress):
        if progress.phase == "search" and (done := sum(progress.outcomes.values())):
            samples.append((done, time.monotonic(), tree_seconds()))

    run(quick, folder, count, models=[model], workers=1, watch=watch, **settings)
    done, wall, cpu = (last - first for first, last in zip(samples[0], samples[-1], strict=True))
    return 1e3 * wall / done, 1e3 * cpu / done


def busy(folder, model, slots, rounds):
    """The share of the slots' time that candidates slept, from the seed's end to the last one's start."""
    run(sleepy, folder, slots * rounds, models=[model], workers=slots, cluster="local")
    seed, *starts = (record.evaluation.scores["began"] for record in records(folder))
    first, last = seed + SLEEP, max(starts)
    return sum(min(SLEEP, last - start) for start in starts) / (slots * (last - first)), last - first


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--candidates", type=int, default=500)
    parser.add_argument("--slots", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=12)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = record_replies(folder / "replies", max(args.candidates, args.slots * args.rounds))
        alone = cost(folder / "alone", model, args.candidates)
        spread = cost(folder / "spread", model, args.candidates, cluster="local")
        print(f"{'ms a candidate':16}{'wall':>6}{'CPU':>6}")
        for label, (wall, cpu) in {"no cluster": alone, "cluster": spread}.items():
            print(f"{label:16}{wall:6.1f}{cpu:6.1f}")
        share, seconds = busy(folder / "busy", model, args.slots, args.rounds)
        print(f"{args.slots} slots, {SLEEP:g} s evaluations: {share:.1%} busy over {seconds:.1f} s")


if __name__ == "__main__":
    main()
