import dataclasses
import math
import time
from contextlib import closing
from pathlib import Path

import pytest

from aeaccel import InputError, RunError, Sandbox
from aeaccel_kernels import cascade, grid
from aeaccel_kernels.shapes import Shape
from aeaccel_kernels.sweep import Sweep
from aeaccel_kernels.table import read_timings, write_timings
from aeaccel_kernels.timer import Timer

SPEC = str(Path(__file__).with_name("scripted.py"))
SHAPES = [Shape({"n": n}, "train") for n in (2, 3, 4, 5)]


@pytest.fixture(scope="module")
def timer():
    with (
        Sandbox(cascade.profile(SPEC, [], unsafe=False)) as sandbox,
        closing(Timer(sandbox, SPEC, timeout=2, bench="scripted.py")) as timer,
    ):
        yield timer


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv.gz"


def run(timer, path, deadline=math.inf, advance=lambda: None):
    with closing(Sweep(SPEC, timer, path)) as sweep:
        return sweep.run([sweep.cells(shape) for shape in SHAPES], deadline, advance)


def test_a_config_that_faults_or_hangs_costs_its_own_cell(timer, path):
    fates = ["sound", "faults", "hangs", "illegal", "faults when timed", "also sound"]
    with closing(Sweep(SPEC, timer, path)) as sweep:
        sweep.measure({"n": 2}, grid(fate=fates))
    cells = read_timings(path).cells
    assert [cell.outcome for cell in cells] == ["ok", "crashed", "timed_out", "invalid", "crashed", "ok"]
    assert [cell.time_ms is not None for cell in cells] == [True, False, False, False, False, True]
    assert "SIGSEGV" in cells[1].cause


def test_a_killed_sweep_resumes_and_keeps_every_whole_problem(timer, path):
    snapshots = []
    run(timer, path, advance=lambda: snapshots.append(path.read_bytes()))
    path.write_bytes(snapshots[2][:-9])  # As if it died while writing the third problem.
    kept = read_timings(path).cells
    assert [cell.problem["n"] for cell in kept] == [2, 2, 3, 3]
    assert run(timer, path) == 0
    cells = read_timings(path).cells
    assert cells[:4] == kept
    assert [cell.problem["n"] for cell in cells[4:]] == [4, 4, 5, 5]


def test_a_sweep_stops_at_its_deadline(timer, path, monkeypatch):
    deadline, now = time.monotonic() + 1000, time.monotonic

    def pass_the_deadline():
        monkeypatch.setattr(time, "monotonic", lambda: now() + 1000)

    assert run(timer, path, deadline, pass_the_deadline) == 3
    assert len(read_timings(path).cells) == 2


def test_a_measurement_on_demand_is_cached_and_failures_can_be_retried(timer):
    with closing(Sweep(SPEC, timer)) as sweep:
        first = sweep.measure({"n": 7}, grid(fate=["sound", "faults"]))
    with closing(Sweep(SPEC, timer)) as sweep:
        assert sweep.measure({"n": 7}, grid(fate=["sound", "faults"])) == first
        sweep.forget_failures()
        assert sweep.timings.cells == first[:1]


def test_too_large_a_problem_is_recorded_but_a_broken_reference_stops_the_sweep(timer, path):
    with closing(Sweep(SPEC, timer, path)) as sweep:
        assert {cell.outcome for cell in sweep.measure({"n": 999})} == {"out_of_memory"}
        with pytest.raises(RunError, match="a broken reference"):
            sweep.measure({"n": 666})


@pytest.mark.parametrize("field", ["source", "compiler"])
def test_a_table_of_other_code_is_neither_resumed_nor_overwritten(timer, path, field):
    Sweep(SPEC, timer, path).close()
    timings = read_timings(path)
    header = dataclasses.replace(timings.header, **{field: "older"})
    write_timings(path, dataclasses.replace(timings, header=header))
    before = path.read_bytes()
    with pytest.raises(InputError, match=f"another {field}: older"):
        Sweep(SPEC, timer, path)
    assert path.read_bytes() == before


def test_two_sweeps_cannot_share_a_table(timer, path):
    with closing(Sweep(SPEC, timer, path)), pytest.raises(InputError, match="another sweep"):
        Sweep(SPEC, timer, path)


def test_a_problem_cannot_change_sides(timer, path):
    with closing(Sweep(SPEC, timer, path)) as sweep, pytest.raises(InputError, match="other side"):
        sweep.cells(Shape({"n": 2}, "train"))
        sweep.cells(Shape({"n": 2}, "test"))
