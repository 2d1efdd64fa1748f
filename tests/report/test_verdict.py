"""The verdict says what the run shows, and no more."""

import hashlib
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tests import runs
from tests.report.stored import Page, add, completed, create, failed, program, scored

import aeaccel
from aeaccel.report.contents import read_contents
from aeaccel.store.store import Store

ZEROS = (0.0, 0.0, 0.0, 0.0)


def test_the_lead_over_the_seed_has_the_t_interval(tmp_path):
    text = Page(completed(tmp_path, (1.0, 2.0, 3.0, 4.0), ZEROS)).text["verdict"]
    # t(0.975, 3) = 3.182, and the standard error is 0.6455.
    assert "+2.5\n(95%: +0.446 to +4.55)" in text
    assert "is ahead of the seed on 4 held-out cases" in text


@pytest.mark.parametrize(
    ("rival", "words"),
    [
        ((1.0, 1.1, 1.0, 1.1), "and ahead of the strongest baseline (rival)"),
        ((0.0, 4.0, 0.0, 3.0), "and not clearly ahead of the strongest baseline (rival)"),
        ((5.0, 5.1, 5.0, 5.1), "and behind the strongest baseline (rival)"),
    ],
)
def test_the_headline_follows_the_interval_against_the_strongest_baseline(tmp_path, rival, words):
    page = Page(completed(tmp_path, (2.0, 2.0, 2.1, 2.1), ZEROS, {"weak": ZEROS, "rival": rival}))
    assert words in page.text["verdict"]
    assert ("prefer it" in page.text["verdict"]) == ("behind" in words)
    assert ("headline good" in page.html) == ("and ahead" in words)


@pytest.mark.parametrize(
    ("rival", "words"), [(0.5, "over rival: +1.5 (95%"), (-1.0, "over the seed: +2 (95%")]
)
def test_the_gain_is_over_the_higher_of_the_seed_and_the_baseline(tmp_path, rival, words):
    page = Page(completed(tmp_path, (1.9, 1.9, 2.1, 2.1), ZEROS, {"rival": (rival,) * 4}))
    assert f"Its lead {words}" in page.text["verdict"]


def test_a_baseline_that_beats_an_unchanged_seed_is_named(tmp_path):
    page = Page(completed(tmp_path, ZEROS, ZEROS, {"rival": (1.0,) * 4}, result={"winner": 0}))
    assert "The baseline rival scores higher" in page.text["verdict"]


def test_one_case_confirms_nothing(tmp_path):
    text = Page(completed(tmp_path, (9.0,), (0.0,))).text["verdict"]
    assert "not clearly ahead of the seed" in text and "too few cases" in text


@pytest.mark.parametrize(("split", "words"), [("train", "no held-out cases"), ("validation", "flatters")])
def test_without_test_cases_no_lead_is_claimed(tmp_path, split, words):
    text = Page(completed(tmp_path, (5.0, 5.1), (0.0, 0.1), split=split)).text["verdict"]
    assert words in text and "no test cases confirm it" in text and "95%" not in text


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"task": {"origin": {"evaluator": "evaluator.py"}}}, "imports the candidate"),
        ({"result": {"warning": "The evaluator is noisy"}}, "The evaluator is noisy"),
        ({"result": {"winner": 0}}, "No gain over the seed"),
        ({"result": {"winner": None}}, "nothing to ship"),
        ({"result": {"findings": {"report": {"claims": 3}}}}, "could not be read: claims"),
    ],
)
def test_what_weakens_a_result_is_said(tmp_path, facts, words):
    assert words not in Page(completed(tmp_path / "plain", (1.0, 1.1), (0.0, 0.0))).text["verdict"]
    assert words in Page(completed(tmp_path / "run", (1.0, 1.1), (0.0, 0.0), **facts)).text["verdict"]


def test_an_experiment_with_no_program_opens_and_names_its_client(tmp_path):
    facts = {"task": {"name": "e", "metric": "s"}, "state": "created", "seconds": 0, "experiment": {"id": 1}}
    with Store.create(tmp_path, facts, None):
        assert "came from a client" in Page(tmp_path).text["verdict"]


def test_nothing_held_out_is_shown_once_a_run_goes_on(tmp_path):
    findings = {"text": "SECRET"} | aeaccel.Exhibit(caveats=["SECRET"]).findings()
    completed(tmp_path, (7654.0, 7654.0), (8765.0, 8765.0), result={"findings": findings})
    marks = ("7654", "8765", "SECRET")
    assert all(mark in Page(tmp_path).text["verdict"] for mark in marks)
    with Store.open(tmp_path, write=True) as store:
        store.set_facts({"state": "running"})
        page = Page(tmp_path)
    assert "unfinished" in page.text["verdict"] and "running" in page.text["verdict"]
    assert not any(mark in page.html.partition("<script>")[0] for mark in marks)


def test_a_real_run_leaves_a_report_with_its_tasks_own_evidence(tmp_path):
    def findings(tested):
        chart = aeaccel.Chart("Mine", "x", "y", [aeaccel.Series("s", range(2), np.array([1.5, np.nan]))])
        claims, leads = [aeaccel.Claim("exact", "By counting.")], {"seed": aeaccel.Lead(7, (-1, 9), " goats")}
        return {"mine": 1} | aeaccel.Exhibit("My pack", [chart], claims, leads=leads).findings()

    task = runs.task(train=[0], test=[1, 2], findings=findings)
    summary = aeaccel.run(task, tmp_path / "run", max_programs=3, **runs.Script(tmp_path).settings)
    left = (summary.folder / "report.html").read_text()
    page = Page(summary.folder)
    assert page.html == left and summary.findings == {"mine": 1}
    for words in (
        "exact",
        "By counting.",
        "+7 goats",
        "not clearly ahead",
        "best/program.py",
        "the best program",
    ):
        assert words in page.text["verdict"]
    assert '"x":[0,1],"y":[1.5,null]' in page.figures[0]
    (summary.folder / "best/program.py").write_text("changed")
    assert "edited since the run" in Page(summary.folder).text["verdict"]


def test_a_run_of_the_first_format_opens(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "store/format1/run.db", tmp_path)
    assert f"#{aeaccel.status(tmp_path).best.id}" in Page(tmp_path).text["verdict"]


def test_a_seed_with_no_score_is_not_compared(tmp_path):
    with Store.open(create(tmp_path, seed=aeaccel.Evaluation()), write=True) as store:
        add(store, "x = 1", scored(3.0))
    assert "not scored" in Page(tmp_path).text["verdict"]


def test_a_baseline_that_failed_is_a_warning(tmp_path):
    keys = {"baselines": {"expert": program("slow").key.hex()}}
    with Store.open(completed(tmp_path, (1.0, 1.1), (0.0, 0.0), result=keys), write=True) as store:
        store.add_held_out("test", program("slow").key, failed("too slow", aeaccel.Outcome.TIMED_OUT))
    (caveat,) = read_contents(tmp_path).verdict.caveats
    assert "expert" in caveat and "too slow" in caveat


@pytest.mark.parametrize(("interval", "pictures"), [((math.nan,) * 2, []), ((-1, 9), ["no picture"])])
def test_one_unusable_part_of_a_tasks_evidence_does_not_lift_its_doubts(tmp_path, interval, pictures):
    exhibit = aeaccel.Exhibit("", pictures, caveats=["Mind"], leads={"seed": aeaccel.Lead(7, interval)})
    completed(tmp_path, (1.0, 1.1), (0.0, 0.0), result={"findings": exhibit.findings()})
    verdict = read_contents(tmp_path).verdict
    assert "not clearly ahead" in verdict.headline and "Mind" in verdict.caveats


def test_a_change_to_any_file_in_best_is_a_warning(tmp_path):
    names = [f"{at}.py" for at in range(40)]
    published = [dict.fromkeys(names, hashlib.sha256(b"").hexdigest())]
    (best := completed(tmp_path, (1.0, 1.1), (0.0, 0.0), published=published) / "best").mkdir()
    for name in names:
        (best / name).touch()
    assert not read_contents(tmp_path).verdict.caveats
    (best / "0.py").unlink()
    (best / "39.py").write_text("changed")
    (caveat,) = read_contents(tmp_path).verdict.caveats
    assert caveat.endswith("best/0.py, best/39.py")


def test_close_scores_get_the_digits_that_tell_them_apart(tmp_path):
    cards = read_contents(completed(tmp_path, (2.635983,), (2.635977,))).verdict.cards
    assert [card.score for card in cards] == ["2.635977", "2.635983"]


def test_train_scores_from_different_stages_are_not_set_against_each_other(tmp_path):
    completed(tmp_path, (), (), {"rival": (9.0,)}, split="train", result={"winner": 2})
    with Store.open(tmp_path, write=True) as store:
        add(store, "x = 2", replace(scored(3.0), stages=(10.0, 3.0)))
    verdict = read_contents(tmp_path).verdict
    assert "scores higher" not in verdict.headline
    assert ["does not compare" in card.remark for card in verdict.cards] == [True, True, False]
