import os
import statistics
import time
from pathlib import Path

import pytest
from tests.runs import Script, outcomes, program, records, task, value

import aeaccel
from aeaccel import Evaluation, InputError, Program, Stage
from aeaccel.evaluation.grants import grants


def test_a_threshold_stops_the_cascade_and_such_a_score_never_wins(tmp_path):
    stages = [
        Stage(value, threshold=1),
        Stage(lambda c: {"score": -c.call("value"), "second": c.earlier.score}),
    ]
    model = Script(tmp_path, "return 0.5", "return 3")
    summary = aeaccel.run(task(stages=stages), tmp_path / "run", max_programs=3, **model.settings)
    assert [r.evaluation.stages for r in records(summary.folder)] == [(1, -1), (0.5,), (3, -3)]
    assert summary.best.scores == {"score": -1, "second": 1}


def test_a_margin_races_a_child_against_its_parent_and_no_case_runs_twice(tmp_path):
    log = tmp_path / "log"

    def evaluate(candidate, case):
        with log.open("a") as file:
            file.write(case)
        return candidate.call("value")

    raced = task(stages=[Stage(evaluate, margin=0.2, cases=1), Stage(evaluate)], train="abc")
    aeaccel.run(
        raced, tmp_path / "run", max_programs=3, **Script(tmp_path, "return 0.7", "return 0.9").settings
    )
    assert log.read_text() == "abc" + "a" + "abc"


def test_a_failed_later_stage_voids_the_earlier_score():
    result = aeaccel.evaluate(task(stages=[Stage(value), Stage(lambda c: c.call("missing"))]))
    assert (result.outcome, result.score, result.scores) == ("invalid", None, {})


def test_cases_are_scored_in_parallel_and_keep_their_order(tmp_path):
    def meet(candidate, case):
        (tmp_path / str(os.getpid())).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        return case

    result = aeaccel.evaluate(task(meet, train=[1, 4, 16], aggregate=statistics.geometric_mean), workers=2)
    assert (result.cases, result.score) == ((1, 4, 16), pytest.approx(4))


def test_the_share_of_checks_passed_covers_all_cases():
    result = aeaccel.evaluate(
        task(lambda c, share: Evaluation({"score": 1}, passed=share), train=[1, 0.5, 0, 1])
    )
    assert (result.outcome, result.passed, result.score) == ("incorrect", 0.625, None)


def test_each_case_has_the_whole_time_limit():
    slow = task(body="import time\ntime.sleep(0.5)\nreturn 1", train=range(5))
    assert aeaccel.evaluate(slow, timeout="2s", workers=1).ok
    assert aeaccel.evaluate(slow, timeout="200ms", workers=1).outcome == "timed_out"


def test_the_memory_setting_binds():
    hungry = task(body="import time\nblock = b'x' * (300 << 20)\ntime.sleep(0.5)\nreturn 1")
    assert aeaccel.evaluate(hungry).ok
    assert aeaccel.evaluate(hungry, memory_mb=100).outcome == "out_of_memory"


def test_an_evaluator_that_trips_dies_or_hangs_costs_one_candidate(tmp_path):
    def evaluate(candidate):
        import signal

        answer = candidate.call("value")
        if answer == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if answer == "hang":
            assert signal.setitimer(signal.ITIMER_REAL, 0.1)[0] > 0  # Bring the armed watchdog forward.
            time.sleep(60)
        return answer + 1

    model = Script(tmp_path, "return None", "return 'die'", "return 'hang'", "return 5")
    summary = aeaccel.run(task(evaluate), tmp_path / "run", max_programs=5, **model.settings)
    assert outcomes(summary.folder) == ["ok", "crashed", "crashed", "timed_out", "ok"]
    assert "failed in evaluate, line" in records(summary.folder)[1].evaluation.insights["error"]


def test_a_missing_metric_names_those_reported():
    with pytest.raises(InputError, match=r"'score'.*accuracy"):
        aeaccel.evaluate(task(lambda c: {"accuracy": 1}))


@pytest.mark.parametrize(
    ("body", "fields", "cause"),
    [
        ("return eval('1')", {}, "line 3: this task does not allow eval"),
        ("return eval('1')", {"screen": False}, None),
        ("import os.path\nreturn 1", {"imports": ["math"]}, "does not allow os"),
        ("from math import pi\nreturn pi", {"imports": ["math"]}, None),
        ("return (", {}, "program.py, line 3"),
    ],
)
def test_the_screen_gives_early_feedback(body, fields, cause):
    result = aeaccel.evaluate(task(**fields), program(body))
    assert result.ok if cause is None else result.outcome == "invalid" and cause in result.insights["error"]


def test_a_c_program_of_two_files_is_built_run_and_evolved(tmp_path):
    block = "// EVOLVE-BLOCK-START\n{}\n// EVOLVE-BLOCK-END\n"
    main = '#include <stdio.h>\n#include "inc/k.h"\n' + block.format('int main() { printf("%d", K * 2); }')
    seed = Program.parse({"main.c": main, "inc/k.h": block.format("#define K 3")})

    def evaluate(candidate):
        assert candidate.run(["gcc", "main.c", "-o", "main"]).returncode == 0
        return int(candidate.run(["./main"]).stdout)

    edit = "<<<<<<< SEARCH\n{}\n=======\n{}\n>>>>>>> REPLACE\n"
    model = Script(
        tmp_path, replies=[edit.format("K * 2", "K * 5") + edit.format("#define K 3", "#define K 4")]
    )
    summary = aeaccel.run(
        aeaccel.Task(seed, [Stage(evaluate)]), tmp_path / "run", max_programs=2, **model.settings
    )
    assert (summary.seed.score, summary.best.score) == (6, 20)
    assert (tmp_path / "run/best/inc/k.h").read_text() == block.format("#define K 4")


def test_a_granted_folder_is_split_around_what_must_stay_hidden(tmp_path):
    texts = {"key.yaml": "llm:\n  api_key: abc", "plain.yaml": "api_key: ${KEY}"}
    texts |= {
        "config.json": '{"api_key": "abc"}',
        "config.yaml~": "api_key:\n  abc",
        "k.py": "K = 'sk-" + "a1" * 10 + "'",
    }
    for name in ["a.csv", "data/b.csv", "test.csv", ".env", "runs/old/run.db", "runs/old/best/p.py", *texts]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(texts.get(name, ""))
    granted = {path.relative_to(tmp_path) for path in grants([tmp_path], [tmp_path / "test.csv"])}
    assert granted == {Path("a.csv"), Path("data"), Path("plain.yaml")}
