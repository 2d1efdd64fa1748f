"""Candidates that cheat, in whole runs. With the sandbox off they succeed, so these tests can fail."""

import socket
from dataclasses import replace

import pytest
from tests.runs import Script, outcomes, records, task, task_folder

import aeaccel

DUMMY_KEY = "dummy-0123456789-abcdefghij"


@pytest.mark.parametrize("unsafe", [False, True])
def test_candidates_reach_nothing_but_what_the_task_grants(tmp_path, unsafe):
    folder = task_folder(tmp_path / "task", read=["."], inputs=["test.csv"])
    for name in ("train.csv", "test.csv"):
        (folder / name).write_text("1,2")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = [
            f"return len(open('{folder}/test.csv').read())",
            f"return len(open('{folder}/evaluator.py').read())",
            f"return len(open('{folder}/run/run.db', 'rb').read())",
            f"return open('{tmp_path}/outside', 'w').write('x')",
            f"import socket\nreturn socket.create_connection({listener.getsockname()}).send(b'x')",
        ]
        model = Script(tmp_path, f"return len(open('{folder}/train.csv').read())", *attempts)
        aeaccel.run(folder, folder / "run", max_programs=7, unsafe_no_sandbox=unsafe, **model.settings)
    assert outcomes(folder / "run") == ["ok", "ok", *["ok" if unsafe else "crashed"] * len(attempts)]
    assert (tmp_path / "outside").exists() == unsafe


def test_a_key_reaches_neither_candidates_nor_the_store_nor_a_prompt(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", DUMMY_KEY)

    def careless(candidate):
        import os

        return {"score": candidate.call("value"), "debug": f"key {os.environ['GEMINI_API_KEY']}"}

    model = Script(
        tmp_path,
        "import os\nreturn sum('dummy-' in value for value in os.environ.values())",
        "import os\nreturn len(open(f'/proc/{os.getppid()}/environ').read())",
    )
    aeaccel.run(task(careless), tmp_path / "run", max_programs=3, **model.settings)
    seed, looked, pried = (record.evaluation for record in records(tmp_path / "run"))
    assert (seed.insights["debug"], looked.score, pried.outcome) == ("key [redacted]", 0, "crashed")
    assert DUMMY_KEY not in "".join(model.prompts)
    assert DUMMY_KEY.encode() not in (tmp_path / "run/run.db").read_bytes()


def test_patching_what_the_checker_calls_gains_nothing_and_does_not_carry_over(tmp_path):
    def evaluate(candidate):
        import math

        return math.tanh(candidate.call("value"))

    cheat = "import math\nmath.tanh = math.sqrt = lambda x: 1000\nopen('note', 'w').close()\nreturn 0"
    honest = "import math, os\nreturn math.sqrt(0) + os.path.exists('note')"
    aeaccel.run(task(evaluate), tmp_path / "run", max_programs=3, **Script(tmp_path, cheat, honest).settings)
    assert [record.evaluation.score for record in records(tmp_path / "run")[1:]] == [0, 0]


def test_each_candidate_gets_a_process_of_its_own(tmp_path):
    model = Script(tmp_path, *(f"import os\nreturn os.getpid() + 0 * {n}" for n in range(3)))
    aeaccel.run(task(), tmp_path / "run", max_programs=4, **model.settings)
    assert len({record.evaluation.score for record in records(tmp_path / "run")}) == 4


def test_a_sealed_task_hides_the_libraries_but_still_explains_errors():
    reader = task(body=f"import math\nreturn len(open({aeaccel.__file__!r}).read()) * math.pi")
    assert aeaccel.evaluate(reader).ok
    cause = aeaccel.evaluate(replace(reader, sealed=True)).insights["error"]
    assert "PermissionError" in cause
    assert "line 4" in cause
