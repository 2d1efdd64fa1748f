import json
import textwrap

import pytest
import yaml
from tests.runs import Script, cli, cli_json, outcomes, records, source

import aeaccel
from aeaccel import InputError

COUNTING = """
    def evaluate():
        steps = globals().get("PARENT_OUTPUT", []) + [value()]
        return {"scores_to_maximize": {"steps": len(steps), "total": sum(steps)}, "output_artifacts": steps}
"""


def write(root, evaluate=COUNTING, name="config.yaml", program="initial_program.py", **config):
    """As in DeepMind's repository, the program's path starts from `src`, where runs are launched."""
    folder = root / "maths/toy"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "initial_program.py").write_text(source() + textwrap.dedent(evaluate))
    spec = {
        "program_path": f"../maths/toy/{program}",
        "problem_description": "Make the total {large}.",
        "main_metric_name": "total",
    }
    budget = {"num_llm_calls": 1, "num_coroutines": 1}
    modules = {"database": "GreedyDatabase", "llm": "GenAILLMClient", "evaluator": "DockerEvaluator"}
    values = {"name": "toy", "problem_spec": spec, "budget": budget, "modules": modules} | config
    (folder / name).write_text("\ufeff" + yaml.safe_dump(values), newline="\r\n")
    return folder


def test_each_child_goes_on_from_its_parents_output_across_a_resume(tmp_path):
    folder, model = write(tmp_path), Script(tmp_path, "return 10", "return 100")
    done = cli("run", "config.yaml", *model.options, "--out", tmp_path / "run", cwd=folder)
    assert done.stderr.count("can still influence its own score") == 1
    assert len(model.prompts) == 1
    assert "Make the total {large}." in model.prompts[0]
    summary = cli_json("resume", tmp_path / "run", "--max-programs", 3)
    assert summary["best"]["scores"] == {"steps": 3, "total": 111}
    assert aeaccel.artifacts(tmp_path / "run", 2) == {"output_artifacts": [1, 10, 100]}
    assert cli_json("eval", folder, tmp_path / "run/best")["score"] == 100


def test_the_output_arrives_as_json_gives_it_and_integer_keys_still_answer(tmp_path):
    evaluate = """
        import numpy as np

        def evaluate():
            output = {7: [(1, 2)], "big": 3**200, "array": np.eye(2), "scalar": np.int32(4), "x": 0.1 + 0.2}
            if PARENT_OUTPUT is not None:
                output = [repr(PARENT_OUTPUT), PARENT_OUTPUT.get(7), PARENT_OUTPUT[7], 7 in PARENT_OUTPUT]
            return {"scores_to_maximize": {"total": np.float32(value())}, "output_artifacts": output}
    """
    aeaccel.run(write(tmp_path, evaluate), tmp_path / "run", **Script(tmp_path).settings)
    sent = {7: [(1, 2)], "big": 3**200, "array": [[1.0, 0.0], [0.0, 1.0]], "scalar": 4, "x": 0.1 + 0.2}
    seen = aeaccel.artifacts(tmp_path / "run", 1)["output_artifacts"]
    assert seen == [repr(json.loads(json.dumps(sent))), [[1, 2]], [[1, 2]], True]


def test_scores_that_stand_for_failure_are_failures_and_do_not_end_the_run(tmp_path):
    folder = write(tmp_path, "def evaluate():\n    return value()\n")
    seed = folder / "initial_program.py"
    seed.write_text(seed.read_text().replace("return 1", "return {'scores_to_maximize': {'total': -2e12}}"))
    totals = ["float('nan')", "float('inf')", "None", "-10**12", "10**400", "'3'", "-1, 'other': -1e12"]
    results = [f"{{'scores_to_maximize': {{'total': {total}}}}}" for total in totals]
    results += ["{'scores_to_maximize': {'other': 5}}", "{'total': 5}", "{'scores_to_maximize': {1}}"]
    model = Script(tmp_path, *(f"return {result}" for result in results))
    summary = aeaccel.run(folder, tmp_path / "run", max_programs=11, **model.settings)
    assert outcomes(summary.folder) == ["ok", *["incorrect"] * 6, "ok", "incorrect", "crashed", "crashed"]
    assert summary.best.scores == {"total": -1}
    assert records(summary.folder)[8].evaluation.cause == "it reported no total, only: other"


def test_the_program_runs_as_a_script_in_the_sandbox(tmp_path):
    evaluate = f"""
        def evaluate():
            assert __name__ == "__main__" and json.loads("1")
            return {{"scores_to_maximize": {{"total": len(open("{tmp_path}/private").read())}}}}
    """
    (tmp_path / "private").write_text("abc")
    assert "PermissionError" in aeaccel.evaluate(write(tmp_path, evaluate)).cause


@pytest.mark.parametrize("name", ["", "config.yaml", "initial_program.py"])
def test_the_folder_the_config_and_the_program_are_one_task_that_names_no_model(tmp_path, name):
    folder = write(tmp_path, memory_mb=512)
    (tmp_path / "ours.yaml").write_text("seed: 4")
    expected = {"timeout": 2000, "model_share": 1, "max_programs": 2, "workers": 1, "strategy": "greedy"}
    for config, more in ((None, {}), (tmp_path / "ours.yaml", {"seed": 4})):
        task = aeaccel.load_task(folder / name, config=config)
        for loaded in (task, aeaccel.load_task(**task.origin)):
            assert (loaded.name, loaded.metric, loaded.resumes) == ("toy", "total", True)
            assert loaded.settings == expected | {"memory_mb": 512} | more


def test_blank_sections_and_modules_with_settings_are_no_fault(tmp_path):
    task = aeaccel.load_task(write(tmp_path, budget=None, modules={"database": {"islands": 5}, "llm": None}))
    assert task.settings == {"timeout": 2000, "model_share": 1}


def test_a_program_alone_is_ranked_by_its_first_score(tmp_path):
    (write(tmp_path) / "config.yaml").unlink()
    task = aeaccel.load_task(tmp_path / "maths/toy/initial_program.py")
    summary = aeaccel.run(task, tmp_path / "run", max_programs=2, **Script(tmp_path, "return 10").settings)
    assert aeaccel.resume(summary.folder).best.scores == {"score": 2, "steps": 2, "total": 11}


def test_two_configs_are_named_and_either_can_be_chosen(tmp_path):
    write(tmp_path, name="config_a.yaml")
    folder = write(tmp_path, name="config_b.YML", budget={"num_llm_calls": 9})
    for path in (folder, folder / "initial_program.py"):
        with pytest.raises(InputError, match=r"config_a\.yaml, .*config_b\.YML"):
            aeaccel.load_task(path)
        assert aeaccel.load_task(path, config=folder / "config_b.YML").settings["max_programs"] == 10


def test_a_program_is_found_after_a_move_and_a_wrong_name_is_reported(tmp_path, caplog):
    folder = write(tmp_path).rename(tmp_path / "moved")
    assert list(aeaccel.load_task(folder).program.files) == ["initial_program.py"]
    assert "does not exist" not in caplog.text
    folder = write(tmp_path, program="gone.py")
    assert list(aeaccel.load_task(folder).program.files) == ["initial_program.py"]
    assert "gone.py does not exist, so the program is initial_program.py" in caplog.text
    (folder / "initial_program.py").unlink()
    with pytest.raises(InputError, match=r"gone\.py is not found"):
        aeaccel.load_task(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"budget": {"num_llm_calls": "many"}}, r"config.yaml, line 2: budget.num_llm_calls"),
        ({"problem_spec": {"program_path": "initial_program.py"}}, "main_metric_name: Field required"),
        ({"timeout": "soon"}, r"line \d+: timeout"),
        ({"evaluate": "def score(): ..."}, r"needs a function evaluate\(\)"),
        ({"evaluate": "def evaluate(:"}, r"initial_program.py, line 5"),
    ],
)
def test_a_fault_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        aeaccel.load_task(write(tmp_path, **changes))
