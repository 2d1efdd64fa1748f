import math
import random

import pytest
from tests.rtl.designs import design

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.sums import SumReader, Word

VECTORS = 64


def random_arithmetic(rng):
    """Wires of random widths and signs, so that some wrap round and some do not."""
    ports = [f"input {rng.choice(['signed', ''])} [{rng.randrange(5)}:0] {name}" for name in "abcd"]
    names, lines = list("abcd"), []
    forms = ["{0} + {1}", "{0} - {1}", "{0} * {1}", "-{0}", "~{0}", "{0} * {k}", "({0} << 2) + {k}"]
    forms += ["a[0] ? {0} : {1}", "{{{0}, {1}}}", "{0} & {{24{{b[0]}}}}", "$signed({0}) * $signed({1})"]
    for number in range(8):
        value = rng.choice(forms).format(rng.choice(names), rng.choice(names), k=rng.randrange(-9, 20))
        lines.append(f"wire {rng.choice(['signed', ''])} [{rng.randrange(1, 20)}:0] w{number} = {value};")
        names.append(f"w{number}")
    lines.append(f"assign y = {{{', '.join(names)}}};")
    return f"module m({', '.join(ports)}, output [199:0] y); {' '.join(lines)} endmodule"


@pytest.mark.parametrize("distribute", [False, True])
def test_a_sum_has_the_value_of_its_gates(tools, distribute):
    rng = random.Random(distribute)
    for _ in range(60):
        netlist, aig = elaborate(tools, design(random_arithmetic(rng))).netlist, Aig()
        blast = Blaster(netlist, aig, lambda net, aig=aig: aig.input(), aig.input)
        inputs = blast(net for bits in netlist.inputs.values() for net in bits)
        blast(net for cell in netlist.cells for net in cell.y)
        values = aig.simulate({literal: rng.getrandbits(VECTORS) for literal in inputs}, VECTORS)
        reader = SumReader(netlist, lambda cell: True, distribute)
        for bits in netlist.wires.values():
            found = reader.read(bits)
            for vector in range(VECTORS):
                exact = sum(
                    coefficient * math.prod(value(word, blast, values, vector) for word in words)
                    for words, coefficient in found.terms.items()
                )
                assert found.low <= exact <= found.high
                assert exact % (1 << len(bits)) == value(Word(bits), blast, values, vector)


def value(word, blast, values, vector):
    return sum(w * (values[bit] >> vector & 1) for w, bit in zip(word.weights, blast(word.bits), strict=True))


@pytest.mark.parametrize(("bits", "fused"), [(16, True), (15, False)])
def test_a_product_joins_a_wider_sum_only_if_it_cannot_wrap(tools, bits, fused):
    text = f"""module m(input signed [7:0] a, b, input signed [31:0] c, output [31:0] y);
        wire signed [{bits - 1}:0] p = a * b; assign y = p + c; endmodule"""
    netlist = elaborate(tools, design(text)).netlist
    terms = SumReader(netlist, lambda cell: True).read(netlist.outputs["y"]).terms
    product = tuple(sorted(Word(netlist.inputs[name], True) for name in "ab"))
    assert (product in terms) == fused
    assert len(terms) == 2
