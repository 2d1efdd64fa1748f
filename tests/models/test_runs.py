"""Whole runs with a model, through the command line."""

import itertools
import json
import re
import subprocess
import sys

import pytest
from tests.models.server import Fail, ModelServer, Say
from tests.models.support import KEY

from aeaccel.store.store import Store

EVALUATOR = "def evaluate(candidate):\n    return candidate.call('f')\n"


@pytest.fixture
def aeaccel(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(
        "def f():\n    # EVOLVE-BLOCK-START\n    return 0\n    # EVOLVE-BLOCK-END\n"
    )
    (tmp_path / "evaluator.py").write_text(EVALUATOR)
    monkeypatch.setenv("MINE", KEY)

    def run(model, *arguments):
        prompt = {"meta_interval": 3, "grade": {"clarity": "Is it clear?"}}
        settings = {
            "models": [model],
            "proposers": ["model"],
            "workers": 1,
            "max_programs": 9,
            "prompt": prompt,
        }
        (tmp_path / "task.yaml").write_text(json.dumps(settings))
        command = [sys.executable, "-m", "aeaccel", *arguments, "--json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def counter():
    numbers = itertools.count(1)

    def answer(prompt):
        if "<advice>" in prompt:
            return f"<advice>Go past {next(numbers)}.</advice>"
        if "clarity" in prompt and "JSON" in prompt:
            return '{"clarity": 0.25}'
        number = next(numbers)
        return Say(f"Your key is {KEY}.\n```\nreturn {number}\n```", "length" if number == 2 else "stop")

    return answer


def exchanges(folder):
    with Store.open(folder) as store:
        return [(e.purpose, e.prefix, e.prompt, e.reply, e.status) for e in store.exchanges()]


def test_a_run_improves_keeps_no_key_and_is_repeated_by_its_replay(aeaccel, tmp_path):
    with ModelServer(counter()) as server:
        done = aeaccel({"spec": server.spec, "api_key_env": "MINE"}, "run", ".", "--out", "first")
    first = json.loads(done.stdout)
    assert (first["outcomes"]["ok"], first["outcomes"]["invalid"]) == (8, 1)
    assert first["best"]["scores"] == {"score": 10, "graded_clarity": 0.25}
    stored = exchanges(tmp_path / "first")
    assert len(stored) == len(server.requests)
    assert KEY not in done.stdout + done.stderr + str(stored)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    second = json.loads(aeaccel(f"replay:{tmp_path}/first", "run", ".", "--out", "second").stdout)
    assert second["best"] == first["best"]
    assert exchanges(tmp_path / "second") == stored


def test_a_key_that_lapses_ends_the_run_which_then_resumes(aeaccel):
    answer, refusals = counter(), [None] * 5 + [Fail(401, f"{KEY} has expired")]
    with ModelServer(lambda prompt: (refusals and refusals.pop(0)) or answer(prompt)) as server:
        model = {"spec": server.spec, "api_key_env": "MINE"}
        failed = aeaccel(model, "run", ".", "--out", "run")
        resumed = aeaccel(model, "resume", "run")
    assert failed.returncode == 1
    assert re.search(r"\[redacted\]\s+has\s+expired", failed.stderr)
    assert json.loads(resumed.stdout)["evaluated"] == 9
