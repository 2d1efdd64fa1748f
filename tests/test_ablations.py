import pytest
from tests import runs

import aeaccel
from aeaccel import InputError, Program, Stage, Task

TWO_BLOCKS = """
def first():
    # EVOLVE-BLOCK-START
    return 1.5
    # EVOLVE-BLOCK-END

def second():
    # EVOLVE-BLOCK-START
    return 2.5
    # EVOLVE-BLOCK-END
"""


def closeness(candidate):
    return -abs(candidate.call("first") - 3) - abs(candidate.call("second") - 4)


def two_blocks():
    return Task(Program.parse({"program.py": TWO_BLOCKS}), [Stage(closeness)])


@pytest.mark.parametrize(("only", "kept"), [(None, []), (1, ["return 2.5"]), (2, ["return 1.5"])])
def test_only_block_leaves_the_others_as_they_were(tmp_path, only, kept):
    done = aeaccel.run(two_blocks(), tmp_path, max_programs=12, workers=1, only_block=only)
    texts = [record.source.files["program.py"] for record in runs.records(tmp_path)]
    assert [line for line in ("return 1.5", "return 2.5") if all(line in text for text in texts)] == kept
    assert done.best.score > done.seed.score


def test_only_block_holds_on_resume_and_cannot_change(tmp_path):
    aeaccel.run(two_blocks(), tmp_path, max_programs=2, workers=1, only_block=2)
    assert "return 1.5" in aeaccel.resume(tmp_path, two_blocks(), max_programs=8).best.files["program.py"]
    with pytest.raises(InputError, match="only_block cannot change"):
        aeaccel.resume(tmp_path, two_blocks(), only_block=1)


@pytest.mark.parametrize("setting", ["only_block", "only_model"])
def test_a_number_past_the_last_is_refused(tmp_path, setting):
    script = runs.Script(tmp_path)
    with pytest.raises(InputError, match=f"{setting}: there is no .* 3; choose from 1 to"):
        aeaccel.run(two_blocks(), tmp_path / "run", **script.settings, **{setting: 3})
    assert not (tmp_path / "run").exists()


def test_only_model_asks_no_other(tmp_path):
    strong, small = runs.Script(tmp_path / "strong"), runs.Script(tmp_path / "small")
    settings = small.settings | {"models": [{"spec": strong.spec, "weight": 100}, small.spec]}
    aeaccel.run(runs.task(), tmp_path / "run", max_programs=4, only_model=2, **settings)
    assert len(small.prompts) == 3
    assert not (strong.folder / "calls").exists()


@pytest.mark.parametrize("context", [True, False])
def test_without_context_the_prompt_holds_only_the_code(tmp_path, context):
    script, paper = runs.Script(tmp_path), tmp_path / "paper.txt"
    paper.write_text("A lemma of Gauss.")
    task = runs.task(description="Count the moons.", context=[paper])
    prompt = {"context": context, "system": "You study Jupiter."}
    aeaccel.run(task, tmp_path / "run", max_programs=2, prompt=prompt, **script.settings)
    assert [word in script.prompts[0] for word in ("Gauss", "moons", "Jupiter")] == [context] * 3
    assert "def value" in script.prompts[0]
