import errno
import json
import os
import random
import resource
import signal
import subprocess
import time

import pytest
from tests.runs import (
    COMMAND,
    Script,
    cli,
    cli_json,
    descendants,
    is_alive,
    records,
    source,
    task,
    task_folder,
    wait_for,
)

import aeaccel
from aeaccel.api import run_folder
from aeaccel.store.store import Store

LOGGING = """
    from pathlib import Path

    def evaluate(candidate):
        answer = candidate.call("value")
        with Path(__file__).with_name("scored").open("a") as file:
            file.write(f"{answer}\\n")
        return answer
"""


def evaluated(folder):
    try:
        return aeaccel.status(folder).evaluated
    except aeaccel.InputError:
        return 0


def start(*args):
    return subprocess.Popen(
        [*COMMAND, *map(str, args)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def test_kill_9_at_random_moments_loses_nothing_finished(tmp_path):
    folder, out, model, rng = (
        task_folder(tmp_path / "task", LOGGING),
        tmp_path / "run",
        Script(tmp_path),
        random.Random(0),
    )
    command = ["run", folder, "--out", out, "--workers", 2, "--set", "concurrency=2", *model.options]
    kept, kills = [], 6
    for _ in range(kills):
        with start(*command, "--max-programs", 100_000) as process:
            wait_for(lambda: evaluated(out) > len(kept))  # noqa: B023
            time.sleep(rng.random() * 0.2)
            seen, family = records(out), descendants(process.pid)
            process.kill()
        wait_for(lambda: not any(map(is_alive, family)))  # noqa: B023
        kept = records(out)
        assert all(record in kept for record in seen)
        assert aeaccel.status(out).state == "interrupted"
        command = ["resume", out]
    total = len(kept) + 20
    summary = cli_json("resume", out, "--max-programs", total)
    assert (summary["state"], summary["evaluated"], summary["outcomes"]["ok"]) == ("completed", total, total)
    assert [record.id for record in records(out)] == list(range(total))
    assert summary["replies"] == {"complete": total - 1}
    # Only work in flight, two of each kind at a kill, may have been done twice.
    assert len((folder / "scored").read_text().split()) <= total + 2 * kills
    assert len(model.prompts) <= total - 1 + 2 * kills


def test_a_reply_that_awaits_evaluation_is_not_paid_for_again(tmp_path):
    model, out = Script(tmp_path, "import time\ntime.sleep(2)\nreturn 9"), tmp_path / "run"
    with start(
        "run", task_folder(tmp_path / "task"), "--out", out, "--max-programs", 2, *model.options
    ) as process:
        wait_for(lambda: evaluated(out) and aeaccel.status(out).queued)
        process.kill()
    assert cli_json("resume", out)["best"]["score"] == 9
    assert len(model.prompts) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_run_with_busy_workers_stops_and_leaves_no_process(tmp_path, number):
    model, out = Script(tmp_path, "while True: pass", "while 1: pass"), tmp_path / "run"
    options = ["--out", out, "--timeout", "1h", "--workers", 2, "--max-programs", 3, *model.options]
    with start("run", task_folder(tmp_path / "task"), *options) as process:
        wait_for(lambda: evaluated(out) and aeaccel.status(out).queued == 2)
        assert "another process" in cli("resume", out, code=2).stderr
        with pytest.raises(aeaccel.InputError, match="another process"):
            aeaccel.run(tmp_path / "task", out)
        assert "unfinished" in aeaccel.write_report(out).read_text()
        assert aeaccel.status(out).state == "running"
        family = descendants(process.pid)
        assert len(family) >= 6
        process.send_signal(number)
        message = process.communicate(timeout=30)[1]
    wait_for(lambda: not any(map(is_alive, family)))
    if number != signal.SIGKILL:
        assert (process.returncode, f"aeaccel resume {out}" in message) == (130, True)
        assert (out / "best/program.py").exists()
    assert cli_json("resume", out, "--timeout", "0.5s")["outcomes"]["timed_out"] == 2


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, resource.RLIM_INFINITY))

    def no_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))

    out, options = tmp_path / "run", Script(tmp_path).options
    done = cli("run", task_folder(tmp_path / "task"), "--out", out, *options, code=1, preexec_fn=small_disk)
    assert "run.db" in done.stderr
    assert "Traceback" not in done.stderr
    kept = records(out)
    assert kept
    assert cli_json("resume", out, "--max-programs", 30)["evaluated"] == 30
    assert all(record in records(out) for record in kept)
    files = {name: (out / name).read_bytes() for name in ("run.db", "best/program.py", "report.html")}
    assert "disk may be full" in cli("resume", out, "--max-programs", 40, code=1, preexec_fn=no_disk).stderr
    assert all((out / name).read_bytes() == data for name, data in files.items())


def test_a_run_is_not_complete_until_best_holds_its_winner(tmp_path, monkeypatch):
    """Program 1 leads on train, but the seed wins on validation, and the disk fills just then."""
    write, out = aeaccel.Program.write, tmp_path / "run"

    def fill_the_disk(program, folder):
        write(program, folder)
        if program == made.program and evaluated(out) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    made = task(lambda candidate, sign: sign * candidate.call("value"), train=[1], validation=[-1])
    with monkeypatch.context() as patch:
        patch.setattr(aeaccel.Program, "write", fill_the_disk)
        with pytest.raises(aeaccel.RunError, match="No space left"):
            aeaccel.run(made, out, max_programs=2, **Script(tmp_path, "return 9").settings)
    assert aeaccel.status(out).state == "failed"
    assert (out / "best/program.py").read_text() == source("return 9") and not list(out.glob(".*"))
    assert aeaccel.resume(out, made).best.id == 0
    assert (out / "best/program.py").read_text() == source()


def test_runs_that_start_in_the_same_second_get_folders_of_their_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time, "strftime", lambda *_: "now")
    with run_folder(None, "a") as first, run_folder(None, "a") as second:
        assert (first.name, second.name) == ("a-now", "a-now-2")
    assert not list(tmp_path.iterdir())


def test_a_model_that_cannot_answer_fails_the_run(tmp_path):
    out = tmp_path / "run"
    spec = json.dumps([{"spec": "command:false", "retries": 0}])
    cli(
        "run",
        task_folder(tmp_path / "task"),
        "--out",
        out,
        "--set",
        f"models={spec}",
        "--proposers",
        "model",
        code=1,
    )
    with Store.open(out) as store:
        assert store.fact("state") == "failed"
    assert os.listdir(out / "best") == ["program.py"]  # noqa: PTH208
