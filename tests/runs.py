"""Small tasks, a scripted model and the real command, for tests of whole runs."""

import json
import shlex
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import yaml

from aeaccel import Program, Stage, Task
from aeaccel.store.store import Store

COMMAND = [sys.executable, "-m", "aeaccel"]
EVALUATOR = "def evaluate(candidate):\n    return candidate.call('value')\n"


def source(body="return 1"):
    return f"# EVOLVE-BLOCK-START\ndef value():\n{textwrap.indent(body, '    ')}\n# EVOLVE-BLOCK-END\n"


def program(body="return 1"):
    return Program.parse({"program.py": source(body)})


def rewrite(body):
    return f"```python\ndef value():\n{textwrap.indent(body, '    ')}\n```"


def value(candidate, *case):
    return candidate.call("value")


def task(evaluate=value, body="return 1", **fields):
    return Task(program(body), fields.pop("stages", None) or [Stage(evaluate)], **fields)


def task_folder(folder, evaluator=EVALUATOR, body="return 1", **spec):
    folder.mkdir(exist_ok=True)
    (folder / "program.py").write_text(source(body))
    (folder / "evaluator.py").write_text(textwrap.dedent(evaluator))
    (folder / "task.yaml").write_text(yaml.safe_dump(spec))
    return folder


class Script:
    """Each of `bodies` becomes a rewrite of `value`. After them, call n returns n + 2."""

    def __init__(self, tmp_path, *bodies, replies=()):
        self.folder = tmp_path / "model"
        self.folder.mkdir(parents=True)
        (self.folder / "replies.json").write_text(json.dumps([*map(rewrite, bodies), *replies]))
        words = [sys.executable, "-S", str(Path(__file__).with_name("scripted_model.py")), str(self.folder)]
        self.spec = "command:" + shlex.join(words)
        self.settings = {
            "models": [self.spec],
            "proposers": ["model"],
            "workers": 1,
            "prompt.meta_interval": 0,
        }
        self.options = ["--model", self.spec, "--proposers", "model", "--set", "prompt.meta_interval=0"]

    @property
    def prompts(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]


def cli(*args, code=0, **options):
    done = subprocess.run([*COMMAND, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stderr
    return done


def cli_json(*args, **options):
    return json.loads(cli(*args, "--json", **options).stdout)


def records(folder):
    with Store.open(folder) as store:
        return sorted(store.finished(), key=lambda record: record.id)


def outcomes(folder):
    return [record.evaluation.outcome.value for record in records(folder)]


def eventually(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return found


def wait_for(condition):
    assert eventually(condition, 60), "gave up waiting"


def descendants(pid):
    found = []
    with suppress(FileNotFoundError, ProcessLookupError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                found += [int(child), *descendants(child)]
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
