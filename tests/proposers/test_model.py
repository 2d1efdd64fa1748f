"""The model proposer, its meta-prompts and its grader, against a scripted server."""

import random
import subprocess
import sys
from collections import Counter

import pytest
from tests.models.server import Fail, ModelServer, Say
from tests.models.support import Context, isolated  # noqa: F401

from aeaccel.errors import InputError
from aeaccel.program.blocks import Program
from aeaccel.proposers.model import build, meta
from aeaccel.proposers.model.grader import build_grader
from aeaccel.proposers.model.prompts import failures
from aeaccel.records import Record, Sample
from aeaccel.task.evaluation import Evaluation
from aeaccel.task.model import Stage, Task

SEED = Program.parse({"p.py": "def f():\n    # EVOLVE-BLOCK-START\n    return 1\n    # EVOLVE-BLOCK-END\n"})
TASK = Task(SEED, [Stage(len)])
SOUND = Evaluation({"score": 1.0}, stages=(1.0,))
SAMPLE = Sample(Record(0, SEED, SOUND))
PATCH = "Return a larger number.\n\n<<<<<<< SEARCH\n    return 1\n=======\n    return 2\n>>>>>>> REPLACE\n"


def search(script, count, *, wins=lambda proposal: False, history=(), state=None, **prompt):
    """Propose `count` times, telling the proposer of each result as the controller does."""
    with ModelServer(script) as server:
        context = Context(TASK, state, models=[server.spec], prompt=prompt)
        context.history, context.proposals = list(history), []

        async def main():
            proposer, rng = build(context), random.Random(len(history))
            for record in history:
                proposer.observe(record)
            for _ in range(count):
                made = await proposer.propose(SAMPLE, rng)
                record = Record(
                    1, made.program, SOUND, "model", (0,), 0, made.description, made.notes, gain=wins(made)
                )
                proposer.observe(record)
                context.history.append(record)
                context.proposals.append(made)

        context.run(main())
    return context


def test_without_a_model_there_is_no_proposer_and_nothing_heavy_is_imported():
    code = """
import sys, types
from aeaccel.settings import Settings
from aeaccel.proposers.model import build
from aeaccel.proposers.model.grader import build_grader
context = types.SimpleNamespace(settings=Settings())
assert build(context) is None and build_grader(context) is None
assert not {"jinja2", "openai", "google.genai", "httpx2", "tenacity", "pypdf"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "reply",
    [
        PATCH,
        f"<think>\n{PATCH.replace('2', '3')}</think>\n{PATCH}",
        "## Idea\nReturn a larger number.\nBlock 1\n```python\nreturn 2\n```",
    ],
)
def test_a_reply_becomes_a_child_with_its_idea_and_its_exchange(reply):
    (proposal,) = search([reply], 1).proposals
    assert proposal.program.files == {"p.py": SEED.files["p.py"].replace("1", "2")}
    assert proposal.description == "Return a larger number."
    assert "return 1" in proposal.exchange.prompt


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Say(PATCH, "length"), "cut off"),
        (Say(PATCH, "safety"), "blocked (content_filter)"),
        (Say(None), "empty"),
        (Fail(400, "too long"), "failed (HTTP 400: too long)"),
        ("I would rather not.", "neither SEARCH/REPLACE edits nor fenced code"),
        (PATCH.replace("return 1", "return 9"), "is not in the program"),
    ],
)
def test_an_unusable_reply_is_a_proposal_that_names_the_cause(answer, cause):
    proposal = search([PATCH, answer], 2).proposals[1]
    assert proposal.program is None
    assert cause in proposal.description
    assert proposal.exchange.purpose == "program"


def test_a_failed_call_is_not_shown_to_the_model_as_its_own_failure():
    failed, refused = search([PATCH, Fail(400, "too long"), "No."], 3).history[1:]
    ((_, cause),) = failures(Sample(SAMPLE.parent, failures=(failed, refused)))
    assert refused.description in cause


def test_a_blocks_label_is_not_taken_for_the_idea():
    (proposal,) = search(["**Block 1** (p.py)\n```\nreturn 2\n```"], 1).proposals
    assert proposal.program
    assert "did not explain" in proposal.description


def adviser():
    """Writes `hint N` when asked for advice."""
    numbers = iter(range(1, 1000))
    return lambda prompt: f"<advice>hint {next(numbers)}.</advice>" if "<advice>" in prompt else PATCH


def test_advice_that_leads_to_gains_survives_and_is_chosen_most():
    run = search(adviser(), 300, wins=lambda made: "hint 2." in made.exchange.prompt, meta_interval=20)
    assert [exchange.purpose for exchange in run.exchanges] == ["meta"] * 14
    late = Counter("hint 2." in made.exchange.prompt for made in run.proposals[200:])
    assert late[True] > 75
    last = run.exchanges[-1].prompt
    assert last.count(": hint ") == meta.POPULATION
    assert "hint 2." in last
    assert "Return a larger number." in last


def test_a_resume_keeps_the_advice_and_does_not_pay_for_it_again():
    first = search(adviser(), 12, meta_interval=10)
    second = search(adviser(), 8, history=first.history, state=first.state, meta_interval=10)
    assert (len(first.exchanges), len(second.exchanges)) == (1, 0)
    assert any("hint 1." in made.exchange.prompt for made in second.proposals)


def test_meta_prompts_can_be_turned_off_and_a_reply_without_advice_adds_none():
    assert not search(adviser(), 60, meta_interval=0).exchanges
    run = search([PATCH], 10, meta_interval=3)
    assert len(run.exchanges) == 3
    assert not any("Advice" in made.exchange.prompt for made in run.proposals)


def grade(answer):
    with ModelServer([answer]) as server:
        context = Context(TASK, models=[server.spec], prompt={"grade": {"score": "Is it easy to read?"}})
        evaluation = context.run(build_grader(context)(SEED))
    (exchange,) = context.exchanges
    assert exchange.purpose == "grade"
    assert "Is it easy to read?" in exchange.prefix
    assert "return 1" in exchange.prompt
    return evaluation


def test_grades_are_scores_that_cannot_replace_the_evaluators():
    evaluation = grade(
        'Say {"score": 0}, no:\n```json\n{"score": 0.5, "comment": "drop {x}", "speed": 9}\n```'
    )
    assert evaluation.scores == {"graded_score": 0.5}
    assert evaluation.insights == {"grader": "drop {x}"}


@pytest.mark.parametrize(
    "answer",
    ["fine", '{"score": 7}', '{"score": NaN}', '{"score": true}', "{}", Say('{"score": 1}', "length")],
)
def test_an_unusable_grade_is_no_score(answer):
    assert grade(answer).scores == {}


def test_grading_without_a_model_is_refused():
    with pytest.raises(InputError, match="needs a model"):
        build_grader(Context(TASK, prompt={"grade": {"clear": "Is it clear?"}}))
