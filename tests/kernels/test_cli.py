import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "kernels"


def kernels(*words):
    command = [sys.executable, "-m", "aeaccel_kernels", *words]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    )


def test_a_wrong_kernel_fails_the_check(tmp_path):
    (tmp_path / "wrong.py").write_text((EXAMPLES / "softmax.py").read_text().replace('-float("inf")', "0.0"))
    result = kernels("check", tmp_path / "wrong.py")
    assert result.returncode == 1
    assert "4 incorrect" in result.stdout


def test_with_no_gpu_a_sweep_says_so_and_names_what_can_run():
    result = kernels("sweep", EXAMPLES / "softmax.py", "--shapes", EXAMPLES / "shapes.csv")
    assert result.returncode == 2
    assert "needs an NVIDIA GPU" in result.stderr
    assert "aeaccel kernels check" in result.stderr


def test_the_embedded_table_is_summarised():
    summary = json.loads(kernels("show", "attention", "--json").stdout)
    assert sum(summary["outcomes"].values()) == sum(summary["problems"].values()) * (summary["configs"] + 1)


@pytest.mark.parametrize(
    ("source", "message"),
    [("x = 1\n", "must define KERNEL"), ("\nimport absent\n", "mine.py:2: cannot load")],
)
def test_a_broken_kernel_file_is_named(tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    result = kernels("check", tmp_path / "mine.py")
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize("command", [["sweep"], ["tune", "--kernel"]])
def test_a_kernel_that_fails_on_a_shape_is_named_with_its_line(tmp_path, command):
    text = (EXAMPLES / "softmax.py").read_text()
    (tmp_path / "mine.py").write_text(
        text.replace('Array((problem["rows"]', 'Array(({7: 7}[problem["rows"]]')
    )
    line = text[: text.index("return Array")].count("\n") + 1
    result = kernels(*command, tmp_path / "mine.py", "--shapes", EXAMPLES / "shapes.csv")
    assert result.returncode == 2
    assert f"mine.py:{line}: cannot prepare the shapes: KeyError: 64" in result.stderr
