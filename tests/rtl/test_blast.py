"""Every kind of word-level cell, against the gates that Yosys itself makes of it."""

import itertools
import random
from pathlib import Path

import pytest
from tests.rtl.designs import design

from aeaccel import CandidateError
from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.netlist import LOGIC, read_netlist
from aeaccel_rtl.yosys import run_yosys

VECTORS = 512
ONES = (1 << VECTORS) - 1
UNARY = ("$not", "$pos", "$neg", "$logic_not")
GATES = {
    "$_NOT_": lambda A: ~A,
    "$_AND_": lambda A, B: A & B,
    "$_OR_": lambda A, B: A | B,
    "$_XOR_": lambda A, B: A ^ B,
    "$_XNOR_": lambda A, B: ~(A ^ B),
    "$_MUX_": lambda A, B, S: B & S | A & ~S,
}


def shape(kind, rng):
    """Random parameters, and the widths of the ports."""
    a, b, y, s, signed = *(rng.randint(1, n) for n in (6, 5, 9, 3)), rng.randint(0, 1)
    selectors = {
        "$buf": ({}, {"A": a, "Y": a}),
        "$mux": ({}, {"A": a, "B": a, "S": 1, "Y": a}),
        "$bwmux": ({}, {"A": a, "B": a, "S": a, "Y": a}),
        "$pmux": ({"S_WIDTH": s}, {"A": a, "B": a * s, "S": s, "Y": a}),
        "$bmux": ({"S_WIDTH": s}, {"A": a << s, "S": s, "Y": a}),
        "$demux": ({"S_WIDTH": s}, {"A": a, "S": s, "Y": a << s}),
    }
    if kind in selectors:
        return {"WIDTH": a, **selectors[kind][0]}, selectors[kind][1]
    if kind in UNARY or "reduce" in kind:
        ports, signs = {"A": a, "Y": y}, {"A_SIGNED": signed}
    else:
        other = rng.randint(0, 1) if kind in ("$shift", "$shiftx", "$pow") else signed and "sh" not in kind
        ports = {"A": a, "B": b, "Y": y}
        signs = {"A_SIGNED": int(signed and kind != "$shiftx"), "B_SIGNED": int(other)}
    return signs | {f"{port}_WIDTH": width for port, width in ports.items()}, ports


def module(kind, count):
    rng, lines, numbers = random.Random(kind), ["module \\m"], itertools.count(1)
    for at in range(count):
        parameters, ports = shape(kind, rng)
        for port, width in ports.items():
            lines.append(
                f"wire width {width} {'output' if port == 'Y' else 'input'} {next(numbers)} \\{port}{at}"
            )
        lines += [f"cell {kind} \\cell{at}", *(f"parameter \\{n} {v}" for n, v in parameters.items())]
        for port, width in ports.items():
            # An operand may be extended already, which the multiplier makes use of.
            top = rng.randrange(width) if port != "Y" and rng.random() < 0.3 else width - 1
            fill = rng.choice(["1'0", f"\\{port}{at} [{top}]"]) + " "
            lines.append(f"connect \\{port} {{ {fill * (width - 1 - top)}\\{port}{at} [{top}:0] }}")
        lines.append("end")
    return "\n".join([*lines, "end", ""])


@pytest.fixture
def yosys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, *commands):
        Path("m.il").write_text(text)
        run_yosys(["read_rtlil m.il", *commands, "write_json m.json"])
        return read_netlist(Path("m.json").read_text(), "m")

    return read


def blasted(netlist, columns, x):
    aig = Aig()
    given = {net: aig.input() for bits in netlist.inputs.values() for net in bits}
    blaster = Blaster(netlist, aig, given.__getitem__, lambda: x)
    outputs = {name: blaster(bits) for name, bits in netlist.outputs.items()}
    values = aig.simulate({given[net]: column for net, column in by_net(netlist, columns).items()}, VECTORS)
    return {name: [values[bit] for bit in bits] for name, bits in outputs.items()}


def by_net(netlist, columns):
    return {net: columns[name][at] for name, bits in netlist.inputs.items() for at, net in enumerate(bits)}


def mapped(netlist, columns, x):
    values = {0: 0, 1: ONES, -1: ONES * x, **by_net(netlist, columns)}

    def value(net):
        if net not in values:
            cell = netlist.drivers[net][0]
            values[net] = GATES[cell.type](**{p: value(bits[0]) for p, bits in cell.inputs.items()}) & ONES
        return values[net]

    return {name: list(map(value, bits)) for name, bits in netlist.outputs.items()}


def random_columns(netlist):
    rng = random.Random(1)
    return {name: [rng.getrandbits(VECTORS) for _ in bits] for name, bits in netlist.inputs.items()}


@pytest.mark.parametrize("kind", sorted(LOGIC - {"$pow", "$shiftx"}))
def test_a_cell_computes_what_yosys_builds(yosys, kind):
    text = module(kind, 4 if kind.startswith(("$div", "$mod")) else 12)
    words, gates = yosys(text), yosys(text, "bmuxmap", "bwmuxmap", "techmap")
    assert {cell.type for cell in words.cells} == {kind}
    columns = random_columns(words)
    for x in (0, 1):
        assert blasted(words, columns, x) == mapped(gates, columns, x)


def test_a_part_select_is_x_just_where_it_runs_off_its_word(yosys):
    """Yosys's own gates put what they like there, so its shift that fills with zeros stands in."""
    text = module("$shiftx", 12).replace("1'0", "1'1")
    words, gates = yosys(text), yosys(text.replace("$shiftx", "$shift"), "techmap")
    columns = random_columns(words)
    full = {name: [ONES] * len(bits) if name[0] == "A" else bits for name, bits in columns.items()}
    moved, inside = mapped(gates, columns, 0), mapped(gates, full, 0)
    assert blasted(words, columns, 0) == moved
    for name, bits in blasted(words, columns, 1).items():
        assert bits == [bit | ONES & ~ok for bit, ok in zip(moved[name], inside[name], strict=True)]


def test_a_power_follows_the_standard(yosys):
    """Yosys builds no gates for one."""
    words = yosys(module("$pow", 40))
    columns = random_columns(words)
    nets, results = {0: 0, **by_net(words, columns)}, [blasted(words, columns, x) for x in (0, 1)]

    def number(bits, at, signed=False):
        value = sum((bit >> at & 1) << place for place, bit in enumerate(bits))
        return value - (signed and value >> len(bits) - 1 << len(bits))

    for cell, at, x in itertools.product(words.cells, range(64), (0, 1)):
        a, b = (number([nets[n] for n in cell.inputs[p]], at, cell.number(f"{p}_SIGNED")) for p in "AB")
        expected = a ** abs(b) if b >= 0 or abs(a) == 1 else -x * (a == 0)
        assert number(results[x][cell.name.replace("cell", "Y")], at) == expected % (1 << len(cell.y))


def test_only_a_loop_of_bits_is_refused(tools):
    def blast(carries):
        text = f"module m(input [3:0] g, p, output [3:0] c); assign c = g | p & {carries}; endmodule"
        netlist = elaborate(tools, design(text)).netlist
        return blasted(netlist, random_columns(netlist), 0)

    assert blast("{c[2:0], 1'b0}")
    with pytest.raises(CandidateError, match="loop"):
        blast("{c[2:0], c[3]}")
