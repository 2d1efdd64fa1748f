import subprocess
import sys

import pytest
from tests.report.stored import completed
from tests.runs import Script, cli, cli_json, task_folder

from aeaccel import Exhibit, Lead


def test_init_run_status_show_and_eval_agree(tmp_path):
    cli("init", "mine", cwd=tmp_path)
    ran = cli_json("run", "mine", "--max-programs", 3, "--workers", 1, cwd=tmp_path)
    out = tmp_path / ran["folder"]
    assert (ran["state"], ran["evaluated"], sum(ran["outcomes"].values())) == ("completed", 3, 3)
    assert cli_json("status", ran["folder"], cwd=tmp_path) == ran
    assert cli_json("show", out)["files"] == {"program.py": (out / "best/program.py").read_text()}
    scored = cli_json("eval", tmp_path / "mine", out / "best", "--split", "test")
    assert scored["score"] == ran["best"]["test"]["score"]
    assert "best's lead on test" in cli("status", out).stdout
    assert "already holds a run" in cli("run", "tanh", "--out", out, code=2).stderr
    assert "exists already" in cli("init", "mine", cwd=tmp_path, code=2).stderr
    assert cli_json("resume", out, "--max-programs", 4, cwd="/")["evaluated"] == 4
    with (tmp_path / "mine/evaluator.py").open("a") as file:
        file.write("POINTS = 3\n")
    assert "evaluator.py changed" in cli("resume", out, code=2).stderr


def test_a_built_in_task_can_be_copied_and_edited(tmp_path):
    cli("init", tmp_path, "--from", "scheduling")
    assert cli_json("eval", tmp_path)["outcome"] == "ok"
    (tmp_path / "policy.py").write_text("# EVOLVE-BLOCK-START\nx = (\n# EVOLVE-BLOCK-END\n")
    assert cli_json("eval", tmp_path, code=1)["outcome"] == "invalid"


def test_show_prints_the_prompt_and_reply_as_text(tmp_path):
    model = Script(tmp_path, replies=["\x1b[2J[bold]no edit[/]"])
    folder = task_folder(tmp_path / "task", description="Make it big.")
    cli("run", folder, "--out", tmp_path / "run", "--max-programs", 2, *model.options)
    assert cli_json("show", tmp_path / "run", 1)["prompt"] == model.prompts[0]
    shown = cli("show", tmp_path / "run", 1).stdout
    assert "Make it big." in shown
    assert "\\x1b[2J[bold]no edit[/]" in shown
    assert "no program 7" in cli("show", tmp_path / "run", 7, code=2).stderr


def test_the_summary_gives_a_tasks_own_lead_in_place_of_the_mean(tmp_path):
    findings = Exhibit(leads={"seed": Lead.of_ratio(4.0, (2.0, 8.0), "speed")}).findings()
    completed(tmp_path, [2.0, 8.0], [1.0, 1.0], {"rival": [1.0, 7.0]}, result={"findings": findings})
    shown = cli("status", tmp_path).stdout
    assert "+300% in speed (+100 to +700)" in shown and "+1 (+1 to +1)" in shown


def test_an_evaluators_prints_stay_out_of_the_json(tmp_path):
    folder = task_folder(
        tmp_path, "print('loading')\ndef evaluate(candidate):\n    print('scoring')\n    return 2\n"
    )
    assert cli_json("eval", folder)["score"] == 2


def test_settings_layer_from_task_to_config_to_options(tmp_path):
    folder = task_folder(tmp_path / "task", max_programs=2)
    (tmp_path / "config.yaml").write_text("max_programs: 3\n")
    options = Script(tmp_path).options
    layers = [[], ["--config", tmp_path / "config.yaml"], ["--set", "max_programs=4"], ["--max-programs", 5]]
    for count in range(1, 5):
        given = [word for layer in layers[:count] for word in layer]
        assert cli_json("run", folder, *options, *given, cwd=tmp_path)["evaluated"] == count + 1


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["run", "nothing"], "no such file, folder or built-in task"),
        (["run", "tanh", "--set", "workers"], "KEY=VALUE"),
        (["run", "tanh", "--set", "worker=2"], "did you mean workers"),
        (["run", "tanh", "--workers", 0], "workers"),
        (["run", "tanh", "--model", "gpt"], "gemini:NAME"),
        (["eval", "tanh", "--split", "dev"], "no split is named"),
        (["status", "."], "not a run"),
    ],
)
def test_bad_input_exits_2_with_its_cause(tmp_path, args, cause):
    done = cli(*args, code=2, cwd=tmp_path)
    assert cause in done.stderr
    assert not done.stdout
    assert not list(tmp_path.iterdir())


def test_tasks_and_doctor_describe_this_installation():
    assert "load" in {task["name"]: task["options"] for task in cli_json("tasks")["tasks"]}["scheduling"]
    assert {check["name"]: check["ok"] for check in cli_json("doctor")["checks"]}["sandbox"]


def test_help_imports_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "aeaccel", "--help"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sched" in done.stdout
    assert not imported & {"numpy", "numba", "pydantic", "openai", "google.genai", "jax", "triton", "rich"}
