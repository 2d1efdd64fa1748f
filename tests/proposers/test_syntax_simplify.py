import ast
import random

import pytest

from aeaccel.proposers.syntax.simplify import simplify


def short(text):
    return ast.unparse(simplify(ast.parse(text)))


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "n", "0", "1", "0.0", "1.0", "2.5", "(-2)", "0.1", "(x > y)"])
    a, b = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    forms = ["{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} / {1}", "-{0}", "abs({0})", "max({0}, {0})"]
    return (
        "(" + rng.choice([*forms, "min({0}, {1})", "{0} ** 2", "{0} if {1} > 0 else {0}"]).format(a, b) + ")"
    )


def test_values_are_kept_to_the_last_bit():
    rng, shortened = random.Random(0), 0
    for _ in range(3000):
        text = random_expression(rng, 5)
        names = {"x": rng.uniform(-3, 3), "y": rng.uniform(-3, 3), "n": rng.randint(-3, 3)}
        try:
            expected = eval(text, names)
        except ZeroDivisionError:
            continue
        found = eval(short(text), names)
        assert found == expected and isinstance(found, float) == isinstance(expected, float), text
        shortened += len(short(text)) < len(ast.unparse(ast.parse(text)))
    assert shortened > 1000


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a + -2.0 * b / c", "a - 2.0 * b / c"),
        ("total += -0.5 * x", "total -= 0.5 * x"),
        ("1.0 * (a / b) + 0.0", "a / b"),
        ("x * (2.0 + 0.5)", "x * 2.5"),
        ("(1 - 3) ** x", "(-2) ** x"),
        ("abs(abs(-x))", "abs(x)"),
        ("1.0 * n", "1.0 * n"),
        ("1 / 3 + 1 / 0", "1 / 3 + 1 / 0"),
        ("max(draw(), draw())", "max(draw(), draw())"),
    ],
)
def test_known_forms(before, after):
    assert short(before) == after
