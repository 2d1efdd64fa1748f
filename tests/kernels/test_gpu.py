import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from aeaccel import gpu_lease, gpus
from aeaccel_kernels import load_kernel
from aeaccel_kernels.adapters import direct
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


def test_a_live_tune_measures_once_and_its_heuristic_drives_both_adapters(tmp_path, monkeypatch):
    sizes = [(rows, cols) for rows in (3, 700, 9000) for cols in (96, 1008)]
    (tmp_path / "s.csv").write_text("rows,cols,count\n" + "".join(f"{r},{c},{r}\n" for r, c in sizes))

    def tune(out):
        command = [sys.executable, "-m", "aeaccel_kernels", "tune", "--kernel", EXAMPLES / "softmax.py"]
        command += ["--shapes", "s.csv", "--max-programs", "1", "--workers", "2", "--out", out, "--json"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))["findings"]

    found = tune("first")
    assert 0 < found["score"] - 1e-9 < found["top3"] <= 1
    assert found["library"]["shapes"] == found["shapes"] == 3
    assert tune("second") == found  # New timings would differ.

    import torch

    monkeypatch.syspath_prepend(EXAMPLES)
    deploy = runpy.run_path(EXAMPLES / "deploy.py")
    rank = runpy.run_path(tmp_path / "first" / "best" / "heuristic.py")["rank"]
    with gpu_lease(0):
        x = torch.randn(77, 500, dtype=torch.bfloat16, device="cuda")
        for adapter in ("with_no_timing", "with_autotune"):
            out = torch.full_like(x, torch.nan)
            result = deploy[adapter](rank)(out, x)
            torch.testing.assert_close(out, x.softmax(-1))
    assert len(result.configs_timings) == 2


def test_a_direct_launch_passes_over_a_tile_that_does_not_fit():
    import torch

    kernel, tried = load_kernel("gemm"), []
    fits = {"block_m": 64, "block_n": 64, "block_k": 64, "group_m": 8, "split_k": 1, "tma": 0}
    fits |= {"num_stages": 2, "num_warps": 4}
    too_large = fits | {"block_k": 256, "num_stages": 8}

    def launch(problem, config, *tensors):
        tried.append(config)
        kernel.launch(problem, config, *tensors)

    run = direct(lambda problem, configs: configs, [too_large, fits], launch, kernel.legal)
    with gpu_lease(0):
        x, weight = (torch.randn(rows, 512, dtype=torch.float16, device="cuda") for rows in (100, 256))
        out = torch.full((100, 256), torch.nan, dtype=x.dtype, device="cuda")
        work = [torch.zeros(8, dtype=dtype, device="cuda") for dtype in (torch.float32, torch.int32)]
        for _ in range(2):
            run({"m": 100, "n": 256, "k": 512, "dtype": x.dtype}, out, x, weight, *work)
        torch.testing.assert_close(out.float(), x.float() @ weight.float().T, rtol=1e-2, atol=1e-2)
    assert tried == [too_large, fits, fits]
