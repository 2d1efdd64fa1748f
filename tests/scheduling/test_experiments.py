"""The measures, on clusters worked by hand, and what is held out."""

from dataclasses import replace

import numpy as np
import pytest
from tests.scheduling.support import filling, policy, score, vector_trace, with_times
from tests.scheduling.test_trust import PAIR

from aeaccel import InputError
from aeaccel_scheduling import baselines, evaluator, practice, synthetic
from aeaccel_scheduling.allocation import Allocation, allocation_at
from aeaccel_scheduling.machines import Machines
from aeaccel_scheduling.sources import Setup, Source
from aeaccel_scheduling.task import prepare, scheduling
from aeaccel_scheduling.trace import GPU, Resource, Trace

FIRST_FIT = policy("return 0")
TWO = (Resource("cpu", 1), Resource("disk", 1))


def bins(sizes, times=None):
    times = None if times is None else np.array(times, float)
    return Machines(Trace.build("t", TWO[:1], [[10]], np.array(sizes)[:, None], times=times), 0)


def test_allocation_of_a_cluster_worked_by_hand():
    # Six pods of 0.6 are offered to three GPUs, and only the first node's two have the right model.
    result = score(FIRST_FIT, Allocation(PAIR, 0, 1.3))
    assert result.scores["gpu_allocation_percent"] == pytest.approx(100 * 1.2 / 3)
    assert "26.67 on partly used devices" in result.insights["idle GPU, in % of the fleet"]
    assert result.insights["pods that fitted nowhere"].startswith("4 of 6, the first at 60.0% load")


def test_the_scarcest_resource_is_scored_and_the_other_is_stranded():
    scores = score(FIRST_FIT, Allocation(Trace.build("t", TWO, [(100, 8)], [(10, 4)]), 0, 2.0)).scores
    assert (scores["allocation_percent"], scores["stranded_cpu_percent"]) == (100, 80)
    assert scores["stranded_disk_percent"] == 0


def test_allocation_is_averaged_over_the_arrivals_at_that_load():
    offered, allocated = np.array([50, 99.6, 100.4, 100.6]), np.array([50.0, 90, 92, 93])
    assert [allocation_at(percent, offered, allocated) for percent in (10, 70, 100)] == [0, 50, 91]


def test_a_search_is_charged_for_falling_behind_fgd_at_full_load():
    experiment, full = filling(3), "gpu_allocation_percent_at_full_load"
    source = policy("return -device.left * after.free_cpu")
    fgd = evaluator.simulate(baselines.FGD, evaluator.Case(experiment)).scores
    plain, steered = (score(source, experiment, steering=steering).scores for steering in (False, True))
    assert plain["score"] - steered["score"] == pytest.approx(fgd[full] - plain[full])
    assert steered["score"] < plain["score"]


@pytest.mark.parametrize(
    ("times", "machines", "bound"),
    [
        (None, 3, 2),
        ([(0, 1), (1, 2), (2, 3)], 1, 1),
        ([(0, 0), (0, 0), (1, 1)], 2, 2),
        ([(5, np.inf), (-1, 5), (0, 9)], 2, 2),
    ],
)
def test_machines_needed_for_three_pods_of_six_tenths(times, machines, bound):
    scores = score(FIRST_FIT, bins([6, 6, 6], times)).scores
    assert (scores["machines"], scores["volume_bound"]) == (machines, bound)
    assert scores["excess_machines_percent"] == pytest.approx(100 * (machines / bound - 1))


def test_a_wasteful_policy_is_given_all_the_machines_that_it_opens():
    assert (
        score(policy("return -node.pods", top="OPENS_EARLY = True"), bins([1] * 200)).scores["machines"]
        == 200
    )


def test_pods_that_fit_no_empty_node_are_counted_apart():
    result = score(FIRST_FIT, bins([6, 11, 4]))
    assert (result.scores["machines"], result.scores["pods_left_out"]) == (1, 1)
    with pytest.raises(InputError, match="no pod that asks for anything fits"):
        score(FIRST_FIT, bins([11, 0]))


def test_too_many_machines_are_refused_with_the_likely_cause():
    with pytest.raises(InputError, match=r"about 200,000 nodes.*no pod ever leaves"):
        score(FIRST_FIT, bins([10] * 200_000))


@pytest.mark.parametrize("load", [0.3, 1.0, 2.5])
def test_a_workload_asks_for_the_load_and_repeats_with_its_seed(load):
    trace = synthetic.generate()
    first, again, other = (Allocation(trace, seed, load).workload.demand(GPU) for seed in (1, 1, 2))
    assert first.sum() == pytest.approx(load * trace.capacity[GPU], abs=8000)
    assert np.array_equal(first, again)
    assert not np.array_equal(first[:50], other[:50])


@pytest.mark.parametrize("load", [0, -1, 130, float("nan"), 0.05])
def test_an_impossible_load_is_refused(load):
    with pytest.raises(InputError, match="load"):
        score(FIRST_FIT, Allocation(PAIR, 0, load))


def test_splits_share_no_seed_and_the_usual_seeds_are_never_trained_on():
    task = scheduling()
    train, validation, test = (
        {case.experiment.seed for case in cases} for cases in (task.train, task.validation, task.test)
    )
    assert not train & validation and not (train | validation) & (test | set(range(100)))
    assert task.validation[0].online and task.test[0].online
    assert not any(case.steering for case in task.test)


def test_held_out_pods_are_the_latest_and_never_practised_on():
    source = Source.of(with_times(vector_trace(1, 2), 1)).holding_out(0.3)
    (later,) = source.unseen
    assert len(later.pods) == 90
    for seed in range(6):
        assert practice.practice_part(source.seen(seed), seed).times[:, 0].max() <= later.times[:, 0].min()


@pytest.mark.parametrize("count", [1, 2, 3, 4, 6])
def test_each_trace_practises_on_a_remixed_fleet_one_time_in_three(count):
    trace, seeds = with_times(vector_trace(1, 2), 1), range(1_000_000, 1_000_000 + 6 * count)
    cases = Setup([Source.of(trace)] * count, "machines", 1.3).practice(seeds)
    remixed = [case.trace.nodes is not trace.nodes for case in cases]
    assert [sum(remixed[first::count]) for first in range(count)] == [2] * count
    assert count % 3 == 0 or remixed == [seed % 3 == 0 for seed in seeds]


def test_the_prompt_tells_of_the_train_pods_alone_and_of_the_lines_left(tmp_path):
    nodes, pods = tmp_path / "n.csv", tmp_path / "p.csv"
    nodes.write_text("cpu,memory_gib,gpu,model,count\n64,256,8,A10,3\n32,128,2,T4,1\n")
    rows = ["4,16,0.5,"] * 6 + ["8,32,1,T4"] * 2 + ["7,77,2,"] * 8
    pods.write_text("cpu,memory_gib,gpu,gpu_spec\n" + "\n".join(rows))
    task = scheduling(nodes, pods, hold_out=0.5)
    assert "75.0% (64, 256, 8) of model 0; 25.0% (32, 128, 2) of model 1." in task.description
    assert "75.0% (4, 16, 0.5); 25.0% (8, 32, 1)." in task.description
    assert "75.0% any; 25.0% (1)." in task.description
    assert "77" not in task.description
    (block,), source = task.program.blocks, task.program.files["policy.py"]
    assert f"leaves {60 - source.replace(block.text, '').count(chr(10))} for" in task.description


def test_a_window_of_a_long_trace_keeps_the_pods_that_are_still_running(monkeypatch):
    monkeypatch.setattr(practice, "MOST_PODS", 100)
    starts = np.arange(5000.0)
    trace = replace(vector_trace(1, 2, 5000), times=np.column_stack([starts, starts + 50]))
    part = practice.practice_part(trace, 1)
    assert 120 < len(part.pods) < 150
    assert (part.times[:, 1] > part.times[-100, 0]).all()


def test_each_seed_program_is_its_baseline_unchanged():
    for experiment in (filling(2), bins([3, 8, 5, 2, 7, 4, 6, 1] * 5)):
        resources = experiment.trace.resources
        for name in baselines.applicable(resources).keys() & {"best_fit", "fgd_online", "sum_of_squares"}:
            programs = baselines.as_seed(name, resources), baselines.applicable(resources)[name]
            assert programs[0].blocks[0].text.strip() in programs[1].files["policy.py"]
            assert np.array_equal(*(evaluator.run(one, experiment) for one in programs))


def test_nodes_passed_over_on_the_way_to_a_rare_kind_are_not_counted():
    trace = Trace.build("t", TWO[:1], [[1]] * 99 + [[10]], [[10]] * 3)
    scores = score(FIRST_FIT, Machines(trace, 0)).scores
    assert (scores["machines"], scores["volume_bound"]) == (3, 3)


def test_many_pods_that_fit_nowhere_do_not_count_as_load():
    trace = Trace.build("t", TWO[:1], [[10]] * 5, [[1]] * 20 + [[500]])
    scores = score(FIRST_FIT, Allocation(trace, 0, 1.3)).scores
    assert (scores["allocation_percent"], scores["pods_left_out"]) == (100, 1)


def test_holding_out_goes_by_time_and_without_times_is_random(tmp_path):
    nodes, pods = tmp_path / "n.csv", tmp_path / "p.csv"
    nodes.write_text("cpu,memory,gpu\n99,9,2\n")
    pods.write_text("cpu,memory,gpu,start\n" + "".join(f"{n},1,1,{n}\n" for n in range(20, 0, -1)))
    assert prepare(nodes, pods, hold_out=0.5).example.times[:, 0].min() == 11
    pods.write_text("cpu\n" + "1\n" * 70 + "9\n" * 30)
    assert prepare(nodes, pods, resources="cpu", hold_out=None).example.counts.min() > 3


def test_a_fleet_that_suits_no_pod_is_refused_before_the_search(tmp_path):
    for name, size in {"nodes": 10, "pods": 5, "tiny": 1}.items():
        (tmp_path / f"{name}.csv").write_text("cpu\n" + f"{size}\n" * 9)
    with pytest.raises(InputError, match=r"pods on tiny\.csv: no pod"):
        scheduling(tmp_path / "nodes.csv", tmp_path / "pods.csv", other_nodes=tmp_path / "tiny.csv")
