"""Tasks on workers that cannot open the task's own files."""

import fcntl
import os
import random
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tests.runs import eventually, task, task_folder

import aeaccel
from aeaccel import InputError
from aeaccel.evaluation.cluster import parcel, places, pool
from aeaccel.evaluation.gpu import LOCK_FOLDER

KEY = "sk-" + "a1" * 12
EVALUATOR = """
    import dataclasses, pathlib
    import helper

    HERE = pathlib.Path(__file__).parent

    @dataclasses.dataclass
    class Case:
        file: str

    def cases(split):
        return [Case(str(HERE / "lent" / "a.txt"))] if split == "train" else []

    def evaluate(candidate, case):
        import late
        assert isinstance(case, Case)
        names = ["../outside.txt", "answers.txt", "evaluator.py", "lent/link.txt", "undeclared.txt"]
        data = sum(int((HERE / name).read_text()) for name in names if ".txt" in name)
        return {
            "score": helper.BONUS + late.BONUS + data,
            "lent": candidate.call("value", case.file),
            "leaks": sum(candidate.call("value", str(HERE / name)) for name in names),
            "arrived": " ".join(sorted(path.name for path in HERE.iterdir() if path.name != "__pycache__")),
            "here": str(HERE),
        }
"""
READER = "try:\n    return len(open(path).read())\nexcept PermissionError:\n    return 0"


def test_a_task_folder_travels_and_hides_what_it_hides_at_home(farm, home, tmp_path):
    spec = {"read": ["lent"], "inputs": ["answers.txt", "../outside.txt"], "screen": False}
    folder = task_folder(home / "task", EVALUATOR, READER, **spec)
    (folder / "program.py").write_text((folder / "program.py").read_text().replace("value()", "value(path)"))
    (folder / "lent").mkdir()
    (folder / "lent/link.txt").symlink_to("../answers.txt")
    files = {
        "helper.py": "BONUS = 1",
        "late.py": "BONUS = 20",
        "answers.txt": "300",
        "undeclared.txt": "4000",
    }
    files |= {
        "../outside.txt": "50000",
        "lent/a.txt": "1234567",
        ".env": "A=1",
        "old.yaml": f"api_key: {KEY}",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (home / "link").symlink_to(folder)
    result = aeaccel.evaluate(home / "link", cluster=farm.address)
    assert result.scores == {"score": 54621, "lent": 7, "leaks": 0}
    assert set(result.insights["arrived"].split()) == {path.name for path in folder.iterdir()} - {
        ".env",
        "old.yaml",
        "__pycache__",
    }
    assert result.insights["here"] == str(home / "link")
    assert eventually(lambda: not list(farm.scratch.rglob("answers.txt")), 10)


def test_an_openevolve_task_travels(farm, home):
    (home / "initial_program.py").write_text("VALUE = 3\n")
    (home / "data.txt").write_text("40")
    (home / "evaluator.py").write_text(
        "import runpy\ndef evaluate(path):\n"
        "    return {'combined_score': runpy.run_path(path)['VALUE'] + int(open('data.txt').read())}\n"
    )
    loaded = aeaccel.load_task(home / "initial_program.py", home / "evaluator.py")
    assert aeaccel.evaluate(loaded, cluster=farm.address).score == 43


def test_what_a_task_concludes_comes_home_and_no_key_goes_out(farm, home, monkeypatch):
    def conclude(workbench, ending):
        (ending.folder / "deep").mkdir()
        (ending.folder / "deep/note.txt").write_text(Path("data.txt").read_text())
        (ending.folder / "link").symlink_to(data)
        return {"text": f"See {ending.folder / 'deep'}.", "settings": repr(workbench.task.settings)}

    monkeypatch.chdir(home)
    (data := home / "data.txt").write_text("found")
    models = [{"spec": "openai:name@http://127.0.0.1:9/v1", "api_key": KEY}]
    made = task(lambda c: c.call("value"), conclude=conclude, inputs=[data], settings={"models": models})
    summary = aeaccel.run(made, "run", cluster=farm.address, workers=1, max_programs=1, models=[])
    assert summary.findings == {"text": "See run/deep.", "settings": "{}"}
    assert (home / "run/deep/note.txt").read_text() == "found"
    assert (home / "run/link").readlink() == data


def test_each_worker_has_a_gpu_of_its_own(farm):
    def evaluate(candidate, case):
        inside, outside = candidate.call("value"), os.environ["CUDA_VISIBLE_DEVICES"]
        return {"score": 1, f"case {case}": f"{inside} {outside}"}

    made = task(evaluate, "import os\nreturn os.environ['CUDA_VISIBLE_DEVICES']", train=[0, 1], gpu=True)
    seen = aeaccel.evaluate(made, cluster=farm.address, workers=2).insights.values()
    assert sorted(seen) == sorted(f"{uuid} {uuid}" for uuid in farm.uuids)


def test_a_run_says_that_it_waits_for_a_gpu_and_starts_with_the_first(farm, monkeypatch, caplog):
    """If it waited for all, two runs could each hold a GPU that the other waits for."""
    monkeypatch.setattr(pool, "STRAGGLER_SECONDS", 0.1)
    made = task(lambda *_: {"score": 1, "on": os.environ["CUDA_VISIBLE_DEVICES"]}, train=[0, 1], gpu=True)
    first, second = (LOCK_FOLDER / f"aeaccel-{uuid}.lock" for uuid in farm.uuids)
    with ThreadPoolExecutor(1) as thread, first.open() as kept, second.open() as freed:
        for lock in (kept, freed):
            fcntl.flock(lock, fcntl.LOCK_EX)
        running = thread.submit(aeaccel.evaluate, made, cluster=farm.address, workers=2)
        said = eventually(lambda: "another run" in caplog.text, 10)
        freed.close()
        assert running.result(30).insights["on"] == farm.uuids[1] and said


def test_files_that_the_workers_have_stay_where_they_are_at_any_size(farm, home, tmp_path, monkeypatch):
    def where(path):
        path.write_bytes(bytes(2 << 20))
        made = task(lambda _: {"score": len(str(path))}, inputs=[path])
        return aeaccel.evaluate(made, cluster=farm.address).score

    shared = farm.scratch / "shared.bin"
    read = parcel.read
    monkeypatch.setattr(parcel, "read", lambda paths: monkeypatch.setattr(parcel, "MAX_MB", 1) or read(paths))
    assert where(shared) == len(str(shared))
    with pytest.raises(InputError, match=r"the limit is 1 MB; the largest is .*/own\.bin"):
        where(home / "own.bin")


def test_a_file_with_a_key_is_refused(farm, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (home / "data.csv").write_text("1\n" * 50_000 + KEY)
    with pytest.raises(InputError, match=r"data\.csv holds a key"):
        aeaccel.evaluate(task(inputs=[home / "data.csv"]), cluster=farm.address)


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(parcel, "MAX_FILES", 3)
    for name in "abc":
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="more than 3 files"):
        parcel.gather([tmp_path])


def test_a_worker_that_lacks_a_module_or_a_tool_is_named(farm, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "only_here", module := types.ModuleType("only_here"))
    with pytest.raises(
        InputError, match=r"worker tls://\S+ cannot take task task: No module named 'only_here'"
    ):
        aeaccel.evaluate(task(lambda _: module.answer), cluster=farm.address)
    with pytest.raises(InputError, match=r"it lacks .*/simulator"):
        aeaccel.evaluate(task(tools=[tmp_path / "simulator"]), cluster=farm.address)


def test_another_version_is_refused(farm, monkeypatch):
    monkeypatch.setattr(aeaccel, "__version__", "0.0.0")
    with pytest.raises(InputError, match=r"and this machine aeaccel 0\.0\.0 on Python 3"):
        aeaccel.evaluate(task(), cluster=farm.address)


def test_paths_into_the_installation_follow_the_workers_own(monkeypatch):
    monkeypatch.setattr(sys, "prefix", "/ours")
    sent = places.Outward([]).dumps([Path("/ours/bin/sim"), "/ours/bin:/usr/bin:/ours/x", "/oursx", "/", ":"])
    monkeypatch.setattr(sys, "prefix", "/theirs")
    assert places.loads(sent) == [
        Path("/theirs/bin/sim"),
        "/theirs/bin:/usr/bin:/theirs/x",
        "/oursx",
        "/",
        ":",
    ]


def test_any_text_comes_back_as_it_went():
    rng, outward = random.Random(0), places.Outward([Path("/a/b")])
    texts = ["".join(rng.choices(["/a/b", "/", ":", "a", "\0", '"', "\udcff"], k=4)) for _ in range(2000)]
    abroad = places.loads(outward.dumps(texts), "/root")
    assert abroad != texts
    assert places.loads(places.dumps_homeward(abroad, {"/root": ""})) == texts
