import asyncio
import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from tests.models.support import KEY, Context, ask, python
from tests.runs import eventually, is_alive

from aeaccel.errors import InputError, RunError
from aeaccel.models.ensemble import Ensemble
from aeaccel.models.settings import ModelSettings


def test_neither_the_prompt_nor_the_arguments_meet_a_shell(tmp_path):
    prompt = f"$(touch {tmp_path}/a); `touch {tmp_path}/b`"
    assert ask("command:cat", prompt).reply == "Fixed. " + prompt
    assert ask("command:echo '$HOME' ; *").reply == "$HOME ; *\n"
    assert not list(tmp_path.iterdir())


def test_a_command_need_not_read_a_long_prompt():
    assert ask("command:echo done", "x" * 1_000_000).reply == "done\n"


def test_a_missing_command_is_named_before_any_call():
    with pytest.raises(InputError, match="no-such-model is not found"):
        Ensemble(Context(models=["command:no-such-model --fast"]))


def test_a_command_that_never_works_ends_the_run_with_its_words_but_not_its_key(monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", KEY)
    with pytest.raises(RunError, match=r"exited with 1: bad key \[redacted\]"):
        ask(python("import os, sys; sys.exit('bad key ' + os.environ['VENDOR_API_KEY'])"))


def test_a_command_that_fails_once_is_run_again(tmp_path):
    exchange = ask({"spec": "command:sh -c 'mkdir once && exit 1; echo fine'", "cwd": str(tmp_path)})
    assert (exchange.reply, exchange.attempts) == ("fine\n", 2)


def test_endless_output_is_cut_off():
    assert ask("command:yes").status == "cut_off"


def test_a_background_child_neither_delays_the_reply_nor_outlives_it():
    pid = int(ask("command:sh -c 'sleep 600 & echo $!'").reply)
    assert eventually(lambda: not is_alive(pid), 30)


@pytest.mark.parametrize("ending", ["cancel", "timeout"])
def test_the_command_and_its_children_die_with_the_call(tmp_path, ending):
    spec = "command:sh -c 'sleep 600 & echo $$ $! > p; mv p pids; wait'"
    timeout = 1 if ending == "timeout" else 600
    context = Context(models=[{"spec": spec, "cwd": str(tmp_path), "timeout": timeout, "retries": 0}])

    async def main():
        call = asyncio.create_task(Ensemble(context).ask("program", "", "", random.Random(0)))
        await asyncio.to_thread(eventually, (tmp_path / "pids").exists, 30)
        if ending == "cancel":
            call.cancel()
        await call

    with pytest.raises(asyncio.CancelledError if ending == "cancel" else RunError):
        context.run(main())
    assert eventually(lambda: not any(map(is_alive, (tmp_path / "pids").read_text().split())), 30)


def test_the_command_dies_when_the_run_is_killed(tmp_path):
    model = {"spec": "command:sh -c 'echo $$ > p; mv p pid; exec sleep 600'", "cwd": str(tmp_path)}
    code = f"from tests.models.support import ask; ask({json.dumps(model)})"
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[2]) as run:
        started = eventually((tmp_path / "pid").exists, 30)
        run.kill()
    assert started
    assert eventually(lambda: not is_alive(int((tmp_path / "pid").read_text())), 30)


def test_stored_settings_find_a_relative_command_from_another_folder(tmp_path, monkeypatch):
    (tmp_path / "model.sh").write_text("#!/bin/sh\necho here")
    (tmp_path / "model.sh").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    stored = ModelSettings(spec="command:./model.sh").model_dump(mode="json")
    monkeypatch.chdir("/")
    assert ask(stored).reply == "here\n"
