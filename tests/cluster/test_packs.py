"""The packs' own uses of a cluster."""

import math
import pickle
import shutil
from contextlib import closing
from pathlib import Path

import aeaccel


def test_a_sweep_spreads_a_users_kernel_over_the_gpus_and_keeps_the_table_here(farm, home):
    from aeaccel_kernels.rigs import ClusterRig
    from aeaccel_kernels.shapes import Shape
    from aeaccel_kernels.sweep import Sweep
    from aeaccel_kernels.table import read_timings

    spec = str(shutil.copy(Path(__file__).parents[1] / "kernels" / "scripted.py", home))
    with (
        closing(ClusterRig(farm.address, spec, 30, False, "scripted.py")) as rig,
        closing(Sweep(spec, rig, home / "table.csv.gz")) as sweep,
    ):
        problems = [sweep.cells(Shape({"n": n}, "train"), [{"fate": "sound"}]) for n in (2, 3, 999)]
        assert sweep.run(problems, -math.inf) == 3
        assert sweep.run(problems) == 0
    outcomes = sorted((cell.problem["n"], cell.outcome) for cell in read_timings(sweep.path).cells)
    assert outcomes == [(2, "ok"), (3, "ok"), (999, "out_of_memory")]


def test_an_embedded_table_is_found_in_the_workers_own_installation(farm):
    made = aeaccel.builtin_task("tiling", embedded="pallas-gemm")
    assert (
        aeaccel.evaluate(made, cluster=farm.address, workers=1).scores
        == aeaccel.evaluate(made, workers=1).scores
    )


def test_a_campaign_searches_on_the_workers_and_keeps_its_finds_here(farm, home, monkeypatch):
    from aeaccel_tensor import searching

    monkeypatch.setattr("aeaccel_tensor.flips.jobs.Walker", None)  # No walk can run in this process.
    options = searching.Options("2m", workers=1, methods=["flips"], cluster=farm.address)
    result = searching.search("2x2x2", 7, "Z2", options, home / "kept")
    assert result.found and list((home / "kept").rglob("2x2x2_m7*"))


def test_the_solvers_jobs_teach_it_the_same_after_a_journey():
    from aeaccel_tensor.scheme import Ring
    from aeaccel_tensor.solver import defaults
    from aeaccel_tensor.solver.search import SolverSearch
    from aeaccel_tensor.solver.strategy import Strategy
    from aeaccel_tensor.solver.symmetry import Family

    def accounts(send):
        strategy = Strategy(lambda *_: {Family(()): 1}, defaults.schedule)
        search = SolverSearch(Ring.Q, 0, strategy, math.inf)
        for _ in range(6):
            job = search.job({(2, 2, 2): 6}, math.prod)
            search.learn((job.account, send(send(job.work)())))
        race, arm = job.account
        return race.work, race.error, arm.work, dict(arm.losses), len(arm.waiting)

    here = accounts(lambda value: value)
    assert here[0] > 0 and accounts(lambda value: pickle.loads(pickle.dumps(value))) == here
