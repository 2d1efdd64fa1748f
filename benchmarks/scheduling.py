"""The scheduling pack's figures: the baselines' scores, the evaluator's speed, and what a search finds.

    python benchmarks/scheduling.py [--trace default] [--evolve 5m --runs 3]

Run it on a quiet machine. Without --trace it uses the embedded trace.
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import aeaccel
from aeaccel_scheduling.simulation import report
from aeaccel_scheduling.task import TEST

FULL_LOAD = "gpu_allocation_percent_at_full_load"


def seconds(function, *args):
    began = time.perf_counter()
    function(*args)
    return time.perf_counter() - began


def edited(program, old, new):
    source = program.files["policy.py"]
    assert old in source
    return aeaccel.Program.parse({"policy.py": source.replace(old, new)}, strict=False)


def baselines(task, sandbox):
    evaluate = task.stages[-1].evaluate
    arrivals = statistics.fmean(len(case.workload.pods) for case in task.train)
    print(f"{len(task.train[0].trace.nodes):,} nodes, {arrivals:,.0f} arrivals a case")
    print("policy        at 130%     sd  at 100%  ms a case  arrivals a second (with sandbox and replay)")
    for name, program in task.baselines.items():
        result = report(task, name, TEST)
        candidate = aeaccel.Candidate(sandbox, aeaccel.Limits(), 60, program, {})
        cost = statistics.median(seconds(evaluate, candidate, case) for case in task.train)
        candidate.close()
        print(
            f"{name:12}{result[task.metric]:9.2f}{statistics.stdev(result['by_seed']):7.2f}"
            f"{result[FULL_LOAD]:9.2f}{1000 * cost:11.1f}{arrivals / cost:19,.0f}"
        )


def variants(task, sandbox):
    """What one case costs for each kind of child of the seed program."""
    evaluate, case = task.stages[-1].evaluate, task.train[0]
    numbers = [edited(task.program, "128.0", f"{100 + step}.5") for step in range(20)]
    structures = [edited(task.program, "left = ", f"left = 0.01 * ({term}) + ") for term in task.terms]
    kinds = {
        "new numbers": (numbers, case),
        "new structure": (structures, case),
        "pods fed one at a time": (numbers[:3], replace(case, online=True)),
    }
    candidate = aeaccel.Candidate(sandbox, aeaccel.Limits(), 60, task.program, {})
    for kind, (programs, chosen) in kinds.items():
        costs = [seconds(candidate.become, p) + seconds(evaluate, candidate, chosen) for p in programs]
        print(f"{kind}: {1000 * statistics.median(costs):.0f} ms")
    candidate.close()


def search(task, budget, seed):
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        summary = aeaccel.run(task, Path(folder, "run"), max_time=budget, seed=seed)
    test = summary.best.test
    print(
        f"search seed {seed}: {test[task.metric]:.2f} on test ({test[FULL_LOAD]:.2f} at 100%), "
        f"{summary.evaluated} programs, {time.perf_counter() - began:.0f} s in all"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trace", help="one of Alibaba's pod lists, such as default")
    parser.add_argument("--evolve", metavar="5m", help="also search for this long, with no model")
    parser.add_argument("--runs", type=int, default=1, help="searches, each with its own seed")
    options = parser.parse_args()
    task = aeaccel.builtin_task("scheduling", trace=options.trace)
    with aeaccel.Sandbox(aeaccel.Profile(preload=task.preload)) as sandbox:
        baselines(task, sandbox)
        variants(task, sandbox)
    for seed in range(options.runs if options.evolve else 0):
        search(task, options.evolve, seed)


if __name__ == "__main__":
    main()
