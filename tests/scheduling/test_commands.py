import json
import subprocess
import sys

import pytest
from tests.scheduling import reference
from tests.scheduling.support import placements, policy, small_workload

import aeaccel
from aeaccel_scheduling.baselines import BASELINES
from aeaccel_scheduling.evaluator import METRIC
from aeaccel_scheduling.task import scheduling


def sched(*words):
    command = [sys.executable, "-c", "from aeaccel.cli import main; main()", "sched", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_file_in_the_sandbox_scores_as_the_baseline_of_that_name(tmp_path):
    (tmp_path / "mine.py").write_text(BASELINES["best_fit"].files["policy.py"])
    named, filed = (
        json.loads(sched("simulate", "--policy", name, "--seed", 3, "--seed", 4, "--json").stdout)
        for name in ("BestFit", tmp_path / "mine.py")
    )
    assert named["by_seed"] == filed["by_seed"]
    assert filed[METRIC] == pytest.approx(sum(named["by_seed"]) / 2)


def test_a_failing_file_is_named_with_its_cause(tmp_path):
    (tmp_path / "bad.py").write_text(policy("return 1 / device.left"))
    result = sched("simulate", "--policy", tmp_path / "bad.py", "--seed", 1)
    assert (result.returncode, result.stdout) == (2, "")
    assert "bad.py: crashed: score divided by zero" in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--policy", "worst-fit"], "one of the policies alphaevolve, best_fit"),
        (["--nodes", "nodes.csv"], "both a node list and a pod list"),
        (["--trace", "default", "--nodes", "nodes.csv"], "not both"),
        (["--trace", "defualt"], "choose from cpu050"),
        (["--load", "130"], "1.3 means 130%"),
    ],
)
def test_bad_options_exit_2(words, cause):
    result = sched("simulate", *words)
    assert result.returncode == 2
    assert cause in result.stderr


def test_splits_share_no_seed_and_the_usual_seeds_are_never_trained_on():
    task = scheduling()
    train, validation, test = (
        {case.seed for case in cases} for cases in (task.train, task.validation, task.test)
    )
    assert not train & validation and not (train | validation) & (test | set(range(100)))
    assert all(case.online for case in task.test)


def test_an_endless_policy_times_out():
    task = scheduling()
    source = policy("x = 1.0", "while x > 0:", "    x = x / 2 + 1", "return x")
    program = aeaccel.Program.parse({"policy.py": source}, strict=False)
    assert aeaccel.evaluate(task, program, timeout=1, workers=1).outcome is aeaccel.Outcome.TIMED_OUT


def test_evolve_beats_best_fit_with_a_policy_that_runs_without_numba(tmp_path):
    result = sched(
        "evolve", "--max-programs", 3, "--workers", 1, "--seed", 1, "--out", tmp_path / "run", "--json"
    )
    summary = json.loads(result.stdout)
    assert summary["best"]["test"]["score"] > summary["seed"]["test"]["score"]
    source, workload = (tmp_path / "run/best/policy.py").read_text(), small_workload(12)
    assert reference.simulate(source, workload) == placements(source, workload)
