import json
import subprocess
import sys
from pathlib import Path

import pytest

from aeaccel import gpus
from aeaccel_kernels import load_kernel
from aeaccel_kernels.sweep import live
from aeaccel_kernels.table import read_timings

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not gpus(), reason="needs an NVIDIA GPU")]
EXAMPLES = Path(__file__).parents[2] / "examples" / "kernels"


def test_each_flaw_costs_its_own_cell_and_keeps_its_cause(tmp_path):
    with live(str(Path(__file__).with_name("planted.py")), tmp_path / "t.csv.gz", timeout=4) as sweep:
        cells = {cell.config["flaw"]: cell for cell in sweep.measure({"n": 1_000_003})}
    assert {flaw: cell.outcome for flaw, cell in cells.items()} == {
        "none": "ok",
        "faults": "crashed",
        "stalls": "timed_out",
        "wrong": "incorrect",
        "skips": "incorrect",
        "clobbers": "incorrect",
        "uncompilable": "invalid",
        "slow": "ok",
    }, cells
    assert "illegal memory access" in cells["faults"].cause
    assert "NaN" in cells["skips"].cause
    assert "wrote to its inputs" in cells["clobbers"].cause
    assert cells["slow"].time_ms > cells["none"].time_ms


@pytest.mark.parametrize(("name", "step"), [("gemm", 7), ("attention", 7), ("pallas-gemm", 4)])
def test_kernels_are_right_on_ragged_shapes(name, step, tmp_path):
    kernel = load_kernel(name)
    with live(name, tmp_path / "t.csv.gz") as sweep:
        for problem in kernel.examples:
            cells = sweep.measure(problem, kernel.configs[::step])
            assert {cell.outcome for cell in cells} - {"invalid"} == {"ok"}, cells


def test_a_pallas_kernel_that_leaves_its_output_unwritten_fails(tmp_path):
    with live(str(Path(__file__).with_name("planted_pallas.py")), tmp_path / "t.csv.gz") as sweep:
        whole, part = sweep.measure({"n": 1024})
    assert whole.outcome == "ok", whole
    assert "NaN" in part.cause, part


def test_a_users_kernel_is_swept_and_the_second_run_measures_only_what_is_new(tmp_path):
    table = tmp_path / "softmax.csv.gz"

    def sweep(*options):
        command = [
            sys.executable,
            "-m",
            "aeaccel_kernels",
            "sweep",
            EXAMPLES / "softmax.py",
            "--json",
            *options,
        ]
        output = subprocess.check_output([*command, "--shapes", EXAMPLES / "shapes.csv", "--out", table])
        return json.loads(output), read_timings(table).cells

    _, first = sweep("--sample", "2")
    summary, second = sweep()
    assert second[: len(first)] == first
    assert summary["state"] == "finished"
    assert summary["outcomes"] == {"ok": 18, "invalid": 2}


def test_a_kernel_from_a_neighbouring_file_is_timed_on_its_own_inputs(tmp_path):
    with live(str(Path(__file__).with_name("gather.py")), tmp_path / "t.csv.gz") as sweep:
        (cell,) = sweep.measure({"n": 100_001})
    assert (cell.outcome, cell.error) == ("ok", 0.0), cell
