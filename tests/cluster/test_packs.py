"""The packs' own uses of a cluster."""

import math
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
