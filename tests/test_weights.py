import statistics
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

import aeaccel
from aeaccel.cli.inspecting import report
from aeaccel.intervals import paired_lead


@dataclass(frozen=True)
class Case:
    x: float
    weight: float = 1


def program(body):
    text = f"def f(x):\n    # EVOLVE-BLOCK-START\n    return {body}\n    # EVOLVE-BLOCK-END\n"
    return aeaccel.Program.parse({"f.py": text})


def task(**fields):
    stage = aeaccel.Stage(lambda candidate, case: candidate.call("f", case.x))
    return aeaccel.Task(program("x"), [stage], weigh=lambda case: case.weight, **fields)


def test_weights_reach_the_score_the_lead_and_the_findings_of_a_stored_run(tmp_path, capsys):
    def findings(tested):
        return {"cases": {name: list(each.cases) for name, each in tested.items()}, "text": "Our own words."}

    weighted = task(
        train=[Case(1, 3), Case(5)],
        test=[Case(2, 1), Case(4, 2), Case(10, 5)],
        baselines={"half": program("x / 2")},
        findings=findings,
    )
    aeaccel.run(weighted, tmp_path / "run", max_programs=1, workers=2)
    summary = aeaccel.status(tmp_path / "run")
    assert (summary.best.score, summary.best.test["score"]) == (2, 7.5)
    assert summary.comparisons["half"].lead == 3.75
    assert summary.findings["cases"] == {"best": [2, 4, 10], "seed": [2, 4, 10], "half": [1, 2, 5]}
    report(summary, as_json=False)
    assert "\nOur own words.\n" in capsys.readouterr().out
    assert weighted.for_search().findings is None


def test_equal_weights_give_students_interval_and_unequal_ones_still_cover():
    rng = np.random.default_rng(0)

    def interval(values, weights):
        zeros = aeaccel.Evaluation(cases=(0.0,) * len(values))
        return paired_lead(aeaccel.Evaluation(cases=tuple(values)), zeros, weights)[1]

    values = rng.normal(size=9)
    assert interval(values, [7] * 9) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    trials = [interval(rng.normal(size=30), list(rng.lognormal(size=30))) for _ in range(1000)]
    assert 0.93 < np.mean([low < 0 < high for low, high in trials]) < 0.98
    assert interval([1.0, 2.0], [1000, 1]) is None


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"train": [Case(1, 0)]}, "above 0"),
        ({"train": [Case(1, 2), Case(2)], "aggregate": statistics.median}, "must take `weights`"),
    ],
)
def test_weights_that_cannot_be_used_are_refused(fields, message):
    with pytest.raises(aeaccel.InputError, match=message):
        task(**fields)


def test_a_cases_own_weight_attribute_means_nothing_unless_the_task_says_so():
    assert aeaccel.evaluate(replace(task(train=[Case(1, 3), Case(5)]), weigh=None)).score == 3
