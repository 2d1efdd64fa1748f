import math
from pathlib import Path

import numpy as np
import pytest

from aeaccel_kernels import grid, load_kernel
from aeaccel_kernels.cascade import check
from aeaccel_kernels.loading import source_digest, sources

HERE = Path(__file__).parent
GEMM = {"block_m": 64, "block_n": 64, "block_k": 64, "group_m": 2, "num_stages": 3, "num_warps": 4}


def outcomes(cells):
    return [cell.outcome.value for cell in cells]


def test_the_gemm_compiles_for_hopper_and_is_right_on_ragged_shapes():
    cells = check("gemm", [GEMM | {"split_k": 1, "tma": 1}, GEMM | {"split_k": 2, "tma": 0}])
    assert outcomes(cells) == ["ok", "ok", "ok", "ok", "invalid", "ok"], cells
    assert cells[4].cause == "TMA needs k to be a multiple of 8"
    # Three stages of two 64 x 64 tiles of 16-bit numbers, and a few barriers.
    assert 0 <= cells[0].shared_bytes - 3 * 2 * 64 * 64 * 2 < 1024
    assert 0 < cells[0].registers <= 255


def test_attention_compiles_for_hopper_and_is_right_in_each_phase():
    cells = check(
        "attention", grid(block_m=[32], block_n=[32], split_kv=[1, 3], num_stages=[2], num_warps=[2])
    )
    assert outcomes(cells) == ["ok"] * 8, cells


def test_the_attention_reference_agrees_with_the_definition():
    problem = {"q_heads": 4, "kv_heads": 2, "head_dim": 8, "seq_q": 3, "seq_kv": 5, "causal": 1}
    rng = np.random.default_rng(0)
    q, k, v = rng.normal(size=(1, 4, 3, 8)), rng.normal(size=(1, 2, 5, 8)), rng.normal(size=(1, 2, 5, 8))
    out = load_kernel("attention").reference(np, problem, q, k, v)
    for head, query in np.ndindex(4, 3):
        seen = query + 3
        weights = np.exp(k[0, head // 2, :seen] @ q[0, head, query] / math.sqrt(8))
        assert out[0, head, query] == pytest.approx(np.average(v[0, head // 2, :seen], 0, weights))


def test_an_oversize_triton_tile_is_rejected_with_its_reason():
    cell = check("gemm", [GEMM | {"block_k": 256, "num_stages": 6, "split_k": 1, "tma": 1}])[0]
    assert cell.outcome == "invalid"
    assert cell.shared_bytes >= 6 * 2 * 64 * 256 * 2
    assert cell.cause == f"needs {cell.shared_bytes} bytes of shared memory; the device has 232448"


def test_the_pallas_gemm_is_right_and_an_oversize_tile_does_not_lower():
    sound, oversize = check(
        "pallas-gemm", grid(block_m=[64], block_n=[256], block_k=[64, 256], num_stages=[2])
    )
    assert sound.outcome == "ok", sound
    assert oversize.outcome == "invalid"
    assert "shared memory" in oversize.cause


def test_the_tpu_gemm_is_right_and_a_misaligned_block_does_not_lower():
    sound, misaligned = check("pallas-gemm-tpu", grid(block_m=[128], block_n=[128, 48], block_k=[128]))
    assert sound.outcome == "ok", sound
    assert misaligned.outcome == "invalid"
    assert "divisible by 8 and 128" in misaligned.cause


def test_one_wrong_or_unwritten_element_fails():
    cells = check(str(HERE / "planted.py"), grid(flaw=["none", "wrong", "skips", "uncompilable"]))
    assert outcomes(cells) == ["ok", "incorrect", "incorrect", "invalid"]
    assert "over the tolerance" in cells[1].cause
    assert "NaN" in cells[2].cause
    assert "planted" in cells[3].cause


def test_a_kernel_may_live_in_a_neighbouring_file_and_take_integer_inputs():
    assert outcomes(check(str(HERE / "gather.py"))) == ["ok"]


def test_code_that_a_kernel_imports_counts_towards_its_identity_but_comments_do_not(tmp_path):
    def digest(folder, body):
        (tmp_path / folder / "ops").mkdir(parents=True)
        (tmp_path / folder / "ops" / "__init__.py").touch()
        (tmp_path / folder / "ops" / "body.py").write_text(body)
        (tmp_path / folder / "kernel.py").write_text("from ops.body import SCALE")
        return source_digest(str(tmp_path / folder / "kernel.py"))

    assert digest("a", "SCALE = 1") == digest("b", "SCALE = 1  # one") != digest("c", "SCALE = 2")


def test_a_kernels_code_includes_what_it_imports_by_any_route(tmp_path):
    assert "matmul.py" in sources("gemm")
    files = {
        "kernel.py": "import near\nfrom loose import body",
        "near.py": "import nearer",
        "nearer.py": "",
        "loose/body.py": "from .inner import SCALE",
        "loose/inner.py": "SCALE = 1",
    }
    (tmp_path / "loose").mkdir()
    for name, text in (files | {"loose/unused.py": "", "unused.py": ""}).items():
        (tmp_path / name).write_text(text)
    assert sources(str(tmp_path / "kernel.py")).keys() == files.keys()
