"""Whole runs from Python. The scripted model shows plumbing, not search quality."""

import asyncio
import json
import math

import numpy as np
import pytest
from tests.runs import Script, cli_json, outcomes, program, records, rewrite, task

import aeaccel
from aeaccel import Evaluation, InputError, Outcome, Program, Stage, Task
from aeaccel.store.store import Store


def test_with_no_model_the_starter_task_improves_on_its_test_cases(tmp_path):
    summary = aeaccel.run("tanh", tmp_path, max_programs=12, workers=1)
    best = {}
    exec((tmp_path / "best/program.py").read_text(), best)
    error = max(abs(best["tanh"](x) - math.tanh(x)) for x in np.linspace(-4, 4, 4001))
    assert summary.best.test["bits"] == pytest.approx(-math.log2(error), abs=0.2)
    assert summary.comparisons["seed"].interval[0] > 0.3
    assert (
        sum(counts["gain"] for counts in summary.proposers.values())
        >= summary.best.score - summary.seed.score - 1e-9
    )


def test_one_worker_and_one_seed_give_one_run(tmp_path):
    def history(name, seed):
        aeaccel.run("tanh", tmp_path / name, max_programs=6, workers=1, seed=seed)
        return records(tmp_path / name)

    assert history("a", 1) == history("b", 1) != history("c", 2)


def test_a_replay_repeats_a_run_and_ends_with_it(tmp_path):
    model = Script(tmp_path, "return 5", "return (", "return 3")
    aeaccel.run(task(), tmp_path / "a", max_programs=6, **model.settings)
    again = aeaccel.run(
        task(), tmp_path / "b", max_programs=50, **model.settings | {"models": [f"replay:{tmp_path}/a"]}
    )
    assert again.state == "completed"
    assert [r.program for r in records(tmp_path / "b")] == [r.program for r in records(tmp_path / "a")]


def test_each_failure_is_typed_and_none_beats_a_negative_score(tmp_path):
    bodies = {
        "import ctypes\nctypes.string_at(0)": "crashed",
        "import os\nos._exit(0)": "crashed",
        "import sys\nsys.exit(0)": "crashed",
        "while True: pass": "timed_out",
        "return float('nan')": "incorrect",
        "return float('inf')": "incorrect",
        "return -": "invalid",
        "return -4": "ok",
    }
    model = Script(tmp_path, *bodies)
    summary = aeaccel.run(
        task(body="return -5"), tmp_path / "run", max_programs=9, timeout=2, **model.settings
    )
    assert outcomes(summary.folder) == ["ok", *bodies.values()]
    assert (summary.state, summary.best.score) == ("completed", -4)
    assert all(record.parents == (0,) for record in records(summary.folder)[1:])


def test_unusable_replies_are_counted_explained_and_never_evaluated(tmp_path):
    log = tmp_path / "log"

    def evaluate(candidate):
        with log.open("a") as file:
            file.write("x")
        return -candidate.call("value")

    unmatched = "<<<<<<< SEARCH\nnowhere\n=======\nx\n>>>>>>> REPLACE"
    model = Script(
        tmp_path, replies=[unmatched, rewrite("return 7"), rewrite("return 7  "), "", rewrite("return 8")]
    )
    summary = aeaccel.run(task(evaluate), tmp_path / "run", max_programs=6, **model.settings)
    assert outcomes(summary.folder) == ["ok", "invalid", "ok", "invalid", "invalid", "ok"]
    assert (log.read_text(), summary.replies) == ("xxx", {"complete": 4, "empty": 1})
    assert "is not in the program" in model.prompts[1]
    assert "repeats program 2" in model.prompts[3]


def test_the_next_prompt_tells_of_a_sound_attempt_that_did_not_help(tmp_path):
    def evaluate(candidate):
        return {"score": (value := candidate.call("value")), "seen": f"it gave {value}"}

    replies = [
        f"{idea}\n{rewrite(body)}"
        for idea, body in [("Go down a lot.", "return -7"), ("Go up a lot.", "return 9")]
    ]
    script = Script(tmp_path, replies=replies)
    aeaccel.run(task(evaluate), tmp_path / "run", max_programs=4, strategy="greedy", **script.settings)
    assert "- Go down a lot. -> -7. seen: it gave -7" in script.prompts[2]
    assert "Go up a lot." not in script.prompts[2]


def test_the_seeds_insights_reach_the_first_prompt_and_artifacts_reach_children(tmp_path):
    def evaluate(candidate):
        trail = np.append(candidate.parent_artifacts.get("trail", []), candidate.call("value"))
        return Evaluation({"score": trail.sum()}, insights={"hint": "try harder"}, artifacts={"trail": trail})

    model = Script(tmp_path)
    summary = aeaccel.run(
        task(evaluate), tmp_path / "run", max_programs=4, strategy="greedy", **model.settings
    )
    assert summary.best.score == 1 + 2 + 3 + 4
    assert list(aeaccel.artifacts(summary.folder, summary.best.id)["trail"]) == [1, 2, 3, 4]
    assert cli_json("show", summary.folder)["artifacts"] == {"trail": [1, 2, 3, 4]}
    assert "try harder" in model.prompts[0]


def held_out_task(log, **fields):
    """Train prefers high values; validation prefers 3; test prefers 4."""

    def evaluate(candidate, case):
        answer = candidate.call("value")
        with log.open("a") as file:
            file.write(f"{case} {answer}\n")
        if case == "test-2" and answer == 3.25:
            return Evaluation.failure(Outcome.INCORRECT, "wrong on this one")
        scores = {
            "train": answer,
            "valid": -abs(answer - 3),
            "test-1": -abs(answer - 4),
            "test-2": -2 * abs(answer - 4),
        }
        return Evaluation({"score": scores[case]}, insights={"case": f"was {case}!"})

    return task(evaluate, train=["train"], validation=["valid"], test=["test-1", "test-2"], **fields)


def test_validation_picks_the_winner_and_test_is_scored_once(tmp_path):
    log, model = tmp_path / "log", Script(tmp_path)
    held_out = held_out_task(log, baselines={"rival": program("return 4.0")})
    summary = aeaccel.run(held_out, tmp_path / "run", max_programs=6, **model.settings)
    assert (summary.best.score, summary.best.test, summary.seed.test) == (3, {"score": -1.5}, {"score": -4.5})
    assert (summary.comparisons["rival"].lead, summary.comparisons["seed"].lead) == (-1.5, 3)
    assert summary.comparisons["seed"].interval == pytest.approx((3 - 12.7062, 3 + 12.7062), abs=1e-3)
    assert aeaccel.resume(tmp_path / "run", held_out).best == summary.best
    aeaccel.resume(tmp_path / "run", held_out, max_programs=8)
    tested = [line for line in log.read_text().splitlines() if line.startswith("test-1")]
    assert sorted(tested) == ["test-1 1", "test-1 3", "test-1 4.0"]
    assert "was train!" in model.prompts[-1]
    assert not any("was test" in prompt or "was valid" in prompt for prompt in model.prompts)


def test_fewer_finalists_narrow_the_choice(tmp_path):
    summary = aeaccel.run(
        held_out_task(tmp_path / "log"),
        tmp_path / "run",
        max_programs=6,
        finalists=3,
        **Script(tmp_path).settings,
    )
    assert summary.best.score == 4


def test_a_winner_that_fails_a_test_case_is_not_shipped(tmp_path):
    model = Script(tmp_path, "return 3.25")
    summary = aeaccel.run(held_out_task(tmp_path / "log"), tmp_path / "run", max_programs=2, **model.settings)
    assert summary.best.id == 0
    assert "wrong on this one" in summary.warning
    assert "3.25" not in (tmp_path / "run/best/program.py").read_text()


@pytest.mark.parametrize("concurrency", [1, 7])
def test_the_program_budget_is_exact(tmp_path, concurrency):
    model = Script(tmp_path)
    summary = aeaccel.run(
        task(),
        tmp_path / "run",
        max_programs=12,
        **model.settings | {"workers": 2, "concurrency": concurrency},
    )
    assert (summary.evaluated, summary.queued, len(model.prompts)) == (12, 0, 11)


def test_the_token_budget_stops_the_model(tmp_path):
    summary = aeaccel.run(task(), tmp_path / "run", max_tokens=2000, **Script(tmp_path).settings)
    with Store.open(tmp_path / "run") as store:
        spent = [exchange.input_tokens + exchange.output_tokens for exchange in store.exchanges()]
    assert sum(spent[:-1]) < 2000 <= sum(spent)
    assert summary.reason == "max_tokens reached"


def test_the_time_budget_cuts_an_evaluation_short_and_a_resume_finishes_it(tmp_path):
    model = Script(tmp_path, "while True: pass")
    summary = aeaccel.run(task(), tmp_path / "run", max_time=2, timeout="1h", **model.settings)
    assert (summary.reason, summary.evaluated, summary.queued) == ("max_time reached", 1, 1)
    aeaccel.resume(tmp_path / "run", task(), max_programs=3, timeout=1)
    assert outcomes(tmp_path / "run") == ["ok", "timed_out", "ok"]


def test_a_model_may_repair_an_incorrect_seed(tmp_path):
    def evaluate(candidate):
        return Evaluation({"score": 1}, passed=min(1, candidate.call("value") / 3))

    summary = aeaccel.run(task(evaluate), tmp_path / "run", max_programs=3, **Script(tmp_path).settings)
    assert (summary.seed.outcome, summary.seed.score, summary.best.id) == ("incorrect", None, 2)


@pytest.mark.parametrize(
    ("made", "settings", "cause"),
    [
        (task(body="return 1 / 0"), {}, "(?s)seed program failed.*ZeroDivisionError"),
        (Task(Program.parse({"a.v": "wire x;"}, strict=False), [Stage(lambda c: 1)]), {}, "Name a model"),
        (task(), {"proposers": "model"}, "needs a model"),
        (task(), {"proposers": "luck"}, "no proposer is named 'luck'"),
        (task(), {"population.features": "speed"}, "'speed' is none of"),
        (task(), {"max_program": 3}, "did you mean max_programs"),
        (task(), {"max_time": "soon"}, "not a duration"),
    ],
)
def test_a_run_that_cannot_begin_says_why_and_leaves_nothing(tmp_path, made, settings, cause):
    with pytest.raises(InputError, match=cause):
        aeaccel.run(made, tmp_path / "run", workers=1, **settings)
    assert not (tmp_path / "run").exists()


def test_it_works_inside_a_running_event_loop(tmp_path):
    async def notebook():
        seen = []
        first = aeaccel.run(task(), tmp_path / "a", max_programs=1, workers=1, watch=seen.append)
        return seen, first, await aeaccel.run_async(task(), tmp_path / "b", max_programs=1, workers=1)

    seen, first, second = asyncio.run(notebook())
    assert seen
    assert first.best == second.best
    assert json.loads(json.dumps(first.to_json()))["best"]["score"] == 1


def test_the_evaluator_scores_the_candidate_on_its_own_problem():
    starter = aeaccel.load_task("tanh")
    seed = starter.program
    worse = seed.with_blocks([seed.blocks[0].text.replace("9.0", "7.0")])
    assert aeaccel.evaluate(starter, worse).score < aeaccel.evaluate(starter).score - 1
    fewer = Program.parse({"program.py": seed.files["program.py"].replace("in points]", "in points[:1]]")})
    assert not aeaccel.evaluate(starter, fewer).ok


@pytest.mark.parametrize("failure", [{"passed": False}, {"passed": 0.5}, {"error": "mismatch"}])
def test_a_dict_can_report_failure(failure):
    result = aeaccel.evaluate(task(lambda c: {"score": 9, "note": None, **failure}))
    assert (result.outcome, result.score) == ("incorrect", None)


def test_a_case_in_two_splits_is_refused(tmp_path):
    with pytest.raises(InputError, match="test case 2 is also a train case"):
        aeaccel.run(task(train=[{"x": np.ones(2)}], test=[{"x": np.ones(3)}, {"x": np.ones(2)}]), tmp_path)


@pytest.mark.parametrize(
    ("test", "best", "warning"), [([-1, -1.01], 0, "worse than the seed"), ([-1, 2], 1, "do not show")]
)
def test_a_gain_that_the_test_cases_do_not_confirm_is_called_out(tmp_path, test, best, warning):
    overfitted = task(lambda c, case: case * c.call("value"), train=[1], test=test)
    summary = aeaccel.run(overfitted, tmp_path / "run", max_programs=2, **Script(tmp_path).settings)
    assert (summary.best.id, warning in summary.warning) == (best, True)


def test_a_lucky_score_is_measured_again(tmp_path):
    luck = tmp_path / "luck"

    def evaluate(candidate):
        lucky = candidate.call("value") == 2 and not luck.exists()
        if lucky:
            luck.touch()
        return 1 + 9 * lucky

    summary = aeaccel.run(task(evaluate), tmp_path / "run", max_programs=2, **Script(tmp_path).settings)
    assert (summary.best.score, summary.best.again, "noisy" in summary.warning) == (10, {"score": 1}, True)


def test_a_passing_fault_on_held_out_cases_is_tried_again(tmp_path):
    fragile = task(lambda c, name: len((tmp_path / name).read_text()), train=["a"], test=["b"])
    (tmp_path / "a").touch()
    assert aeaccel.run(fragile, tmp_path / "run", max_programs=1).best is None
    (tmp_path / "b").write_text("xx")
    assert aeaccel.resume(tmp_path / "run", fragile).best.test == {"score": 2}


def test_a_resume_keeps_what_the_user_did_to_best(tmp_path):
    aeaccel.run(task(), tmp_path, max_programs=1)
    aeaccel.resume(tmp_path, task())
    assert not list(tmp_path.glob("best-*"))
    (tmp_path / "best/notes").write_text("mine")
    aeaccel.resume(tmp_path, task())
    assert (tmp_path / "best-edited-1/notes").read_text() == "mine"
    assert [path.name for path in (tmp_path / "best").iterdir()] == ["program.py"]


def test_a_resume_refuses_other_cases(tmp_path):
    aeaccel.run(task(train=[{1, 2}, np.zeros(2)]), tmp_path, max_programs=1)
    assert aeaccel.resume(tmp_path, task(train=[{2, 1}, np.zeros(2)])).state == "completed"
    with pytest.raises(InputError, match="train cases changed"):
        aeaccel.resume(tmp_path, task(train=[{1, 2}, np.ones(2)]))
