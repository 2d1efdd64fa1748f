"""Score one policy on workloads of the user's choice."""

from __future__ import annotations

import re
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import aeaccel
from aeaccel import Evaluation, InputError, Program, Stage, Task
from aeaccel_scheduling import harness
from aeaccel_scheduling.baselines import BASELINES, read_policy
from aeaccel_scheduling.evaluator import METRIC, Case, evaluate, simulate


def report(task: Task, policy: str, seeds: Sequence[int], unsafe_no_sandbox: bool = False) -> dict[str, Any]:
    """Run a baseline by name, or a policy file in the sandbox, on the task's trace. Scores are means."""
    cases = [replace(task.train[0], seed=seed) for seed in seeds]
    names = {name.replace("_", ""): name for name in BASELINES}
    if name := names.get(re.sub(r"[-_ ]", "", policy.lower())):
        result = _run_baseline(BASELINES[name], cases)
    elif Path(policy).is_file():
        result = _run_file(task, Path(policy), cases, unsafe_no_sandbox)
    else:
        raise InputError(f"{policy}: neither a file nor one of the policies {', '.join(BASELINES)}")
    return {
        "policy": name or policy,
        "load": cases[0].load,
        **result.scores,
        "seeds": list(seeds),
        "by_seed": list(result.cases),
        "insights": dict(result.insights),
    }


def _run_baseline(program: Program, cases: Sequence[Case]) -> Evaluation:
    runs = [simulate(program, case, lambda name, *args: vars(harness)[name](*args)) for case in cases]
    scores = {name: statistics.fmean(run.scores[name] for run in runs) for name in runs[0].scores}
    worst = min(runs, key=lambda run: run.scores[METRIC])
    return Evaluation(scores, insights=worst.insights, cases=tuple(run.scores[METRIC] for run in runs))


def _run_file(task: Task, path: Path, cases: Sequence[Case], unsafe_no_sandbox: bool) -> Evaluation:
    task = replace(task, program=read_policy(path), stages=[Stage(evaluate)], train=cases)
    result = aeaccel.evaluate(task, unsafe_no_sandbox=unsafe_no_sandbox)
    if not result.ok:
        raise InputError(f"{path}: {result.outcome}: {result.insights['error']}")
    return result
