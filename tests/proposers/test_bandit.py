from collections import Counter

import pytest

from aeaccel import Evaluation, Record
from aeaccel.proposers.bandit import Bandit


def spend(bandit, costs, winners=(), rounds=3000):
    spent = Counter()
    for id in range(rounds):
        name = bandit.choose()
        bandit.settle(name, costs[name], fruitful=True)
        bandit.reward(Record(id, None, Evaluation(), name, advance=float(name in winners)))
        spent[name] += costs[name]
    return {name: cost / spent.total() for name, cost in spent.items()}


def test_arms_that_gain_nothing_get_equal_cost_not_equal_turns():
    assert spend(Bandit("ab", 0.7), {"a": 1, "b": 30})["b"] == pytest.approx(0.5, abs=0.1)


def test_the_budget_follows_the_gains_and_can_move_back():
    bandit, costs = Bandit("ab", 0.7), {"a": 1, "b": 1}
    assert 0.75 < spend(bandit, costs, "a", 500)["a"] < 0.95
    assert spend(bandit, costs, "b")["b"] > 0.7


@pytest.mark.parametrize("share", [0.3, 0.7, 1])
def test_a_model_keeps_its_share_even_when_others_gain(share):
    assert share <= spend(Bandit(["a", "model"], share), {"a": 5, "model": 1}, "a")["model"] < share + 0.15


def test_it_gives_up_once_no_arm_makes_anything_new():
    bandit = Bandit("ab", 0.7)
    for _ in range(1000):
        bandit.settle(bandit.choose(), 1, fruitful=False)
    assert bandit.choose() is None
