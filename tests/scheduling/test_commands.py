import json
import subprocess
import sys

import numpy as np
import pytest
from tests.scheduling import reference
from tests.scheduling.support import filling, placements, policy, program

import aeaccel
from aeaccel_scheduling.baselines import POLICIES
from aeaccel_scheduling.simulation import report
from aeaccel_scheduling.task import prepare, scheduling


def sched(*words):
    command = [sys.executable, "-c", "from aeaccel.cli import main; main()", "sched", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_file_in_the_sandbox_scores_as_the_baseline_of_that_name(tmp_path):
    (tmp_path / "mine.py").write_text((POLICIES / "gpu/best_fit.py").read_text() + "# A copy.\n")
    named, filed = (report(prepare(), name, [3, 4]) for name in ("BestFit", str(tmp_path / "mine.py")))
    assert named["by_seed"] == filed["by_seed"]
    assert filed["gpu_allocation_percent"] == pytest.approx(sum(named["by_seed"]) / 2)


def test_a_failing_file_is_named_with_its_cause(tmp_path):
    (tmp_path / "bad.py").write_text(policy("return 1 / device.left"))
    result = sched("simulate", "--policy", tmp_path / "bad.py", "--seed", 1)
    assert (result.returncode, result.stdout) == (2, "")
    assert "bad.py: crashed: score divided by zero" in result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "one of the policies alphaevolve, balanced_allocation"),
        ({"nodes": "nodes.csv"}, "both a node list and a pod list"),
        ({"trace": "default", "nodes": "nodes.csv"}, "not both"),
        ({"trace": "defualt"}, "choose from alibaba, azure"),
        ({"metric": "cost"}, "choose from allocation, machines"),
        ({"load": 130}, "1.3 means 130%"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(aeaccel.InputError, match=cause):
        report(prepare(**options), "worst-fit")


def test_an_endless_policy_times_out():
    task = scheduling()
    source = policy("x = 1.0", "while x > 0:", "    x = x / 2 + 1", "return x")
    program = aeaccel.Program.parse({"policy.py": source}, strict=False)
    assert aeaccel.evaluate(task, program, timeout=1, workers=1).outcome is aeaccel.Outcome.TIMED_OUT


def test_a_policy_of_more_than_60_lines_is_invalid():
    long = program(policy(*["x = 1.0"] * 57, "return x"))
    assert "61 lines" in aeaccel.evaluate(scheduling(), long, workers=1).insights["error"]


def test_evolve_beats_best_fit_with_a_policy_that_runs_without_numba(tmp_path):
    options = [
        "--proposers",
        "blend",
        "--max-programs",
        2,
        "--workers",
        1,
        "--out",
        tmp_path / "run",
        "--json",
    ]
    summary = json.loads(sched("evolve", *options).stdout)
    assert summary["best"]["test"]["score"] > summary["seed"]["test"]["score"] + 1
    here, elsewhere = summary["findings"]["workloads"]
    assert here["best"]["score"] == pytest.approx(summary["best"]["test"]["gpu_allocation_percent"])
    assert elsewhere["workload"] == "embedded on a uniform fleet"
    source, experiment = (tmp_path / "run/best/policy.py").read_text(), filling(12)
    assert reference.simulate(source, experiment.workload) == placements(source, experiment)


def test_two_job_lists_with_departures_train_together_and_are_reported_apart(tmp_path):
    (tmp_path / "fleet.csv").write_text("cpu,disk,count\n16,4,3\n8,12,2\n")
    (tmp_path / "next.csv").write_text("cpu,disk\n24,24\n")
    for seed, name in enumerate(["web", "batch"]):
        rows = np.random.default_rng(seed).integers(1, [6, 4, 99, 40], (300, 4))
        np.savetxt(tmp_path / f"{name}.csv", rows, "%d", ",", header="cpu,disk,start,duration", comments="")
    files = [
        "--nodes",
        tmp_path / "fleet.csv",
        "--pods",
        tmp_path / "web.csv",
        "--pods",
        tmp_path / "batch.csv",
    ]
    options = ["--other-nodes", tmp_path / "next.csv", "--start", "tetris", "--proposers", "syntax", "--json"]
    done = sched("evolve", *files, *options, "--max-programs", 2, "--workers", 1, "--out", tmp_path / "run")
    rows = json.loads(done.stdout)["findings"]["workloads"]
    assert [row["workload"] for row in rows] == ["web", "batch", "web on next.csv"]
    assert all(row["best"]["machines"] >= row["best"]["volume_bound"] for row in rows)
    assert "baseline tetris" in (tmp_path / "run/best/policy.py").read_text()
    text = sched("simulate", *files, "--policy", tmp_path / "run/best/policy.py").stdout
    assert "  batch: " in text and "over the bound of" in text and "stranded: cpu" in text
