"""Scores and programs at the limits of what Python holds."""

import json
import sys

from tests.runs import Script, records, task

import aeaccel

TOP = sys.float_info.max


def test_scores_at_the_ends_of_the_floats_get_a_summary_and_a_report(tmp_path):
    made = task(
        body=f"return {-TOP}", train=[0], test=[1, 2, 3], aggregate=min, stages=[aeaccel.Stage(scaled)]
    )
    script = Script(tmp_path, "return 0.0", f"return {TOP}", "return -1e300")
    summary = aeaccel.run(made, tmp_path / "run", max_programs=4, **script.settings)
    assert (summary.best.score, summary.proposers["model"]["gain"]) == (TOP, TOP)
    assert summary.comparisons["seed"].lead > 1e308
    assert json.dumps(summary.to_json(), allow_nan=False)
    assert "e+308" in (tmp_path / "run/report.html").read_text()


def scaled(candidate, case):
    return candidate.call("value") / (1 + case)


def test_syntax_mutation_works_around_a_long_sum(tmp_path):
    line = "y = " + " + ".join(["x"] * 600)
    made = task(body=f"x = 0.5\n{line}\nreturn y * 2.0 - x")
    summary = aeaccel.run(made, tmp_path, max_programs=4, workers=1, proposers="syntax")
    assert summary.evaluated == 4
    assert all(line in record.source.files["program.py"] for record in records(tmp_path))


def test_a_program_too_deep_to_change_still_completes_its_run(tmp_path):
    body = "x = 0\nif x > 1: return 0" + "".join(f"\nelif x > {n}: return 0" for n in range(600))
    summary = aeaccel.run(task(body=f"{body}\nreturn 1"), tmp_path, workers=1, proposers="syntax")
    assert (summary.state, summary.best.id) == ("completed", 0)
