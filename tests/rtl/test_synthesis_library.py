import gzip
import itertools
import math
import pickle
import random
import re

import pytest
from tests.rtl.designs import design

from aeaccel import InputError
from aeaccel_hardware import GENERIC_LIBRARY
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.synthesis import Flow, Goal, Recipe, liberty, read_library
from aeaccel_rtl.synthesis.functions import parse_function

TEXT = GENERIC_LIBRARY.read_text()
COUNTER = """module counter(input clk, input [3:0] step, output reg [5:0] total);
    always @(posedge clk) total <= total + step;
endmodule"""
ODD_CELLS = """
  type (word) { base_type : array; data_type : bit; bit_width : 2; bit_from : 1; bit_to : 0; }
  cell (RAM) { area : 100;
    bus (Q) { bus_type : word; direction : output; pin (Q[1:0]) { capacitance : 0; } } }
  cell (HALF) { area : 0.01; pin (A, B) { direction : input; capacitance : 0.001; }
    pin (S) { direction : output; function : "A^B"; } pin (C) { direction : output; function : "A B"; } }
  cell (FILL) { area : 1; pg_pin (VDD) { pg_type : primary_power; note : "}"; inner () { /* } */ } } }
}"""


def in_picoseconds_and_femtofarads(text):
    def scaled(match):
        return re.sub(r"(?<![\w.])[\d.]+(e-\d+)?", lambda number: f"{float(number[0]) * 1000:g}", match[0])

    text = re.sub(r"(values|index_\d) \([^)]*\)|(capacitance|cell_leakage_power) : [^;]*", scaled, text)
    return text.replace('"1ns"', '"1ps"').replace("(1, pf)", "(1, ff)").replace('"1nW"', '"1pW"')


def read(tmp_path, data):
    (tmp_path / "cells.lib").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_library(tmp_path / "cells.lib")


def measure(tools, library):
    flow = pickle.loads(pickle.dumps(Flow(library, Goal("adp"), Intent())))
    return flow.measure(tools, elaborate(tools, design(COUNTER)), Recipe.parse("default/ripple/area"))


@pytest.fixture(scope="module")
def clean(tools):
    return measure(tools, read_library(None))


VARIANTS = {
    "gzip": gzip.compress(TEXT.encode()),
    "crlf, bom and continuations": "\ufeff" + TEXT.replace('", "', '", \\\n"').replace("\n", "\r\n"),
    "comments": TEXT.replace(";\n", "; // a } here\n/* and { there */\n"),
    "bare cr": TEXT.replace(";\n", " // no semicolon\n").replace("\n", "\r"),
    "latin-1": TEXT.replace("aeaccel's", "\xa9").encode("latin-1"),
    "no semicolons": TEXT.replace(";\n", "\n"),
    "quoted names": re.sub(r"(cell|pin) \((\w+)\)", r'\1 ("\2")', TEXT),
    "units": in_picoseconds_and_femtofarads(TEXT),
    "odd cells": TEXT.rstrip()[:-1] + ODD_CELLS,
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_library_saved_another_way_gives_the_same_figures(tools, tmp_path, clean, name):
    library = read(tmp_path, VARIANTS[name])
    found = measure(tools, library)
    assert (found.area, found.delay, found.power) == pytest.approx((clean.area, clean.delay, clean.power))


def test_a_copy_of_the_generic_library_is_still_called_generic(tmp_path):
    assert read(tmp_path, VARIANTS["gzip"]).generic
    assert not read(tmp_path, VARIANTS["odd cells"]).generic


def test_a_cell_marked_dont_use_is_not_used(tools, tmp_path, clean):
    assert "NAND2_X1" in clean.cells
    library = read(tmp_path, TEXT.replace("cell (NAND2_X1) {", "cell (NAND2_X1) { dont_use : true;"))
    assert "NAND2_X1" not in measure(tools, library).cells


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "not a Liberty file"),
        (COUNTER, "not a Liberty file"),
        (TEXT.encode("utf-16"), "UTF-16"),
        (bytes(range(256)), "not a Liberty file"),
        (gzip.compress(TEXT.encode())[:500], "cannot read"),
        (TEXT[: TEXT.index("  cell (NOR2_X1)")], r"cells.lib:\d+: the file ends early"),
        (TEXT.replace("delay_model :", "delay_model ="), r"cells.lib:9: cannot read 'delay_model ="),
        (TEXT.replace('"1ns"', '"1 fortnight"'), "not a known unit"),
        (TEXT.replace('"A^B"', '"A^(B"'), "cell XOR2_X1: a bracket"),
        (TEXT.replace('"0.001, 0.02, 0.1"', '"0.001, 0.1"'), "cell INV_X1: a cell_rise table has 9 values"),
        (TEXT.replace('"A^B"', f'"{"(!" * 900}A"'), "cell XOR2_X1: a function is nested over"),
        (re.sub(r"area : [\d.]+", "area : nan", TEXT), "cell INV_X1: area holds a number that is not finite"),
        ("library (deep) {" + "pin (A) {" * 2000 + "}" * 2001, "nested over 32 deep"),
        ("library (open) { other () {" + "/* " * 100_000, "ends early"),
        ("library (empty) { }", "needs a buffer"),
    ],
    ids=itertools.count(),
)
def test_a_bad_library_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, data)


def test_a_library_without_areas_serves_only_objectives_that_need_none(tmp_path):
    library = read(tmp_path, re.sub(r"area : [\d.]+;", "", TEXT))
    assert Flow(library, Goal("delay"), Intent()).conditions.driver.area == 0
    with pytest.raises(InputError, match="no area, which adp needs"):
        Flow(library, Goal("adp"), Intent())


def test_a_damaged_library_is_read_or_refused_and_nothing_else(tmp_path):
    rng, words, refused = random.Random(0), re.findall(r"[\w.]+|\s+|.", TEXT), 0
    for _ in range(100):
        damaged, at = words[:], rng.randrange(len(words))
        damaged[at] = rng.choice(["", "nan", "{", "}", '"', "/*", rng.choice(words), words[at] * 300])
        try:
            assert all(map(math.isfinite, read(tmp_path, "".join(damaged)).areas.values()))
        except InputError:
            refused += 1
    assert 10 < refused < 90


def test_a_missing_or_huge_library_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="No such file"):
        read_library(tmp_path / "absent.lib")
    monkeypatch.setattr(liberty, "MAX_MEGABYTES", 1)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read(tmp_path, gzip.compress(b" " * (2 << 20)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A B + C'", lambda a, b, c: (a and b) or not c),
        ("A * B ^ C", lambda a, b, c: a and (b != c)),
        ("!(A | B)(C)", lambda a, b, c: not (a or b) and c),
        ("(A+B)' !C", lambda a, b, c: not (a or b or c)),
    ],
)
def test_functions_follow_libertys_spelling_and_precedence(text, expected):
    function = parse_function(text).compiled()
    for bits in itertools.product((0, 1), repeat=3):
        assert function(bits, range(3)) & 1 == expected(*bits)
