"""The built wheel, installed outside the checkout. Its dependencies are borrowed from this environment."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parent.parent
EXTRAS = ("numba", "llvmlite", "triton", "jax", "torch", "fastapi", "distributed")


def test_a_wheel_runs_alone_and_names_the_extra_that_a_pack_lacks(tmp_path):
    wheel = next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel]
    subprocess.run(install, check=True, capture_output=True)
    (site,) = tmp_path.glob("env/lib/python*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "aeaccel" not in entry.name and entry.suffix != ".pth" and not entry.name.startswith(EXTRAS):
            (site / entry.name).symlink_to(entry)

    def command(*args):
        return subprocess.run(
            [tmp_path / "env/bin/aeaccel", *args], cwd=tmp_path, capture_output=True, text=True
        )

    assert "scheduling" in command("tasks").stdout
    assert command("init", "mine").returncode == 0
    assert (
        json.loads(command("run", "mine", "--max-programs", "1", "--json").stdout)["best"]["test"]["bits"] > 5
    )
    advice = command("doctor").stdout
    for args, extra in [
        (["sched", "evolve"], "scheduling"),
        (["kernels", "sweep", "gemm"], "kernels"),
        (["tensor", "search", "2x2x2"], "tensor"),
        (["tensor", "evolve"], "tensor"),
        (["serve"], "server"),
        (["cluster", "scheduler"], "cluster"),
    ]:
        refused = command(*args)
        hint = f"{python} -m pip install 'aeaccel[{extra}]'"
        assert (refused.returncode, hint in refused.stderr, hint in advice) == (2, True, True)
