import pytest
from tests.runs import source, task_folder

import aeaccel
from aeaccel import InputError


def test_a_folder_gives_stages_cases_baselines_and_an_environment(tmp_path):
    evaluator = """
        from dataclasses import dataclass
        from helper_beside_the_evaluator import FACTOR

        @dataclass
        class Case:
            x: int

        def cases(split):
            return [Case(1), Case(3)] if split == "train" else None

        def check(candidate):
            return {"lines": len(candidate.files)}

        def measure(candidate, case):
            return {"speed": FACTOR * case.x * candidate.call("value")}
    """
    stages = [{"function": "check", "cases": 0}, {"function": "measure"}]
    spec = {
        "stages": stages,
        "metric": "speed",
        "env": {"N": "2"},
        "baselines": {"old": "old.py"},
        "preload": ["wave"],
    }
    task_folder(
        tmp_path, evaluator, "import os, sys\nreturn int(os.environ['N']) * ('wave' in sys.modules)", **spec
    )
    (tmp_path / "helper_beside_the_evaluator.py").write_text("FACTOR = 10")
    (tmp_path / "old.py").write_text(source("return 0.5"))
    summary = aeaccel.run(tmp_path, tmp_path / "run", max_programs=1)
    assert summary.best.scores == {"lines": 1, "speed": 40}
    assert summary.comparisons["old"].score == 10


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "task.yaml",
            "name: a\n\ntimeot: 3\n",
            "task.yaml, line 3: timeot: no such setting; did you mean timeout",
        ),
        ("task.yaml", "population:\n  bins: 2\n  islands: many\n", "line 3: population.islands"),
        ("task.yaml", "stages:\n- function: evaluate\n- threshold: 1\n", "line 3: stages.1.function"),
        ("task.yaml", "a: 1\n\tb: 2\n", "task.yaml, line 2: not valid YAML"),
        ("task.yaml", "max_programs: 3\nmax_programs: 30\n", "line 2: .*max_programs is given twice"),
        ("task.yaml", "- a\n", "name: value"),
        ("task.yaml", "program: other.py\n", "other.py: No such file"),
        ("task.yaml", "extends: tanh\nevaluator: mine.py\n", "cannot set evaluator"),
        ("evaluator.py", "\ndef evaluate(:\n", "evaluator.py, line 2"),
        ("evaluator.py", "\n\nimport no_such_module\n", "evaluator.py, line 3: ModuleNotFoundError"),
        ("evaluator.py", "x = 1\n", "no function named evaluate"),
        ("program.py", "x = '\xe9'\n", "program.py, line 1: not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(tmp_path, name, text, cause):
    (task_folder(tmp_path) / name).write_text(text, encoding="latin-1")
    with pytest.raises(InputError, match=cause):
        aeaccel.load_task(tmp_path)


def test_lenient_markers_admit_a_program_without_any(tmp_path):
    (task_folder(tmp_path, lenient_markers=True) / "program.py").write_text("x = 1\n")
    assert aeaccel.load_task(tmp_path).program.blocks[0].text == "x = 1\n"


def test_a_task_that_needs_a_gpu_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(aeaccel.RunError, match="needs an NVIDIA GPU"):
        aeaccel.evaluate(task_folder(tmp_path, gpu=True))


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("1.5m", 90), ("1h30m", 5400), ("500ms", 0.5), (" 2 MIN", 120)]
)
def test_durations_read_as_people_write_them(text, seconds):
    assert aeaccel.parse_duration(text) == seconds


def test_two_tasks_keep_their_own_helpers_and_a_changed_one_stops_a_resume(tmp_path):
    tasks = []
    for number in (1, 2):
        folder = task_folder(
            tmp_path / str(number), "import reference\ndef evaluate(c):\n    return reference.X\n"
        )
        (folder / "reference.py").write_text(f"X = {number}")
        tasks.append(aeaccel.load_task(folder))
    assert [aeaccel.evaluate(task).score for task in tasks] == [1, 2]
    aeaccel.run(folder, tmp_path / "run", max_programs=1)
    (folder / "reference.py").write_text("X = 30")
    with pytest.raises(InputError, match=r"reference\.py changed"):
        aeaccel.resume(tmp_path / "run")


def test_a_task_resumes_after_it_has_moved_with_its_run(tmp_path):
    folder = task_folder(tmp_path / "old", inputs=["."])
    aeaccel.run(folder, folder / "runs/a", max_programs=1)
    assert aeaccel.resume(folder.rename(tmp_path / "new") / "runs/a").best.score == 1


def test_the_keywords_of_cases_are_the_folders_options(tmp_path):
    evaluator = """
        def cases(split, n: int = 2, scale: float = 1.0, **rest):
            return [n * scale] if split == "train" else []

        def evaluate(candidate, case):
            return case
    """
    folder = task_folder(tmp_path / "task", evaluator, options={"n": 3, "scale": 0.5})
    assert aeaccel.load_task(folder).train == [1.5]
    aeaccel.run(aeaccel.load_task(folder, options={"n": "8"}), tmp_path / "run", max_programs=1)
    assert aeaccel.resume(tmp_path / "run").best.score == 4
    for options, message in (({"n": "many"}, "n: Input should be"), ({"scal": 1}, "did you mean scale")):
        with pytest.raises(InputError, match=message):
            aeaccel.load_task(folder, options=options)


def test_a_no_break_space_pasted_from_a_web_page_is_named(tmp_path):
    (task_folder(tmp_path) / "task.yaml").write_text("seed:\xa01\nworkers: 1\n", encoding="utf-8")
    with pytest.raises(aeaccel.InputError, match="no-break spaces"):
        aeaccel.load_task(tmp_path)
