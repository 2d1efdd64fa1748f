import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.runs import program

from aeaccel import Evaluation, Outcome, Record
from aeaccel.population.front import Front
from aeaccel.population.population import Population
from aeaccel.settings import Settings, merge

SHORT = program()


def record(id, score, parent=0, island=0, source=SHORT, scores=None, depth=1, **more):
    evaluation = Evaluation({"score": score, **(scores or {})}, stages=(score,) * depth, **more)
    return Record(id, source, evaluation, "model", (parent,) if id else (), island)


def population(*members, **values):
    made = Population(Settings.model_validate(merge(values)))
    for member in members:
        made.add(member)
    return made


def parents(made, count=1000, repair=False):
    rng = random.Random(0)
    return Counter(made.sample(rng, repair=repair).parent.id for _ in range(count))


def test_children_spread_over_all_islands():
    made, rng, homes = population(record(0, 0)), random.Random(0), Counter()
    for id in range(1, 600):
        sample = made.sample(rng, repair=False)
        homes[sample.island] += 1
        made.add(record(id, rng.random(), sample.parent.id, sample.island))
    assert len(homes) == 4
    assert min(homes.values()) > 60


@pytest.mark.parametrize(("interval", "holders"), [(1000, 1), (5, 3)])
def test_a_program_reaches_other_islands_only_by_migration(interval, holders):
    members = [record(0, 0), record(1, 9), *(record(id, -1, island=id % 3) for id in range(2, 12))]
    made = population(*members, population={"islands": 3, "migration_interval": interval})
    assert sum(any(r.id == 1 for r in cells.values()) for cells in made.strategy.cells) == holders


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("bins", [3, 8])
def test_features_of_any_scale_fill_the_grid_despite_an_outlier(scale, bins):
    rng = random.Random(0)
    members = [
        record(id, rng.random(), features={"f": scale * rng.random() if id else 1e30}) for id in range(300)
    ]
    made = population(*members, population={"islands": 1, "bins": bins})
    assert len(made.strategy.cells[0]) == bins


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(0, 5)), min_size=1, max_size=60))
def test_a_cell_owner_gives_way_only_to_a_better_program(points):
    made = population(population={"islands": 1, "features": ["f"]})
    for id, (score, feature) in enumerate(points):
        before = list(made.strategy.cells[0].values()) if id else []
        made.add(record(id, score, features={"f": feature}))
        cells, grid = made.strategy.cells[0], made.strategy._grid
        assert all(cells[grid.cell(owner)].evaluation.score >= owner.evaluation.score for owner in before)
    assert made.best.evaluation.score == max(score for score, _ in points)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=40))
def test_the_front_is_exactly_the_undominated_points(points):
    front = Front(lambda r: r.rank(0))
    for id, (a, b) in enumerate(points):
        front.add(record(id, a, scores={"b": b}))
    undominated = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points)}
    assert sorted(tuple(r.evaluation.scores.values()) for r in front.members) == sorted(undominated)
    assert front.by_metric["b"].evaluation.scores["b"] == max(b for _, b in points)


@pytest.mark.parametrize("more", [{"scores": {"other": 9}}, {"cases": (9, -9)}])
def test_pareto_sampling_breeds_from_specialists(more):
    members = [record(0, 5, scores={"other": 0}, cases=(5, 5)), record(1, 0, **more)]
    assert parents(population(*members, population={"pareto": 0}))[1] == 0
    assert parents(population(*members, population={"pareto": 1}))[1] > 300


def test_exploration_and_fertility_shift_the_choice_of_parent():
    members = [record(id, id, features={"f": id}) for id in range(8)]
    base = {"islands": 1, "pareto": 0, "exploration": 0}
    usual = parents(population(*members, population=base))[7]
    tired = population(
        *members, *(record(id, -9, 7, features={"f": 0}) for id in range(8, 108)), population=base
    )
    assert parents(tired)[7] < usual - 100
    assert parents(population(*members, population=base | {"exploration": 1}))[7] < usual - 300


@pytest.mark.parametrize("count", [0, 1, 3])
def test_inspirations_are_distinct_from_the_parent(count):
    made = population(
        *(record(id, id, features={"f": id}) for id in range(16)),
        population={"islands": 1, "inspirations": count},
    )
    for seed in range(30):
        sample = made.sample(random.Random(seed), repair=False)
        assert len({r.id for r in (sample.parent, *sample.inspirations)}) == count + 1


@pytest.mark.parametrize(("strategy", "parent"), [("greedy", 1), ("best_of_n", 0)])
def test_simple_strategies_have_one_parent(strategy, parent):
    made = population(record(0, 0), record(1, 5), record(2, 3), strategy=strategy)
    assert (set(parents(made)), made.best.id) == ({parent}, 1)


@pytest.mark.parametrize("strategy", ["islands", "greedy", "best_of_n"])
def test_failed_and_half_scored_programs_neither_win_nor_breed(strategy):
    failed = record(1, 99, outcome=Outcome.CRASHED)
    made = population(record(0, -5, depth=2), failed, record(2, 99, depth=1), strategy=strategy)
    assert (set(parents(made, repair=True)), made.best.id) == ({0}, 0)


def test_only_a_model_is_asked_to_repair_a_partly_correct_program():
    made = population(record(0, 0), record(1, 9, outcome=Outcome.INCORRECT, passed=0.9))
    assert parents(made)[1] == 0
    assert parents(made, repair=True)[1] == 1
    assert made.best.id == 0


def test_the_size_penalty_prefers_a_shorter_program():
    members = record(0, 1), record(1, 1.1, source=program("return 1 + 2 + 3"))
    assert (population(*members).best.id, population(*members, size_penalty=0.1).best.id) == (1, 0)


def climb(seed, **values):
    """A trap: the score falls at each step away from x = 0, until the peak at x = 5."""
    made, rng = population(record(0, 0, features={"x": 0}), **values), random.Random(seed)
    for id in range(1, 800):
        sample = made.sample(rng, repair=False)
        x = min(5, abs(sample.parent.evaluation.features["x"] + rng.choice([-1, 1])))
        made.add(record(id, 10 if x == 5 else -x, sample.parent.id, sample.island, features={"x": x}))
    return made.best.evaluation.score == 10


def test_cells_carry_the_search_across_a_valley_that_stops_the_other_strategies():
    wide = {"bins": 64, "islands": 1, "exploration": 0.5}
    assert sum(climb(seed, population=wide) for seed in range(8)) >= 6
    for ablation in [{"population": wide | {"bins": 1}}, {"strategy": "greedy"}, {"strategy": "best_of_n"}]:
        assert not any(climb(seed, **ablation) for seed in range(3))


def two_hills(seed, islands):
    """A first step picks a hill for good. The low hill pays at once; the high one pays later."""
    values = {"islands": islands, "bins": 1, "pareto": 0, "migration_interval": 500}
    made, rng = population(record(0, 0, features={"slope": 0}), population=values), random.Random(seed)
    for id in range(1, 200):
        sample = made.sample(rng, repair=False)
        slope = sample.parent.evaluation.features["slope"] or rng.choice([1, 2])
        score = 5 if slope == 1 else sample.parent.evaluation.score + 1
        made.add(record(id, score, sample.parent.id, sample.island, features={"slope": slope}))
    return made.best.evaluation.score > 5


def test_islands_keep_a_slow_starter_alive():
    assert sum(two_hills(seed, 6) for seed in range(20)) >= sum(two_hills(seed, 1) for seed in range(20)) + 5
