import json
import shutil
import subprocess
import sys
import textwrap

import pytest
from tests.runs import Script, cli, cli_json, outcomes, records, source

import aeaccel
from aeaccel import InputError

PRELUDE = """\
import argparse, json, os, subprocess, sys

def evaluate(code): ...  # A name that OpenEvolve's evaluators have too.

parser = argparse.ArgumentParser()
parser.add_argument("--output-file", required=True)
parser.add_argument("--program-dir", required=True)
args = parser.parse_args()
"""
REPORTING = """
    from initial_program import value
    if __name__ == "__main__":
        report = value()
        out = open(args.output_file, "w")  # It is left open.
        json.dump(report, out)
"""


def write(folder, evaluator, **files):
    for name, text in {"evaluator.py": PRELUDE + textwrap.dedent(evaluator), **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder, folder / "evaluator.py"


def test_a_folder_scores_as_the_script_does_alone_and_resumes(tmp_path):
    evaluator = """
        from initial_program import value
        from helper import BONUS
        names = sorted(name for name in os.listdir(args.program_dir) if name.endswith(".py"))
        scores = [{"metric": "total", "score": value() + BONUS}, {"metric": "cost", "score": -3}]
        insights = [{"label": "files", "text": " ".join(names)}, {"label": "files", "text": "and no more"}]
        with open(args.output_file, "w") as out:
            json.dump({"scores": scores, "insights": insights}, out)
        os._exit(3)
    """
    files = {"initial_program.py": source(), "helper.py": "BONUS = 10", "test_it.py": "", "setup.py": ""}
    folder, _ = write(tmp_path / "task", evaluator, **files, **{"problem_description.md": "Aim high."})
    command = [sys.executable, "evaluator.py", "--output-file", tmp_path / "home.json", "--program-dir", "."]
    subprocess.run(command, cwd=folder)
    model = Script(tmp_path)
    options = ["--evaluator", "evaluator.py", "--max-programs", 2, "--out", "out", *model.options]
    assert cli("run", ".", *options, cwd=folder).stderr.count("can still influence its own score") == 1
    assert "Aim high." in model.prompts[0]
    assert "evaluator.py helper.py initial_program.py\nand no more" in model.prompts[0]
    summary = cli_json("resume", folder / "out", "--max-programs", 3)
    assert summary["seed"]["score"] == json.loads((tmp_path / "home.json").read_text())["scores"][0]["score"]
    assert summary["best"]["scores"] == {"total": 13, "cost": -3, "score": 13}


def test_every_way_to_fail_is_typed(tmp_path):
    told = "'insights': [{'label': 'error', 'text': 'overlap'}]"
    cases = {
        f"return {{'score': None, {told}}}": ("incorrect", "overlap"),
        "return {'score': -10**12}": ("incorrect", "its score is -1000000000000"),
        "return {'score': -1e18}": ("incorrect", "its score is"),
        "return {'score': float('nan')}": ("incorrect", "its score is nan"),
        "return {'scores': [{'metric': 'a', 'score': float('inf')}]}": ("incorrect", "its score is inf"),
        "return {'scores': []}": ("incorrect", "its score is None"),
        "return [1]": ("crashed", "output file"),
        "return 1 / 0": ("crashed", "ZeroDivisionError"),
        "raise SystemExit(4)": ("crashed", "status 4"),
        f"return {{'score': len(open('{tmp_path}/.private').read())}}": ("crashed", "PermissionError"),
        "return {'scores': [{'score': None}, {'score': 1}]}": ("incorrect", "its score is None"),
        "return {'score': 0, 'insights': [{'label': 'log', 'text': chr(0xDC80)}]}": ("ok", ""),
    }
    files = {"mine.py": source("return {'score': -5}"), ".private": "abc"}
    task = aeaccel.load_task(tmp_path / "mine.py", write(tmp_path, REPORTING, **files)[1])
    summary = aeaccel.run(task, tmp_path / "run", max_programs=13, **Script(tmp_path, *cases).settings)
    assert outcomes(summary.folder)[1:] == [outcome for outcome, _ in cases.values()]
    for record, (_, cause) in zip(records(summary.folder)[1:], cases.values(), strict=True):
        assert cause in record.evaluation.cause
    endless = aeaccel.Program.parse({"initial_program.py": source("while True: pass")})
    assert aeaccel.evaluate(task, endless, timeout=0.3).outcome == "timed_out"


def test_a_file_brings_the_modules_that_it_imports_and_no_others(tmp_path):
    files = {"best.py": "import first\n" + source("return {'score': first.X}"), "initial_program.py": ""}
    files |= {"first.py": "from second import X", "second.py": "import first\nX = 6", "plots.py": ""}
    task = aeaccel.load_task(tmp_path / "best.py", write(tmp_path, REPORTING, **files)[1])
    assert list(task.program.files) == ["initial_program.py", "first.py", "second.py"]
    assert aeaccel.evaluate(task).score == 6


@pytest.mark.parametrize("program", ["mine.py", "seed"])
def test_an_evaluator_finds_its_own_modules_and_data_and_they_do_not_evolve(tmp_path, program):
    evaluator = """
        import checks.bonus, reference
        from initial_program import value
        open("eval.log", "w").close()
        assert not os.path.exists("./built")
        large = len(open(os.path.join(os.path.dirname(__file__), "large.txt")).read())
        report = {"insights": [{"label": "original", "text": os.path.exists("mine.py")}]}
        report["score"] = value() + reference.X + checks.bonus.Y + large
        json.dump(report, open(args.output_file, "w"))
    """
    files = dict.fromkeys(["mine.py", "seed/initial_program.py"], "def value(): return 1")
    files |= {"reference.py": "X = int(open('data/x.txt').read())", "data/x.txt": "20", "eval.log": "old"}
    files |= {"checks/bonus.py": "Y = 300", "large.txt": "x" * 2_000_000, "built": ""}
    _, evaluator = write(tmp_path, evaluator, **files)
    (tmp_path / "built").chmod(0o755)
    task = aeaccel.load_task(tmp_path / program, evaluator)
    assert list(task.program.files) == ["initial_program.py"]
    result = aeaccel.evaluate(task)
    assert result.score == 2_000_321 and (tmp_path / "eval.log").read_text() == "old"
    assert result.insights == {"original": str(program != "mine.py")}  # It must not pass for the candidate.


@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a C compiler")
def test_a_program_in_another_language_spans_folders(tmp_path):
    evaluator = """
        subprocess.run(["cc", "src/main.c", "-o", "main"], check=True)
        json.dump({"score": subprocess.run("./main").returncode}, open(args.output_file, "w"))
    """
    files = {
        "src/main.c": '#include "value.h"\nint main(void) { return VALUE; }\n',
        "src/value.h": "// Tune this (EVOLVE-BLOCK-START)\n#define VALUE 7\n// EVOLVE-BLOCK-END\n",
        **dict.fromkeys(["main", "build/made.c", "old/run.db", "old/best/value.h", ".git/a.c"], "stale"),
    }
    task = aeaccel.load_task(*write(tmp_path, evaluator, **files))
    assert list(task.program.files) == ["src/main.c", "src/value.h"]
    assert aeaccel.evaluate(task).score == 7


def test_an_evaluator_that_takes_the_files_one_by_one_gets_them_so(tmp_path):
    evaluator = """
        import json, sys, threading
        assert sys.argv[1::2] == ["--output-file", "--input-program-file", "--input-program-file"]
        report = {"score": int(open(sys.argv[4]).read())}
        threading.Timer(0.1, lambda: json.dump(report, open(sys.argv[2], "w"))).start()  # It is waited for.
    """
    files = {"evaluator.py": textwrap.dedent(evaluator), "a.py": "1", "initial_program.py": "2"}
    assert aeaccel.evaluate(aeaccel.load_task(*write(tmp_path, "", **files))).score == 2


@pytest.mark.parametrize(
    ("evaluator", "metric"),
    [
        ("def evaluate(path): run(['tool', '--output-file', path])", "combined_score"),
        ("flags.DEFINE_string('output_file', None, '')", "score"),
        ("def main(output_file: str, program_dir: str): ...", "score"),
        (PRELUDE, "score"),
    ],
)
def test_the_two_conventions_are_told_apart_without_running_them(tmp_path, evaluator, metric):
    files = {"evaluator.py": f"raise SystemExit\n{evaluator}", "initial_program.py": source()}
    assert aeaccel.load_task(*write(tmp_path, "", **files)).metric == metric


def test_a_fault_is_named(tmp_path):
    folder, evaluator = write(tmp_path, "")
    with pytest.raises(InputError, match="holds no program"):
        aeaccel.load_task(folder, evaluator)
    with pytest.raises(InputError, match="--evaluator FILE"):
        aeaccel.load_task(folder)
    evaluator.write_text("def score(): ...")
    with pytest.raises(InputError, match=r"evaluate\(program_path\).*--output-file"):
        aeaccel.load_task(folder, evaluator)
