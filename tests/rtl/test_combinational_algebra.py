"""The algebraic prover alone, against every input of small circuits, and on the generator's structures."""

import itertools
import random
import time
from collections import Counter
from dataclasses import replace

import pytest
from tests.rtl.designs import design

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.proof.combinational import compare, forms, identity, vectors
from aeaccel_rtl.proof.combinational.algebra import Algebra
from aeaccel_rtl.proof.combinational.miter import build_miter
from aeaccel_rtl.rewrite import arithmetic
from aeaccel_rtl.sums import SumReader

SUMS = ["a * b + c", "c - a * b", "a * b + a * c", "a * 11 - b * c + 3", "a * a + b + c", "(a + b) * c"]
SWAPS = {"$and": "$or", "$or": "$xor", "$xor": "$or", "$not": "$pos"}


def structures(tools, ports, width, expression, rng, count):
    """A sum's word-level circuit beside each of some random gate-level ones."""
    head = f"module m({ports}, output [{width - 1}:0] y);\n"
    reference = elaborate(tools, design(f"{head}assign y = {expression};\nendmodule")).netlist
    terms = SumReader(reference, lambda _: True, True).read(reference.outputs["y"]).terms
    problem = arithmetic.Problem(terms, width, reference.inputs)
    for _ in range(count):
        genes = rng.choice(arithmetic.first(problem, rng.choice(["area", "adp"])))
        for _ in range(4):
            genes = arithmetic.mutate(problem, genes, rng)
        body = "\n".join(arithmetic.build(problem, genes, "y", "z_"))
        yield reference, elaborate(tools, design(f"{head}{body}\nendmodule")).netlist


def mutated(netlist, rng):
    cell = rng.choice([cell for cell in netlist.cells if cell.type in SWAPS])
    changed = replace(cell, type=SWAPS[cell.type])
    return replace(netlist, cells=tuple(changed if other is cell else other for other in netlist.cells))


def every_input(aig):
    count = 1 << len(aig.inputs)
    columns = (int(("1" * 2**at + "0" * 2**at) * (count >> at + 1), 2) for at in range(len(aig.inputs)))
    return aig.simulate(dict(zip(aig.inputs, columns, strict=True)), count)


def test_the_prover_agrees_with_every_input_of_small_circuits(tools, monkeypatch):
    """Its vectors are cut to a few, so that many faults get past them and meet the algebra."""
    simulate = vectors.simulate
    rng, verdicts = random.Random(0), Counter()

    def few(aig, ports):
        values = simulate(aig, ports)
        return aig.simulate({bit: values[bit] & 63 for bit in aig.inputs}, 6)

    for expression, sign in itertools.product(SUMS, ("", "signed")):
        ports = ", ".join(f"input {sign} [{rng.randint(2, 4)}:0] {name}" for name in "abc")
        for reference, right in structures(tools, ports, rng.randint(7, 12), expression, rng, 1):
            assert not Algebra(build_miter(reference, right, None)[0], time.monotonic() + 60).run().open_goals
            with monkeypatch.context() as patch:
                patch.setattr(vectors, "simulate", few)
                miters = (build_miter(reference, mutated(right, rng), None)[0] for _ in range(60))
                slipped = (miter for miter in miters if miter.first_failure(miter.values)[0] is None)
                for miter in itertools.islice(slipped, 6):
                    values = every_input(miter.aig)
                    equal = not any(values[goal] for goal in miter.goals)
                    algebra = Algebra(miter, time.monotonic() + 60)
                    proved = not algebra.run().open_goals
                    assert equal or not proved
                    refuted = any(map(miter.fails, algebra.suspects))
                    verdicts[equal, "proved" if proved else "refuted" if refuted else "open"] += 1
    assert verdicts[True, "proved"] > 10
    assert verdicts[False, "refuted"] and verdicts[False, "refuted"] + verdicts[False, "open"] > 10


def test_rewriting_gives_any_circuit_its_polynomial():
    finished = 0
    for seed in range(60):
        rng, aig = random.Random(seed), Aig()
        literals = [aig.input() for _ in range(6)]
        for _ in range(25):
            a, b, c = (rng.choice(literals) ^ rng.randint(0, 1) for _ in range(3))
            adder = [aig.xor(aig.xor(a, b), c), aig.mux(aig.xor(a, b), c, a)]
            literals += rng.choice([adder, [aig.and_(a, b)], [aig.xor(a, b)], [aig.mux(a, b, c)]])
        bits, values = literals[-5:], every_input(aig)
        form = identity._directly(identity.Gates(aig, bits), time.monotonic() + 60)
        if form is None:
            continue
        finished += 1
        assert forms.nodes_of(form) <= {bit >> 1 for bit in aig.inputs}
        for at in range(64):
            total = sum(value for key, value in form.items() if all(values[bit] >> at & 1 for bit in key))
            assert total % 32 == sum((values[bit] >> at & 1) << place for place, bit in enumerate(bits))
    assert finished > 45


@pytest.mark.parametrize(
    ("ports", "width", "expression"),
    [
        ("input signed [7:0] a, b, input signed [31:0] c", 32, "a * b + c"),
        ("input [15:0] a, b", 32, "a * b"),
        ("input signed [7:0] a, b, c, d, e, f, g, h", 18, "a * b + c * d + e * f + g * h"),
    ],
)
def test_generated_structures_are_proved_with_and_without_their_names(tools, ports, width, expression):
    for reference, candidate in structures(tools, ports, width, expression, random.Random(1), 1):
        for netlist in (candidate, replace(candidate, wires={})):
            identity._proved.clear()
            found = compare(reference, netlist, seconds=60)
            assert (found.status, found.method) == ("proved", "algebra")


@pytest.mark.parametrize(("width", "inner"), [(16, 16), (33, 17)])
def test_a_factor_that_is_taken_out_of_a_sum_is_proved(tools, width, inner):
    def structure(ports, expression, output, size):
        text = f"module m({ports}, output [{size - 1}:0] y); assign y = {expression}; endmodule"
        netlist = elaborate(tools, design(text)).netlist
        terms = SumReader(netlist, lambda _: True).read(netlist.outputs["y"]).terms
        problem = arithmetic.Problem(terms, size, netlist.inputs)
        return "\n".join(
            arithmetic.build(problem, arithmetic.first(problem, "area")[0], output, f"{output}_")
        )

    head = f"module m(input [15:0] a, b, c, output [{width - 1}:0] y); wire [{inner - 1}:0] s;\n"
    factored = structure("input [15:0] b, c", "b + c", "s", inner)
    factored += "\n" + structure(f"input [15:0] a, input [{inner - 1}:0] s", "a * s", "y", width)
    bodies = ("assign y = a * b + a * c;", factored)
    found = compare(*(elaborate(tools, design(f"{head}{b}\nendmodule")).netlist for b in bodies), seconds=60)
    assert (found.status, found.method) == ("proved", "algebra")


@pytest.mark.parametrize(("size", "width", "sign"), [*itertools.product((3, 4), (3, 7), (1, -1))])
def test_putting_a_sum_for_a_factor_keeps_the_value_even_if_it_wraps(size, width, sign):
    a, b, c, s = (2, 4, 6), (8, 10, 12), (14, 16, 18), (21, 22, 25, 26)[:size]
    own = forms.collect([((x,), k << at) for w, k in ((b, 1), (c, sign)) for at, x in enumerate(w)], size)
    form = forms.collect([((x, y), 1 << i + j) for i, x in enumerate(a) for j, y in enumerate(s)], width)
    after = forms.substituted(form, width, s, own)
    for p, q, r in itertools.product(range(8), repeat=3):
        total = (q + sign * r) % (1 << size)
        words = zip((a, b, c, s), (p, q, r, total), strict=True)
        ones = {x & ~1 for word, value in words for at, x in enumerate(word) if (value >> at ^ x) & 1}
        assert not (sum(k for key, k in after.items() if ones.issuperset(key)) - p * total) % (1 << width)
    assert width > size or forms.nodes_of(after).isdisjoint(x >> 1 for x in s)


@pytest.mark.parametrize(("fault", "equal"), [("1'b0", True), ("a == b * 24'd77 + 24'h5a5a5a", False)])
def test_a_remainder_is_the_dividend_less_a_product(tools, fault, equal):
    """A restoring divider takes b away once for each bit of its quotient, whatever decides those bits."""
    head = "module m(input [23:0] a, b, output [23:0] y);"
    bodies = ("assign y = a % b;", f"wire [23:0] q = a / b ^ ({fault}); assign y = a - q * b;")
    found = compare(
        *(elaborate(tools, design(f"{head}{b} endmodule")).netlist for b in bodies),
        seconds=60 if equal else 2,
    )
    assert (found.status == "proved") == equal
