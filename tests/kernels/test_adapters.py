import json
import os
import subprocess
import sys
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from triton.runtime.errors import OutOfResources

from aeaccel_kernels import adapters, grid
from aeaccel_kernels.adapters import direct

HERE = Path(__file__).parent
CONFIGS = grid(block=[16, 64, 256])


def largest(problem, configs):
    return sorted(configs, key=lambda config: -config["block"])


def test_real_autotune_times_only_the_top_legal_configs_once_for_each_shape():
    folders = [str(HERE.parents[1] / "examples" / "kernels"), os.environ.get("PYTHONPATH", "")]
    env = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join(folders)}
    seen = json.loads(subprocess.check_output([sys.executable, HERE / "interpreted.py"], env=env))
    assert seen["timed"] == 4
    assert seen["chosen"] == [[4, 8], [4, 8], [1, 8]]  # Four rows of 9,000 are not legal.
    shapes = [(7, 100), (2, 9000), (5, 33)]
    assert seen["asked"] == [{"rows": rows, "cols": cols, "dtype": "float32"} for rows, cols in shapes]


def test_a_config_that_does_not_fit_gives_way_and_is_not_tried_again():
    tried = []

    def launch(problem, config, x, scale):
        tried.append(config["block"])
        if config["block"] > problem["room"]:
            raise OutOfResources(config["block"], problem["room"], "shared memory")
        return x * scale

    run = direct(largest, CONFIGS, launch)
    assert [run({"room": 100}, 2, scale=3), run({"room": 100}, 4, scale=3)] == [6, 12]
    assert tried == [256, 64, 64]
    with pytest.raises(OutOfResources):
        run({"room": 1}, 2, scale=3)


def test_other_errors_and_problems_with_no_legal_config_are_raised():
    with pytest.raises(ZeroDivisionError):
        direct(largest, CONFIGS, lambda problem, config: 1 / (config["block"] - 256))({"n": 1})
    with pytest.raises(ValueError, match="too odd"):
        direct(largest, CONFIGS, print, lambda problem, config: "too odd")({"n": 1})


@pytest.mark.parametrize("dtype", ["float16", np.dtype("float16"), np.float16, jnp.float16])
def test_rank_sees_values_as_the_table_has_them(dtype):
    def rank(problem, configs):
        assert json.dumps(problem) == '{"n": 3, "dtype": "float16"}'
        return configs

    assert direct(rank, CONFIGS, lambda problem, config: config)({"n": np.int64(3), "dtype": dtype}) == {
        "block": 16
    }


def test_the_adapters_load_with_the_standard_library_alone():
    subprocess.run([sys.executable, "-S", "-I", adapters.__file__], check=True)
