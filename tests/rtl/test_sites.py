import random
from collections import defaultdict
from pathlib import Path

import pytest
from tests.rtl.designs import design

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.rewrite.find import find_sites

TEXT = Path(__file__).with_name("site_designs.sv").read_text()
VECTORS = 2048
FIRST_KIND = {
    "sum": "late_select mac dot_loop shift_add signed_rows factor constants common cells monus long_division distance ripple borrow_bits carry_select array_bits",
    "shared": "accumulate up_down add_sub pick_sum pick_product magnitude alu alu_flags alu_shifts "
    "alu_masks both_ways",
    "select": "mux4 mux_bus mux_bit mux_gates chain rotate",
    "decoder": "decode_shift decode_loop",
    "compare": "less compare compare_signed compare_bits window",
    "divide": "divide divide_signed divide_by_ten",
    "priority": "leading_zeros encoder arbiter long_chain",
    "shift": "barrel",
}


def sites_of(tools, top, text=TEXT):
    netlist = elaborate(tools, design(text, top)).netlist
    return netlist, find_sites(netlist, frozenset(netlist.drivers))


def module(patch, name):
    sides = ("input", patch.inputs), ("output", patch.outputs)
    ports = [f"{way} wire [{len(bits) - 1}:0] {port}" for way, side in sides for port, bits in side.items()]
    return "\n".join([f"module {name}({', '.join(ports)});", *patch.body, "endmodule", ""])


def stimulus(rng, netlist):
    """Dense, sparse and even vectors, and some in which all the inputs are nearly equal."""
    part = VECTORS // 4
    like = defaultdict(lambda: rng.getrandbits(part))
    place = {net: at for bits in netlist.inputs.values() for at, net in enumerate(bits)}

    def value(net):
        rare = [rng.getrandbits(part) & rng.getrandbits(part) & rng.getrandbits(part) for _ in range(4)]
        parts = (
            rng.getrandbits(part),
            rare[0],
            rare[1] ^ (1 << part) - 1,
            like[place.get(net)] ^ rare[2] & rare[3],
        )
        return sum(bits << part * at for at, bits in enumerate(parts))

    return value


def wrong_patches(tools, netlist, patches):
    """Those whose Verilog, as Yosys reads it, differs from the nets that it replaces."""
    wired, text = [], ""
    for at, patch in enumerate(patches):
        text += module(patch, f"patch{at}")
        wired.append([(f"p{at}_{n}", bits) for n, bits in (*patch.inputs.items(), *patch.outputs.items())])
    ports = [
        f"{'input' if at < len(patch.inputs) else 'output'} [{len(bits) - 1}:0] {name}"
        for patch, wires in zip(patches, wired, strict=True)
        for at, (name, bits) in enumerate(wires)
    ]
    uses = [f"patch{at} u{at}({', '.join(name for name, _ in wires)});" for at, wires in enumerate(wired)]
    built = elaborate(
        tools, design(f"module all({', '.join(ports)});\n{''.join(uses)}\nendmodule\n{text}")
    ).netlist
    aig, free, value = Aig(), {}, stimulus(random.Random(1), netlist)

    def source(net):
        free[literal := aig.input()] = value(net)
        return literal

    old, new = Blaster(netlist, aig, source, lambda: 0), Blaster(built, aig, None, None)
    for name, bits in (wire for wires in wired for wire in wires if wire[0] in built.inputs):
        new.literals.update(zip(built.inputs[name], old(bits), strict=True))
    pairs = [
        [(old(bits), new(built.outputs[n])) for n, bits in wires if n in built.outputs] for wires in wired
    ]
    values = aig.simulate(free, VECTORS)
    return [
        module(patch, "wrong")
        for patch, words in zip(patches, pairs, strict=True)
        if any(values[a] != values[b] for word in words for a, b in zip(*word, strict=True))
    ]


def some_genes(site, rng, mutants=3):
    genes = [*site.first("area")[:3], site.first("delay")[0]]
    for _ in range(mutants):
        mutant = rng.choice(genes)
        for _ in range(4):
            mutant = site.mutate(mutant, rng)
        genes.append(mutant)
    return genes


@pytest.mark.parametrize(
    ("kind", "top"), [(k, top) for k, tops in FIRST_KIND.items() for top in tops.split()]
)
def test_the_expected_site_is_first_and_every_patch_equals_its_nets(tools, kind, top):
    netlist, sites = sites_of(tools, top)
    assert sites[0].key.startswith(kind)
    rng = random.Random(top)
    patches = [site.build(genes) for site in sites[:3] for genes in some_genes(site, rng)]
    patches += [site.build(site.first("area")[0]) for site in sites[3:]]
    assert not wrong_patches(tools, netlist, patches)
