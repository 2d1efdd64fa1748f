import os
from pathlib import Path

import pytest

from aeaccel import gpus
from aeaccel_kernels.sweep import live

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not gpus(), reason="needs an NVIDIA GPU")]
U = bool(os.environ.get("KU"))


def test_each_flaw_costs_its_own_cell_and_keeps_its_cause(tmp_path):
    with live(str(Path(__file__).with_name("planted.py")), tmp_path / "t.csv.gz", timeout=4, unsafe=U) as sweep:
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
