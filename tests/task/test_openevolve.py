import textwrap

import pytest
import yaml
from tests.runs import Script, cli, cli_json, outcomes, records

import aeaccel
from aeaccel.settings import Settings

PRELUDE = """\
import importlib.util
from openevolve.evaluation_result import EvaluationResult

def answer(path):
    spec = importlib.util.spec_from_file_location("program", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.value()
"""


def write(folder, evaluator, config=None):
    folder.mkdir(exist_ok=True)
    (folder / "initial_program.py").write_text("def value():\n    return 1\n")
    (folder / "evaluator.py").write_text(PRELUDE + textwrap.dedent(evaluator))
    (folder / "config.yaml").write_text(yaml.safe_dump(config or {}))
    return aeaccel.load_task(folder / "initial_program.py", folder / "evaluator.py", folder / "config.yaml")


def test_the_command_runs_a_task_unchanged_from_its_own_folder(tmp_path):
    evaluator = """
        from pathlib import Path
        import helper, initial_program

        def evaluate(path, scale):
            here = int(open("data.txt").read()) + int((Path(__file__).parent / "data.txt").read_text())
            open("scratch.txt", "w").close()
            score = scale * answer(path) + here + helper.BONUS + initial_program.value()
            return EvaluationResult({"combined_score": score, "fine": True}, {"log": b"all well"})
    """
    folder, model = tmp_path / "task", Script(tmp_path)
    write(
        folder,
        evaluator,
        {"max_iterations": 2, "log_level": "INFO", "evaluator": {"evaluator_args": {"scale": 1000}}},
    )
    (folder / "data.txt").write_text("50")
    (folder / "helper.py").write_text("BONUS = 10")
    command = ["initial_program.py", "--evaluator", "evaluator.py", "--config", "config.yaml", *model.options]
    done = cli("run", *command, "--out", "out", cwd=folder)
    assert done.stderr.count("can still influence its own score") == 1
    assert "no effect here: log_level" in done.stderr
    assert "all well" in model.prompts[0]
    summary = cli_json("resume", folder / "out", "--max-programs", 4)
    assert (summary["seed"]["score"], summary["best"]["score"]) == (1111, 4111)
    assert not (folder / "scratch.txt").exists()


CASCADE = """
    def evaluate(path): return {"combined_score": 7}
    def evaluate_stage1(path): return {"a": 0.6, "feature": 100}
    def evaluate_stage2(path): return {"b": 1.0}
    def evaluate_stage3(path): return {"a": 2.0, "c": 3.0}
"""


@pytest.mark.parametrize(
    ("evaluator", "stages"),
    [
        ({}, (0.6, 0.8, 2.0)),
        ({"cascade_thresholds": [0.5, 0.9]}, (0.6, 0.8)),
        ({"cascade_thresholds": [0.7]}, (0.6,)),
        ({"cascade_thresholds": [0.1]}, (0.6, 0.8)),
        ({"cascade_evaluation": False}, (7,)),
    ],
)
def test_the_cascade_gates_and_averages_by_openevolves_rules(tmp_path, evaluator, stages):
    task = write(tmp_path, CASCADE, {"evaluator": evaluator, "database": {"feature_dimensions": ["feature"]}})
    assert aeaccel.evaluate(task).stages == pytest.approx(stages)


def test_the_mean_leaves_out_nan_and_a_merge_drops_the_error(tmp_path):
    evaluator = """
        def evaluate_stage1(path): return {"a": 1.0, "error": 0.5, "undefined": float("nan")}
        def evaluate_stage2(path): return {"b": 3.0}
    """
    blank = {"evaluator": {"cascade_thresholds": None}}
    assert aeaccel.evaluate(write(tmp_path, evaluator, blank)).stages == (0.75, 2.0)


def test_a_failure_scored_as_zero_does_not_beat_a_negative_score_and_nothing_carries_over(tmp_path):
    evaluator = """
        import math

        def evaluate(path):
            try:
                value = answer(path)
                return {"combined_score": -math.fabs(value)}
            except Exception as error:
                return {"combined_score": 0.0, "error": str(error)}
    """
    folder = tmp_path / "task"
    task = write(folder, evaluator, {"llm": {"api_key": "dummy-0123456789"}})
    (folder / ".env").write_text("KEY=1")
    reads = [
        f"return len(open('{folder}/{name}', 'rb').read())" for name in ("config.yaml", ".env", "out/run.db")
    ]
    model = Script(tmp_path, *reads, "import math\nmath.fabs = lambda x: 5\nreturn 2", "return 3")
    summary = aeaccel.run(task, folder / "out", max_programs=6, **model.settings)
    assert outcomes(summary.folder) == ["ok", "incorrect", "incorrect", "incorrect", "ok", "ok"]
    assert [record.evaluation.score for record in records(summary.folder)[-2:]] == [-5, -3]
    assert summary.best.id == 0


def test_the_config_becomes_our_settings(tmp_path):
    llm = {
        "api_base": "http://127.0.0.1:1/v1",
        "api_key": "${MY_KEY}",
        "temperature": 0.3,
        "primary_model": "a",
    }
    llm |= {"secondary_model": "b", "secondary_model_weight": 0.5, "max_tokens": 99}
    config = {"llm": llm, "random_seed": 3, "diff_based_evolution": False, "max_tokens": 1000}
    config |= {
        "database": {"num_islands": 2, "migration_interval": 10},
        "prompt": {"system_message": "Be brief."},
    }
    settings = Settings.model_validate(write(tmp_path, CASCADE, config).settings)
    assert [
        (m.spec, m.weight, m.temperature, m.max_output_tokens, m.api_key_env) for m in settings.models
    ] == [
        ("openai:a@http://127.0.0.1:1/v1", 1, 0.3, 99, "MY_KEY"),
        ("openai:b@http://127.0.0.1:1/v1", 0.5, 0.3, 99, "MY_KEY"),
    ]
    assert (settings.seed, settings.max_tokens, settings.population.migration_interval) == (3, 1000, 20)
    assert (settings.prompt.edits, settings.prompt.system) == ("rewrite", "Be brief.")


def test_another_providers_models_are_never_sent_to_openai(tmp_path, caplog):
    task = write(tmp_path, CASCADE, {"llm": {"provider": "claude_code", "models": [{"name": "sonnet"}]}})
    assert "models" not in task.settings
    assert "their provider is claude_code" in caplog.text


@pytest.mark.parametrize("score", ["None", "-1e12"])
def test_a_combined_score_that_stands_for_failure_is_one(tmp_path, score):
    task = write(tmp_path, f"def evaluate(path): return {{'combined_score': {score}, 'seconds': 3}}")
    assert aeaccel.evaluate(task).outcome == "incorrect"
