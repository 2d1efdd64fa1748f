"""The folders as users run them."""

import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from tests.maths.support import MATHS, PROBLEMS, PUBLISHED, check

import aeaccel


def brief(problem, folder=MATHS, **options):
    return aeaccel.load_task(folder / problem, options={"seconds": 0.02, **options})


def with_search(task, body):
    block = f"STEP = 0.01\ndef search(best, seconds, seed, n):\n    {body}"
    text = f"# EVOLVE-BLOCK-START\n{block}\n# EVOLVE-BLOCK-END\n"
    return replace(task, program=aeaccel.Program.parse({"program.py": text}))


class Unconfined:
    """A candidate in this process, which spares each seed program a sandbox of its own."""

    def __init__(self, task, parent_artifacts):
        self.files, self.parent_artifacts = task.program.files, parent_artifacts

    def call(self, name, *args, **options):
        namespace = {}
        exec(self.files["program.py"], namespace)
        return namespace[name](*args, **options)


@pytest.fixture
def shared_modules(monkeypatch):
    monkeypatch.syspath_prepend(MATHS)
    monkeypatch.setattr("secrets.randbits", random.Random(0).getrandbits)
    yield
    for name in ("hopping", "packing"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_seed_finds_a_construction_and_resumes_from_it(problem, shared_modules):
    *_, options = (options for name, options in PUBLISHED.values() if name == problem)
    task = brief(problem, **options)
    assert task.train[0]["problem"] == options
    evaluate, (case,) = task.stages[0].evaluate, task.train
    first = evaluate(Unconfined(task, {}), case)
    assert first.ok, first.cause
    second = evaluate(Unconfined(task, first.artifacts), case | {"seconds": 1e-9})
    assert second.ok, second.cause
    assert second.scores["score"] >= first.scores["score"] - 1e-9


def test_the_shipped_construction_is_the_one_whose_score_is_reported(tmp_path):
    summary = aeaccel.run(brief("circles_square", n=12), tmp_path / "run", max_programs=6, workers=1)
    kept = json.loads((tmp_path / "run/best/construction.json").read_text())
    assert kept["problem"] == {"n": 12}
    assert check("circles_square", kept["construction"], n=12)[0] == kept["value"] == summary.best.score
    assert summary.outcomes["ok"] == 6
    assert {path.name for path in (tmp_path / "run/best").iterdir()} == {
        *summary.best.files,
        "construction.json",
    }


def test_each_child_builds_on_its_parent_and_the_winner_is_not_searched_again(tmp_path):
    body = "return [[x, 0.5, (best[0][2] if best else 0) + STEP] for x in (0.25, 0.75)]"
    task = with_search(brief("circles_square", n=2), body)
    summary = aeaccel.run(task, tmp_path / "run", max_programs=5, workers=1, strategy="greedy")
    texts = [aeaccel.artifacts(tmp_path / "run", id)["files"]["program.py"] for id in range(5)]
    steps = [float(text.splitlines()[1].removeprefix("STEP = ")) for text in texts]
    assert len(set(steps)) == 5
    assert summary.best.score == pytest.approx(2 * sum(steps))
    assert all(text.splitlines()[2:] == texts[0].splitlines()[2:] for text in texts)
    assert summary.best.again is None and summary.warning is None


def test_a_refusal_reaches_the_user_with_its_cause():
    result = aeaccel.evaluate(with_search(brief("circles_square"), "return [[0.5, 0.5, 0.5]] * n"))
    assert result.outcome is aeaccel.Outcome.INCORRECT
    assert "circles 0 and 1 overlap" in result.cause


def test_a_candidate_cannot_read_the_checker():
    body = f"return open({str(MATHS / 'checkers/reading.py')!r}).read()"
    assert "PermissionError" in aeaccel.evaluate(with_search(brief("circles_square"), body)).cause


def test_a_run_does_not_resume_once_shared_checker_code_has_changed(tmp_path):
    copy = shutil.copytree(MATHS, tmp_path / "maths")
    aeaccel.run(brief("circles_square", copy, n=3), tmp_path / "run", max_programs=1, workers=1)
    with (copy / "checkers/reading.py").open("a") as file:
        file.write("TOLERANCE = 1\n")
    with pytest.raises(aeaccel.InputError, match=r"reading\.py"):
        aeaccel.resume(tmp_path / "run", max_programs=2)


@pytest.mark.parametrize("options", [{"n": 0}, {"n": "many"}, {"seconds": -1}, {"radius": 1}])
def test_a_bad_option_is_named(options):
    with pytest.raises(aeaccel.InputError, match=next(iter(options))):
        brief("circles_square", **options)


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        (
            '\ufeff{"problem": {"n": 2}, "value": 9, "construction": [[0.25, 0.5, 0.25], [0.75, 0.5, 0.25]]}',
            0,
            "0.5}",
        ),
        ('{"construction": [[0.5, 0.5, 0.5]]}', 1, "must have length 26, not 1"),
        ("[[0.5", 2, "not a construction file"),
    ],
)
def test_a_kept_file_can_be_checked_again(tmp_path, text, status, said):
    (tmp_path / "kept.json").write_text(text, encoding="utf-8")
    command = [sys.executable, MATHS / "check.py", "circles_square", tmp_path / "kept.json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status
    assert said in done.stdout + done.stderr
