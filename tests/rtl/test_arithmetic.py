import json
import math
import random
import re

import pytest
from tests.rtl.designs import design

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.proof.combinational import compare
from aeaccel_rtl.rewrite.arithmetic import Problem, build, describe, first, mutate
from aeaccel_rtl.rewrite.arithmetic.booth import SELECTORS
from aeaccel_rtl.rewrite.arithmetic.cells import FULL_ADDERS
from aeaccel_rtl.rewrite.arithmetic.problem import signed_digits
from aeaccel_rtl.rewrite.arithmetic.upper import UPPER
from aeaccel_rtl.sums import Word
from aeaccel_rtl.synthesis import OBJECTIVES, Flow, Goal, read_library

VECTORS = 256


def ports_of(**widths):
    nets = iter(range(2, 10_000))
    return {name: tuple(next(nets) for _ in range(width)) for name, width in widths.items()}


def mac(left=8, right=8, width=32, signed=True):
    ports = ports_of(a=left, b=right, c=width)
    a, b, c = (Word(bits, signed) for bits in ports.values())
    return Problem({(a, b): 1, (c,): 1}, width, ports)


def random_problem(rng):
    ports = ports_of(
        **{name: rng.choice([1, 1, 2, 3, 4, 5, 7, 8, 11]) for name in "abcde"[: rng.randint(1, 5)]}
    )
    nets = [net for bits in ports.values() for net in bits]
    words = []
    for bits in ports.values():
        odd = tuple(rng.choice([net, net, net, 0, 1, rng.choice(nets)]) for net in bits)
        words.append(Word(odd if rng.random() < 0.2 else bits, rng.random() < 0.5))
    terms = {}
    for _ in range(rng.randint(1, 4)):
        factors = tuple(sorted(rng.choices(words, k=rng.choice([0, 1, 1, 1, 2, 2, 2, 3]))))
        terms[factors] = rng.choice([1, 1, 1, -1, 2, -2, rng.randint(-999, 999)])
        if rng.random() < 0.25:
            gate = Word((rng.choice(nets),))
            terms[tuple(sorted((*factors, gate)))] = terms[factors] * rng.choice([-1, -2, 1])
    return Problem(terms, rng.choice([1, 2, 5, 8, 13, 20, 32]), ports)


def random_genes(rng):
    return {
        "selector": rng.choice(["and", *SELECTORS]),
        "fold": rng.randrange(3),
        "plain_rows": rng.choice([0, 0, 1, 2]),
        "rows": {str(rng.randrange(3)): {"selector": rng.choice(SELECTORS)}},
        "swap": rng.random() < 0.5,
        "share": rng.random() < 0.5,
        "full_adder": rng.choice(FULL_ADDERS),
        "odd": rng.choice(["half_first", "half_last", "full"]),
        "pairing": rng.choice([0, 1]),
        "ripple": rng.choice([0, 0, 2, 5, 40]),
        "upper": rng.choice(UPPER),
        "upper_later": rng.randrange(2),
        "propagate": rng.choice(["xor", "or", "ling"]),
        "shared_xor": rng.random() < 0.5,
        "select": rng.choice([0, 3, 40]),
        "spans": [[rng.randrange(30), rng.randrange(20)] for _ in range(30)],
        "upper_spans": [[rng.randrange(30), rng.randrange(20)] for _ in range(30)],
    }


def module(problem, body):
    inputs = "".join(f"input wire [{len(bits) - 1}:0] {name}, " for name, bits in problem.ports.items())
    return design(
        "\n".join([f"module m({inputs}output wire [{problem.width - 1}:0] y);", *body, "endmodule"])
    )


def built(tools, problem, genes):
    return elaborate(tools, module(problem, build(problem, genes, "y", "u_")))


def check(tools, problem, genes, rng):
    """Simulates the elaborated text. Long runs of equal bits reach the far ends of carry chains."""
    netlist, aig = built(tools, problem, genes).netlist, Aig()
    inputs = {net: aig.input() for bits in netlist.inputs.values() for net in bits}
    outputs = Blaster(netlist, aig, inputs.__getitem__, pytest.fail)(netlist.outputs["y"])
    nets, columns = {0: 0, 1: (1 << VECTORS) - 1}, {}
    for name, bits in problem.ports.items():
        column = rng.getrandbits(VECTORS)
        for net, own in zip(bits, netlist.inputs[name], strict=True):
            column ^= rng.getrandbits(VECTORS) & rng.getrandbits(VECTORS) & rng.getrandbits(VECTORS)
            column ^= rng.getrandbits(VECTORS // 2)
            nets[net] = columns[inputs[own]] = column
    values = aig.simulate(columns, VECTORS)
    for at in range(VECTORS):

        def value(word, at=at):
            number = sum((nets[net] >> at & 1) << place for place, net in enumerate(word.bits))
            return number - (word.signed and (number >> len(word.bits) - 1) << len(word.bits))

        expected = sum(factor * math.prod(map(value, words)) for words, factor in problem.terms.items())
        got = sum((values[bit] >> at & 1) << place for place, bit in enumerate(outputs))
        assert got == expected % (1 << problem.width), (problem, genes)


@pytest.mark.parametrize("seed", range(6))
def test_random_structures_compute_their_sums(tools, seed):
    rng = random.Random(seed)
    for _ in range(18):
        check(tools, random_problem(rng), random_genes(rng), rng)


@pytest.mark.parametrize("upper", UPPER)
def test_accumulators_move_both_ways(tools, upper):
    rng = random.Random(upper)
    for signed in (True, True, False):
        check(tools, mac(rng.randint(3, 6), 5, 19, signed), {**random_genes(rng), "upper": upper}, rng)


@pytest.mark.parametrize("objective", ["area", "delay", "adp"])
def test_first_structures_and_their_descendants_are_proved(tools, objective):
    problem, rng = mac(), random.Random(objective)
    reference = elaborate(tools, module(problem, ["assign y = $signed(a) * $signed(b) + $signed(c);"]))
    family = first(problem, objective)[:2]
    for _ in range(12):
        family.append(mutate(problem, family[-1], rng))
    for genes in family[:2] + family[7::6]:
        assert compare(reference.netlist, built(tools, problem, genes).netlist, seconds=20).status == "proved"


def test_mutations_change_the_text_and_survive_json():
    problem, rng = mac(6, 6, 20), random.Random(0)
    genes = first(problem, "adp")[0]
    for _ in range(25):
        child = mutate(problem, genes, rng)
        assert build(problem, json.loads(json.dumps(child)), "y") == build(problem, child, "y")
        assert build(problem, child, "y") != build(problem, genes, "y")
        genes = child


def test_every_problem_has_starts_mutations_and_a_description():
    rng = random.Random(1)
    for problem in [Problem({}, 4, {}), *(random_problem(rng) for _ in range(20))]:
        genes = first(problem, rng.choice(OBJECTIVES))[0]
        assert "adder" in describe(problem, mutate(problem, genes, rng))


def test_the_text_has_no_arithmetic_dead_wire_or_foreign_name():
    rng = random.Random(2)
    for _ in range(150):
        problem = random_problem(rng)
        lines = [line for line in build(problem, random_genes(rng), "y", "u_") if not line.startswith("//")]
        assert not re.search(r"[-+*]", "".join(lines))
        for at, line in enumerate(lines):
            if declared := re.match(r"wire (?:\[.*?\] )?(\w+) = (.*)", line):
                name, value = declared.groups()
                assert name.startswith("u_")
                assert not re.search(rf"\b{name}\b", value)
                assert "addend" in name or re.search(rf"\b{name}\b", "\n".join(lines[at + 1 :])), line


def test_shift_and_add_is_recoded_like_a_product(tools):
    ports = ports_of(a=7, b=6)
    a, weights = Word(ports["a"], True), Word(ports["b"], True).weights
    terms = {(a, Word((net,))): weight for net, weight in zip(ports["b"], weights, strict=True)}
    problem = Problem(terms, 13, ports)
    genes = first(problem, "area")[0]
    assert "radix-4" in describe(problem, genes)
    check(tools, problem, genes, random.Random(0))


def test_a_carry_in_or_a_choice_of_sign_costs_no_row_of_cells(tools):
    ports = ports_of(a=16, b=16, s=1)
    a, b, s = map(Word, ports.values())
    for terms in ({(a,): 1, (b,): 1, (s,): 1}, {(a,): 1, (b,): -1}, {(a,): 1, (b,): 1, (b, s): -2}):
        problem = Problem(terms, 16, ports)
        assert "tree" not in describe(problem, {})
        check(tools, problem, {}, random.Random(0))


def test_a_shared_factor_shrinks_a_constant_multiplier(tools):
    ports = ports_of(a=12)
    problem = Problem({(Word(ports["a"]),): 0b101_00_101_000_101}, 25, ports)
    shared, plain = (
        "".join(build(problem, {"share": on, "ripple": 25}, "y")).count("= fa") for on in (True, False)
    )
    assert shared < 0.8 * plain
    check(tools, problem, {"share": True}, random.Random(0))


def test_signed_digits_are_exact_and_never_more_than_binary():
    for value in range(-300, 300):
        digits = signed_digits(value, 8)
        assert (sum(digit << place for place, digit in digits) - value) % 256 == 0
        assert len(digits) <= min((value % 256).bit_count(), 4)


def test_each_objective_has_a_first_structure_that_wins_under_it(tools):
    problem, library, figures = mac(), read_library(None), {}
    for objective in ("area", "delay", "adp"):
        flow = Flow(library, Goal(objective), Intent())
        circuit = built(tools, problem, first(problem, objective)[0])
        figures[objective] = flow.measure(tools, circuit, flow.first_recipes()[0])
    assert figures["area"].area < figures["adp"].area < figures["delay"].area
    assert figures["delay"].delay < figures["adp"].delay < figures["area"].delay
