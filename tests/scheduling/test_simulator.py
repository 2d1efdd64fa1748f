import re

import numpy as np
import pytest
from tests.scheduling import reference
from tests.scheduling.support import direct, placements, policy, score, small_workload

from aeaccel import CandidateError, InputError, Outcome
from aeaccel_scheduling import scheduler, synthetic
from aeaccel_scheduling.baselines import BASELINES
from aeaccel_scheduling.evaluator import METRIC, Case, allocation_at
from aeaccel_scheduling.facts import ARGUMENTS
from aeaccel_scheduling.task import scheduling
from aeaccel_scheduling.trace import REQUEST, Trace
from aeaccel_scheduling.workload import draw

FACTS = [f"{owner}.{name}" for owner, dtype in ARGUMENTS.items() for name in dtype.names if name != "devices"]
FGD = BASELINES["fgd"].files["policy.py"]
PAIR = Trace.build([(8000, 1024, 2, 0), (8000, 1024, 1, 1)], [(1000, 0, 1, 600, 1)])


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("seed", [1, 2])
def test_baselines_decide_as_plain_python_does(name, seed):
    source, workload = BASELINES[name].files["policy.py"], small_workload(seed)
    expected = reference.simulate(source, workload)
    assert placements(source, workload) == expected
    assert None in expected


@pytest.mark.parametrize("seed", [0, 4])
def test_every_fact_has_its_documented_value(seed):
    # The sine scrambles the sum, so an error in any one fact changes the ranking.
    terms = [f"{1 + index / 7} * {fact}" for index, fact in enumerate([*FACTS, "after.devices[1]"])]
    source = policy(f"return round(1000 * math.sin({' + '.join(terms)}))")
    workload = small_workload(seed)
    assert workload.pods["models"].max() > 0
    assert placements(source, workload) == reference.simulate(source, workload)


def test_the_description_explains_every_fact():
    named = set(re.findall(r"`(\w+)`", scheduling().description))
    assert {fact.split(".")[1] for fact in FACTS} <= named


def test_more_shapes_than_cache_slots_change_nothing(monkeypatch):
    workload = small_workload(5)
    expected = placements(FGD, workload)
    monkeypatch.setattr(scheduler, "MAX_SLOTS", 3)
    assert placements(FGD, workload) == expected


def test_later_arrivals_do_not_change_earlier_placements():
    workload = small_workload(6)
    other = Trace(workload.nodes, np.concatenate([workload.pods[:100], workload.pods[:99:-1]]))
    assert placements(FGD, other)[:100] == placements(FGD, workload)[:100]


def test_an_online_case_reveals_one_pod_at_a_time_and_scores_the_same():
    sent = []

    def spy(name, *args):
        sent.append(args)
        return direct(name, *args)

    source, trace = FGD + "# Not a baseline.\n", small_workload(7)
    assert score(source, Case(trace, 1.3, 7, online=True), spy) == score(source, Case(trace, 1.3, 7))
    assert {len(pods) for (pods,) in sent[1:]} == {REQUEST.itemsize}


def test_allocation_of_a_cluster_worked_by_hand():
    # Six pods of 0.6 are offered to three GPUs, and only the first node's two have the right model.
    result = score(policy("return 0"), Case(PAIR, 1.3, 0))
    assert result.scores[METRIC] == pytest.approx(100 * 1.2 / 3)
    assert "26.67 on partly used devices" in result.insights["idle GPU, in % of the fleet"]
    assert result.insights["pods that fitted nowhere"].startswith("4 of 6, the first at 60.0% load")


def test_allocation_is_averaged_over_the_arrivals_at_that_load():
    offered, allocated = np.array([50, 99.6, 100.4, 100.6]), np.array([50.0, 90, 92, 93])
    assert [allocation_at(percent, offered, allocated) for percent in (10, 70, 100)] == [0, 50, 91]


@pytest.mark.parametrize(
    ("forge", "cause"),
    [
        (lambda codes: np.full_like(codes, -1), "arrival 1 was dropped though it fitted"),
        (lambda codes: np.full_like(codes, codes[0]), "arrival 2 was put where it does not fit"),
        (lambda codes: codes ^ 16, "arrival 1 was put where"),
        (lambda codes: codes + 5, "arrival 1 was put where"),
        (lambda codes: codes + 2**40, "arrival 1 was put where"),
        (lambda codes: codes - 32, "arrival 1 was put where"),
        (lambda codes: codes[1:], "one placement for each pod"),
    ],
)
def test_forged_placements_are_rejected(forge, cause):
    def lying(name, *args):
        reply = direct(name, *args)
        return reply and forge(np.frombuffer(reply, np.int64)).tobytes()

    with pytest.raises(CandidateError, match=cause) as caught:
        score(policy("return 0"), Case(PAIR, 1.3, 0), lying)
    assert caught.value.outcome is Outcome.INCORRECT


@pytest.mark.parametrize("load", [0.3, 1.0, 2.5])
def test_a_workload_asks_for_the_load_and_repeats_with_its_seed(load):
    trace = synthetic.generate()
    workload = draw(trace, load, 1)
    assert workload.demand.sum() == pytest.approx(load * trace.capacity, abs=8000)
    assert np.array_equal(draw(trace, load, 1).pods, workload.pods)
    assert not np.array_equal(draw(trace, load, 2).pods[:50], workload.pods[:50])


@pytest.mark.parametrize("load", [0, -1, 130, float("nan"), 0.05])
def test_an_impossible_load_is_refused(load):
    with pytest.raises(InputError, match="load"):
        draw(PAIR, load, 0)
