"""Against the 1,020 runs that the FGD paper's authors published."""

import csv
import gzip
from functools import cache

import numpy as np
import pytest
from tests.scheduling.support import DATA, needs_published, placements, score

from aeaccel_scheduling.baselines import BASELINES
from aeaccel_scheduling.datasets import ALIBABA_GPU, ALIBABA_TRACES, alibaba_files
from aeaccel_scheduling.evaluator import METRIC, Case, allocation_at
from aeaccel_scheduling.task import TEST
from aeaccel_scheduling.trace import read_trace

pytestmark = needs_published
BEST_FIT = BASELINES["best_fit"].files["policy.py"]


@cache
def published():
    with gzip.open(DATA / "expected/analysis_allo_discrete.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["sc_policy"] == "05-BestFit"]
    return {(row["workload"].split("_")[-1], int(row["seed"])): row for row in rows}


@pytest.mark.parametrize("name", ALIBABA_TRACES)
def test_best_fit_follows_each_published_curve(name):
    trace = read_trace(*alibaba_files(name))
    for seed in TEST:
        workload = Case(trace, 1.3, seed).workload
        placed = [placement is not None for placement in placements(BEST_FIT, workload)]
        offered, allocated = (np.cumsum(workload.demand * mask) / 62120 for mask in (1, placed))
        curve = [allocation_at(percent, offered, allocated) for percent in range(131)]
        expected = [float(published()[name, seed][str(percent)]) for percent in range(131)]
        assert curve == pytest.approx(expected, abs=0.011)


def test_best_fit_allocates_the_published_share():
    trace = read_trace(*alibaba_files("default"))
    scores = [score(BEST_FIT, Case(trace, 1.3, seed)).scores[METRIC] for seed in TEST]
    assert np.mean(scores) == pytest.approx(93.08, abs=0.01)


def test_the_list_of_all_nodes_adds_only_nodes_without_gpus():
    trace = read_trace(ALIBABA_GPU.path("openb_node_list_all_node.csv"), alibaba_files("default")[1])
    assert (len(trace.nodes), trace.capacity, len(trace.pods)) == (1523, 6_212_000, 8152)
