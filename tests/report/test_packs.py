"""Each pack's picture holds the right figures, and its evidence is no stronger than its findings."""

import json

import numpy as np
import pytest
from tests.report.stored import Page, completed, program, scored
from tests.scheduling.support import filling
from tests.tensor.schemes import strassen

import aeaccel
from aeaccel import Ending, Record
from aeaccel_kernels import speedup
from aeaccel_kernels.findings import Findings
from aeaccel_kernels.menus import Menu
from aeaccel_rtl.search import pictures as rtl
from aeaccel_scheduling import pictures as scheduling
from aeaccel_scheduling.cluster import NONE
from aeaccel_tensor.archive import opened
from aeaccel_tensor.library import Library
from aeaccel_tensor.scheme import Ring


def shown(folder, findings, **result):
    return Page(completed(folder, (1.0, 1.1), (0.0, 0.1), result={"findings": findings, **result}))


def test_tiling_shows_regret_and_takes_its_interval_from_families(tmp_path):
    menus = [Menu({"m": m}, [{"block": 8}], [1.0], "test", "one family") for m in range(6)]
    tested = {"best": scored(1.0, 1.0, 0.75, 1.0, 0.9, 1.0), "seed": scored(*[0.5] * 6)}
    page = shown(tmp_path, Findings(menus)(tested))
    best = json.loads(page.figures[0])["data"][0]
    assert best["y"] == [25, 10, 0, 0, 0, 0] and best["hovertext"][:2] == ["m=2", "m=4"]
    assert "not clearly ahead of the seed" in page.text["verdict"]


@pytest.mark.parametrize("untimed", ["", "No GPU."])
def test_a_kernel_is_called_measured_only_if_it_was_timed(tmp_path, untimed):
    seed, best = (Record(id, program(f"x = {id}"), scored(1.0)) for id in (0, 1))
    tested = {"best": scored(2.0, 2.0, 2.0), "seed": scored(1.0, 1.0, 1.0)}
    findings = speedup.conclude(Ending(tmp_path, seed if untimed else best, seed, tested, ()), untimed)
    page = shown(tmp_path, findings, winner=0 if untimed else 1)
    assert (
        ('<dt class="measured">' in page.html) == ("+100% in speed" in page.text["verdict"]) == (not untimed)
    )
    assert ("Nothing was timed" in page.text["verdict"]) == bool(untimed)


@pytest.mark.parametrize(
    ("status", "netlist", "proofs"),
    [("proved", rtl.NETLIST_PROVED, 2), ("proved", "no difference", 1), ("undecided", "no difference", 0)],
)
def test_rtl_is_called_proved_only_as_far_as_it_was(status, netlist, proofs):
    def design(area):
        return {"area": area, "delay": 2, "power": 1, "recipe": "r", "in_time": True, "reordered": [area] * 2}

    findings = dict.fromkeys(("max_delay", "generic_library", "conditions", "baseline")) | {
        "improved": True,
        "objective": "area",
        "original": design(10),
        "best": design(8),
        "proof": {"status": status, "method": "algebra", "assumptions": ["b != 0"], "text": status},
        "netlist": netlist,
        "simulated": "Icarus",
        "simulators_left_out": {},
        "pareto": [],
    }
    exhibit = rtl.exhibit(findings, [design(10), design(12)], "a library")
    proved = [claim.text for claim in exhibit.claims if claim.kind == "proved"]
    assert len(proved) == proofs == 2 - len(exhibit.caveats) and all("b != 0" in text for text in proved[:1])
    assert exhibit.leads["seed"].value == pytest.approx(20)
    assert [series.y for series in exhibit.pictures[0].series] == [[10, 12], [10], [8]]


def test_scheduling_draws_allocation_against_load_and_warns_where_it_loses():
    experiment = filling(0)
    everything = np.zeros(len(experiment.workload.pods), np.int64)
    chart = scheduling.load_curve(experiment, {"all": everything, "none": everything + NONE})
    assert chart.series[0].x == chart.series[0].y and not any(chart.series[1].y)
    assert chart.series[0].x[-1] == pytest.approx(100 * experiment.load, abs=2)

    def row(name, ours):
        best, baseline = ({"score": value, experiment.metric: value} for value in (ours, 90.0))
        return {"workload": name, "best": best, "baseline": baseline, "strongest_baseline": "tetris"}

    exhibit = scheduling.exhibit([[experiment]], [row("here", 91.0), row("there", 86.0)], [chart], [], False)
    assert exhibit.caveats == ["On there, the best is behind tetris: 86.0 against 90.0."]
    assert "pods that the search used" in exhibit.claims[0].text


def test_a_campaigns_folder_gives_ranks_and_factors_that_multiply_matrices(tmp_path):
    with opened(tmp_path, library := Library(Ring.Q)) as archive:
        archive.save(library.add(strassen(), "solver"))
        page = Page(tmp_path)
    ranks = {row[0]: row[1:4] for row in page.rows["Ranks"][1:]}
    assert len(ranks) == len(page.figures) == 54 and ranks["4x4x4"] == ["49", "48", "48"]
    u, v, w = np.split(np.array(json.loads(page.figures[0])["data"][0]["z"]), 3)
    a, b = np.random.default_rng(0).integers(99, size=(2, 2, 2))
    assert u.shape == (4, 7) and (w @ ((a.ravel() @ u) * (b.ravel() @ v)) == (a @ b).ravel()).all()
    next((tmp_path / "found").iterdir()).write_text("{}")
    with pytest.raises(aeaccel.InputError, match="has changed"):
        aeaccel.write_report(tmp_path)
