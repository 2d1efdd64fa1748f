import ast
import math
import os
import random
from collections import Counter

import numpy as np
import pytest
from tests.proposers.support import AWKWARD, POINTS, Bench, block, climb, closeness, incorrect, load, propose
from tests.runs import records

import aeaccel
from aeaccel import InputError, Program, Stage, Task
from aeaccel.proposers.source import splice
from aeaccel.proposers.syntax import build
from aeaccel.proposers.syntax.draft import Draft
from aeaccel.proposers.syntax.line import line_search
from aeaccel.proposers.syntax.memory import Memory
from aeaccel.proposers.syntax.moves import MOVES
from aeaccel.proposers.syntax.plans import PLANS
from aeaccel.proposers.syntax.stepwise import stepwise


def draft_of(program, seed, donor=None, terms=()):
    return Draft(program, donor, terms, Memory(), random.Random(seed))


def child_by(name, draft):
    """A child of one move, whatever its score."""
    if name in MOVES:
        change = MOVES[name][0](draft)
        return change and splice(draft.program, [change.edit])
    plan = PLANS[name][0](draft)
    return plan and plan.child([draft.rng.choice([graft.origin, 0.0, 0.5, -2.0]) for graft in plan.grafts])


def values(program):
    f = load(program)
    return [f(*point) for point in POINTS]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", AWKWARD)
def test_descendants_parse_keep_the_skeleton_and_mostly_run(name):
    seed = Program.parse(AWKWARD[name])
    bench, rng, outcomes, line = Bench.of(seed), random.Random(0), Counter(), [seed]
    for step in range(300):
        parent = rng.choice(line[-8:] if step % 30 else line[:1])
        child = child_by(
            rng.choice([*MOVES, *PLANS]), draft_of(parent, step, bench.record_of(rng.choice(line)))
        )
        if child is None:
            continue
        assert child.skeleton == seed.skeleton
        assert child.files.get("c.c") == seed.files.get("c.c")
        for path, text in child.files.items():
            assert path == "c.c" or ast.parse(text)
            assert text.count("\n") * (name == "crlf") == text.count("\r\n")
        evaluation = bench.record_of(child).evaluation
        assert "NameError" not in (error := evaluation.insights.get("error", "")) and "Unbound" not in error
        outcomes[evaluation.ok] += 1
        line += [child] if evaluation.ok and child.size < seed.size + 150 else []
    assert outcomes[True] > 9 * outcomes[False] and outcomes[True] > 100


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("move", PLANS)
def test_grafts_at_their_first_weights_compute_what_the_parent_does(name, move):
    program = Program.parse(AWKWARD[name])
    for seed in range(10):
        if plan := PLANS[move][0](draft_of(program, seed)):
            assert values(plan.trial(plan.origins)) == values(program)
            weights = [random.Random(seed + at).choice([0.0, 0.3, -0.7]) for at in range(len(plan.grafts))]
            assert values(plan.child(weights)) == pytest.approx(values(plan.trial(weights)))


@pytest.mark.parametrize("move", ["add", "inlay", "swap", "hoist", "nudge", "replace", "guard"])
def test_comments_docstrings_and_untouched_lines_survive(move):
    program = Program.parse(AWKWARD["whole functions"])
    before = program.files["a.py"].splitlines()
    for seed in range(20):
        if child := child_by(move, draft_of(program, seed)):
            text = child.files["a.py"]
            assert text.count("kept:") == 4
            assert len(set(before) - set(text.splitlines())) <= (6 if move == "inlay" else 1)


def test_a_term_is_used_only_where_its_names_have_values():
    text = "def f(x, y):\n    if x > 0:\n        late = y\n    return x + y"
    terms = ["late * x", "missing", "math.cos(y)"]
    children = "".join(
        child_by("add", draft_of(block(text), n, terms=terms)).blocks[0].text for n in range(30)
    )
    assert "math.cos(y)" in children
    assert "late * x" not in children and "missing" not in children


def test_the_same_seed_gives_the_same_children():
    def children():
        bench = Bench.of(Program.parse(AWKWARD["whole functions"]))
        proposer, parent = build(bench), bench.record_of(bench.task.program)
        return [propose(proposer, parent, seed) for seed in range(15)]

    first = children()
    assert first == children()
    assert len({proposal.program.key for proposal in first if proposal and proposal.program}) > 10


def test_crossover_takes_an_inspirations_term_and_names_it_as_a_parent():
    bench = Bench.of(block("def f(x, y):\n    total = x * y\n    return total"))
    parent = bench.record_of(bench.task.program)
    lender = block("def f(x, y):\n    total = y\n    total += 0.2 * math.sin(x)\n    return total")
    donor = aeaccel.Record(7, lender, bench.record_of(lender).evaluation)
    proposals = [propose(build(Bench.of(parent.source)), parent, seed, [donor]) for seed in range(100)]
    borrowed = [p for p in proposals if p and p.notes.get("move") == "borrow"]
    assert borrowed and all(p.other_parents == (7,) for p in borrowed)
    assert all(bench.record_of(p.program).evaluation.score > -0.2 for p in borrowed)


@pytest.mark.parametrize("error", [lambda q: q, math.sqrt, lambda q: math.log(q + 1e-20)])
def test_a_law_is_recovered_from_nothing_with_one_term_to_a_line(error):
    points = [(x / 2, y / 3) for x in range(-2, 6) for y in range(-1, 7, 2)]

    def evaluate(candidate):
        f = load(candidate.program)
        return -error(sum((f(x, y) - (1.7 * x * y + 2.5 * y - 3)) ** 2 for x, y in points))

    def recovered(seed):
        bench = Bench.of(block("def f(x, y):\n    return 0.0", head=""), evaluate, size_penalty=0.01)
        best = climb(bench, build(bench), 15, seed).source
        return load(best)(10, -20) == pytest.approx(-393) and len(best.blocks[0].text.splitlines()) == 5

    assert sum(map(recovered, range(6))) >= 4


@pytest.mark.parametrize("error", [lambda q: q, math.sqrt, math.log])
def test_stepwise_regression_agrees_with_least_squares_on_the_terms_that_matter(error):
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(60, 6)) * [1, 50, 1, 0.02, 1, 1] + rng.normal(size=(60, 1)) * [
        3,
        150,
        3,
        0.06,
        3,
        3,
    ]
    target = terms @ [2.0, -0.03, 0, 70.0, 0, 0] + rng.normal(size=60) * 0.05
    least, residual, *_ = np.linalg.lstsq(terms[:, [0, 1, 3]], target)
    each = error(1.3 * residual[0]) - error(residual[0])

    def score(weights):
        return -error(float(((terms @ weights - target) ** 2).sum()))

    weights, _ = stepwise(score, lambda w: each * np.count_nonzero(w), [1.0, 0, 0.5, 0, 0, 0], [1.0] * 6)
    assert weights == pytest.approx([least[0], least[1], 0, least[2], 0, 0], rel=0.03)


def test_a_ranking_finds_the_sign_and_scale_of_an_offered_term():
    def agreement(candidate, seed):
        rng, f = random.Random(seed), load(candidate.program)
        draws = [[{"a": rng.random(), "b": rng.random() / 500} for _ in range(4)] for _ in range(25)]
        return sum(max(jobs, key=f) is max(jobs, key=lambda j: j["a"] - 900 * j["b"]) for jobs in draws) / 25

    program = block("def f(job):\n    return job['a']")
    bench = Bench.of(program, agreement, 0.001, train=range(4), terms=["job['b']"])
    assert bench.record_of(program).evaluation.score < 0.5
    assert climb(bench, build(bench), 60).evaluation.score > 0.9


def test_a_term_that_fails_does_not_spoil_the_others():
    bench = Bench.of(block("def f(x, y):\n    return x * y"), terms=["1 / (x - x)", "math.sin(x)"])
    assert climb(bench, build(bench), 40).evaluation.score > -1e-3
    tally = bench.saved["syntax"]["tally"]
    assert tally["1 / (x - x)"][0] == 0 < tally["math.sin(x)"][0]


def test_terms_that_do_not_pay_for_their_length_go():
    text = (
        "def f(x, y):\n    total = math.sin(x)\n    total += x * y\n    total += 1e-05 * y\n    return total"
    )
    bench = Bench.of(block(text), size_penalty=0.01)
    best = climb(bench, build(bench), 60)
    assert best.evaluation.score == 0 and best.source.size < bench.task.program.size - 5


def test_a_move_that_pays_is_chosen_more_often():
    def swaps(lessons):
        bench = Bench.of(Program.parse(AWKWARD["part of a list"]))
        proposer, parent = build(bench), bench.record_of(bench.task.program)
        for move in [*MOVES] * lessons:
            notes = {"move": move, "to_beat": parent.evaluation.score - (move == "swap")}
            proposer.observe(bench.record_of(parent.source, proposer="syntax", notes=notes))
        proposals = [propose(proposer, parent, seed) for seed in range(60)]
        return sum(bool(p) and p.notes.get("move") == "swap" for p in proposals)

    assert swaps(20) > 2 * swaps(0)


def test_a_term_that_is_not_python_is_refused_by_name():
    with pytest.raises(InputError, match=r"the term 'x \+' is not a Python expression"):
        build(Bench.of(block("def f(x, y):\n    return x"), terms=["x +"]))


def test_children_of_a_numba_function_compile():
    numba = pytest.importorskip("numba")
    program = block(
        "def f(x, y):\n    total = 0\n    for i in range(3):\n        total += x * i\n    return total - y"
    )
    for seed, move in enumerate(["add", "inlay", "guard", "replace", "add", "add"]):
        program = child_by(move, draft_of(program, seed)) or program
    assert numba.njit(load(program))(0.5, 1.5) == pytest.approx(load(program)(0.5, 1.5))


def sandboxed_closeness(candidate):
    return -sum((candidate.call("f", x, y) - x * y - 2 * x) ** 2 for x, y in POINTS[::2])


def test_a_sandboxed_run_improves_and_repeats(tmp_path):
    task = Task(block("def f(x, y):\n    return x + y"), [Stage(sandboxed_closeness)])
    runs = [aeaccel.run(task, tmp_path / name, workers=1, max_programs=12) for name in "ab"]
    assert runs[0].best.score > runs[0].seed.score / 10
    assert [r.program for r in records(tmp_path / "a")] == [r.program for r in records(tmp_path / "b")]


def test_terms_are_tried_within_a_limit_that_a_whole_batch_would_break():
    def limit(candidate):
        return {} if candidate.program.size <= 34 else incorrect("too long")

    bench = Bench.of(block("def f(x, y):\n    return x * y"), stages=[Stage(limit), Stage(closeness)])
    proposals = [propose(build(bench), bench.record_of(bench.task.program), seed) for seed in range(20)]
    grown = [p.program for p in proposals if p and p.program and p.notes["move"] in ("add", "regress")]
    assert len(grown) > 3 and all(program.size <= 34 for program in grown)


def dies_off_the_seed(candidate):
    if "total" in candidate.files["a.py"] or "1.5" not in candidate.files["a.py"]:
        os._exit(1)
    return 1.0


def test_a_worker_that_dies_in_an_inner_job_does_not_end_the_run(tmp_path):
    task = Task(block("def f(x):\n    return x * 1.5"), [Stage(dies_off_the_seed)])
    summary = aeaccel.run(task, tmp_path / "run", workers=1, max_programs=2)
    assert (summary.state, summary.evaluated) == ("completed", 2)


def test_a_line_search_crosses_a_noisy_plateau_to_a_gain_just_before_the_cliff():
    def found(seed):
        def score(weight):
            shape = -5.0 if weight > 2 or weight < -900 else 0.3 * (weight < -100)
            return shape + random.Random(f"{seed} {weight}").uniform(-0.02, 0.02)

        return line_search(score, lambda: 0.05, 0.0, 4.0)[0]

    assert all(-900 <= found(seed) < -100 for seed in range(20))


def test_with_no_size_penalty_a_term_must_still_earn_more_than_dust():
    def evaluate(candidate):
        return 5 + 1e-6 * math.tanh(closeness(candidate) / 10)

    bench = Bench.of(block("def f(x, y):\n    return x * y"), evaluate)
    proposals = [propose(build(bench), bench.record_of(bench.task.program), seed) for seed in range(15)]
    assert Counter(p.description for p in proposals if p and p.cost > 1).keys() == {"no term helped"}
