import json
import pickle
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest
from tests.rtl.designs import design
from tests.rtl.random_designs import random_module

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.rewrite.find import MAX_KEYS, find_sites

TEXT = Path(__file__).with_name("site_designs.sv").read_text()
VECTORS = 2048
FIRST_KIND = {
    "sum": """mac dot_loop shift_add signed_rows factor constants common late_select saturate
        monus long_division distance ripple borrow_bits carry_select array_bits""",
    "shared": """accumulate up_down add_sub pick_sum pick_product magnitude
        alu alu_flags alu_shifts alu_masks both_ways two_results""",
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
    firsts = [*site.first("area"), *site.first("delay")]
    genes = [firsts[0]]
    for _ in range(mutants):
        mutant = rng.choice(firsts)
        for _ in range(4):
            mutant = site.mutate(mutant, rng)
        genes.append(json.loads(json.dumps(mutant)))
    return genes


@pytest.mark.parametrize(
    ("kind", "top"), [(k, top) for k, tops in FIRST_KIND.items() for top in tops.split()]
)
def test_the_expected_site_is_first_and_every_patch_equals_its_nets(tools, kind, top):
    netlist, sites = sites_of(tools, top)
    assert sites[0].key.startswith(kind)
    rng = random.Random(top)
    patches = [sites[0].build(genes) for genes in some_genes(sites[0], rng)]
    patches += [site.build(some_genes(site, rng, 1)[1]) for site in sites[1:3]]
    assert not wrong_patches(tools, netlist, patches)


@pytest.mark.parametrize("seed", range(8))
def test_every_site_of_a_random_design_builds_equal_patches(tools, seed):
    netlist, sites = sites_of(tools, "mixed", random_module(seed, statements=4))
    rng = random.Random(seed)
    assert sites
    assert not wrong_patches(tools, netlist, [site.build(some_genes(site, rng, 1)[1]) for site in sites])


def test_a_case_of_constants_is_a_decoder_though_yosys_reads_it_as_a_memory(tools):
    _, (site, *_) = sites_of(tools, "decode_case")
    patch = site.build(site.first("area")[0])
    plain = elaborate(tools, design("module m(input [3:0] n, output [11:0] y); assign y = 1 << n; endmodule"))
    moved = replace(
        patch, inputs=dict.fromkeys(patch.inputs, plain.netlist.inputs["n"]), outputs=plain.netlist.outputs
    )
    assert patch.kind == "decoder"
    assert not wrong_patches(tools, plain.netlist, [moved])


def test_the_check_notices_a_wrong_patch(tools):
    netlist, (site, *_) = sites_of(tools, "compare")
    patch = site.build(site.first("area")[0])
    swapped = replace(patch, inputs=dict(zip(patch.inputs, reversed(patch.inputs.values()), strict=True)))
    assert wrong_patches(tools, netlist, [swapped])


def test_like_sites_share_a_key_and_a_body_with_the_sources_names(tools):
    _, sites = sites_of(tools, "cells")
    alike = pickle.loads(pickle.dumps([site for site in sites if site.key == sites[0].key]))
    genes = some_genes(alike[0], random.Random(0))[-1]
    patches = [site.build(genes) for site in alike]
    assert len(alike) == 3
    assert len({module(patch, "cell") for patch in patches}) == 1
    assert "total" in patches[0].inputs
    assert not alike[0].covers & alike[1].covers


@pytest.mark.parametrize("top", ["shift_add", "signed_rows", "array_bits"])
def test_rows_become_one_product_of_words(tools, top):
    _, sites = sites_of(tools, top)
    ((product,),) = sites[0].shape.terms
    assert [word.signed for word in product] == [top == "signed_rows"] * 2


def test_one_site_takes_all_the_outputs_that_share_an_operator(tools):
    for top in "alu_flags", "compare_bits", "ripple", "monus", "constants":
        netlist, sites = sites_of(tools, top)
        wanted = {net for bits in netlist.outputs.values() for net in bits if net > 1}
        driven = {net for bits in sites[0].build(sites[0].first("area")[0]).outputs.values() for net in bits}
        assert wanted <= driven if top != "monus" else set(netlist.outputs["same"]) < driven


def test_sites_drive_only_replaceable_nets(tools):
    netlist = elaborate(tools, design(TEXT, "common")).netlist
    allowed = frozenset(netlist.outputs["q"])
    sites = find_sites(netlist, allowed)
    assert sites
    for site in sites:
        assert all(allowed.issuperset(bits) for bits in site.build(site.first("area")[0]).outputs.values())


def test_a_large_design_gives_a_bounded_number_of_shapes(tools):
    _, sites = sites_of(tools, "mixed", random_module(1, statements=60))
    assert len({site.key for site in sites}) == MAX_KEYS
