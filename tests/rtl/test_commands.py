"""`rtl equiv` and `rtl measure`, and files as users save them."""

import gzip
import json
from pathlib import Path

import pytest
from tests.runs import cli, cli_json

from aeaccel import InputError
from aeaccel_rtl.checks import equiv
from aeaccel_rtl.sources import included_files, read_design

ADD = "module m #(parameter W = 4)(input [W-1:0] a, b, output [W-1:0] y);\n  assign y = a + b;\nendmodule\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return name

    return save


def test_equiv_proves_and_exports_the_miter(write, tmp_path):
    write("a.v", ADD), write("b.v", ADD.replace("module m", "module n").replace("a + b", "a - ~b - 1"))
    found = cli_json("rtl", "equiv", "a.v", "b.v", "--top", "m", "--top-b", "n", "--out", "proof")
    assert found["status"] == "proved"
    assert any((tmp_path / name).read_bytes().startswith(b"aig ") for name in found["files"])
    assert "exists already" in cli("rtl", "equiv", "a.v", "b.v", "--out", "proof", code=2).stderr


def test_equiv_refutes_with_a_counterexample_and_a_waveform_unless_it_is_assumed_away(write, tmp_path):
    write("a.v", ADD), write("b.v", ADD.replace("a + b", "a == 9 ? 0 : a + b"))
    found = json.loads(cli("rtl", "equiv", "a.v", "b.v", "--top", "m", "--json", code=1).stdout)
    assert found["counterexample"][0]["a"] == 9
    assert any("$enddefinitions" in (tmp_path / f).read_text() for f in found["files"] if f.endswith(".vcd"))
    assert "a != 9" in cli("rtl", "equiv", "a.v", "b.v", "--assume", "a != 9").stdout
    cli("rtl", "equiv", "a.v", "b.v", "--parameter", "W=3")


def test_running_out_of_time_is_undecided(write):
    head = "module m(input [23:0] a, b, c, output [23:0] y);"
    write("a.v", f"{head} assign y = b && c ? a / b / c : a; endmodule")
    write("b.v", f"{head} assign y = b && c ? a / c / b : a; endmodule")
    assert "undecided" in cli("rtl", "equiv", "a.v", "b.v", "--max-time", "1s", code=3).stdout


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (ADD.replace("a + b;", "a + ;"), [], "b.v, line 2: expected expression"),
        (
            ADD.replace("assign y = a + b", "sg13g2_inv_1 u(.A(a), .Y(y))"),
            [],
            "unknown module 'sg13g2_inv_1'",
        ),
        (ADD, ["--top", "other"], "'other' is not a valid top-level module"),
        (ADD, ["--parameter", "WIDTH=2"], "no parameter WIDTH; it has: W"),
        (ADD, ["--define", "A=1; shell"], "write NAME=VALUE"),
        (ADD, ["--liberty", "b.v"], "Liberty"),
        (ADD, ["--recipe", "fast"], "no recipe is named"),
        (f'`include "gone.vh"\n{ADD}', [], "gone.vh"),
        (
            ADD + ADD.replace("module m", "module n"),
            [],
            "name the top module with --top; the files have: m, n",
        ),
        (ADD.replace("output", "inout"), [], "inout"),
        (ADD, ["--parameter", "W=200000"], "the limit is"),
        ("", [], "b.v: found no Verilog module"),
        ("// A remark\r" + ADD.replace("\n", "\r"), [], "bare CR"),
        (ADD.replace("a + b;", "a // less\r - b\n;"), [], "b.v, line 2: it ends in a bare CR"),
        (b"// caf\xe9\n", [], "line 1: not UTF-8"),
        (ADD.encode("utf-16-le"), [], "line 1: not UTF-8"),
    ],
)
def test_bad_input_names_its_cause(write, text, options, cause):
    assert cause in cli("rtl", "measure", write("b.v", text), *options, code=2).stderr


def test_measure_reports_the_best_recipe_and_that_the_library_is_generic(write):
    found = cli_json("rtl", "measure", write("a.v", ADD), "--objective", "area")
    assert found["generic_library"]
    assert 0 < found["area"] == min(row["area"] for row in found["recipes"])
    again = cli_json("rtl", "measure", "a.v", "--recipe", found["recipe"])
    assert [again[name] for name in ("area", "delay", "power")] == [
        found[n] for n in ("area", "delay", "power")
    ]


def test_a_project_with_includes_packages_and_odd_names_reads_like_one_file(write):
    write("my rtl/pkg.sv", "package p; localparam int W = `BITS; endpackage")
    write("shared headers/sum.svh", '`include "../op.svh"\r\n`define SUM(p, q) (p `OP q)\r\n')
    write("op.svh", "`ifdef ADDING\n`define OP +\n`else\n`define OP -\n`endif")
    top = '\ufeff// größe\r\n`include "sum.svh"\r\nmodule m(input [p::W-1:0] a, b, output [p::W-1:0] y);\r\n'
    write("my rtl/-top #1.SV", top + "assign y = `SUM(a, b);\r\nendmodule")

    def status(*defines):
        project = read_design(["my rtl/pkg.sv", "my rtl/-top #1.SV"], "m", ["shared headers"], defines)
        included = {Path("shared headers/sum.svh").absolute(), Path("op.svh").absolute()}
        assert set(included_files(project, "my rtl/pkg.sv")) == included
        return equiv(project, read_design([write("a.v", ADD)])).verdict.status

    assert status("BITS=4", "ADDING") == "proved"
    assert status("BITS=4") == "refuted"


def test_comments_and_strings_hide_neither_an_instance_nor_an_include(write):
    write("x.vh", "")
    top = (
        'module top; localparam U = "a://top", G = "rtl/*.v"; m u();\n`include "x.vh"\nendmodule /* top */\n'
    )
    found = read_design([write("a.v", top + ADD + "/* " * 100_000)])
    assert (found.top, set(found.files)) == ("top", {"a.v", "x.vh"})


def test_an_include_by_absolute_path_is_refused(write, tmp_path):
    write("a.v", f'`include "{tmp_path / write("x.vh", "")}"\n{ADD}')
    with pytest.raises(InputError, match="absolute path"):
        read_design(["a.v"])


def test_a_gzipped_source_is_named_as_the_plain_text_that_comes_back(write):
    packed = write("a.v.gz", gzip.compress(ADD.encode()))
    assert read_design([packed]) == read_design([write("a.v", ADD)])
    with pytest.raises(InputError, match="both plain and gzipped"):
        read_design([packed, "a.v"], "m")


def test_a_folder_that_yosys_own_parser_cannot_search_is_named(write):
    write("my headers/w.vh", "")
    write("a.v", '`include "w.vh"\n' + ADD.replace("a + b", "a[0] ? b : 4'bz"))
    assert "my headers: " in cli("rtl", "equiv", "a.v", "a.v", "-I", "my headers", code=2).stderr


def test_nonblocking_initial_values_are_read(write):
    text = (
        "module m(input clk, output reg [1:0] q); initial q {} 2; always @(posedge clk) q <= q + 1; endmodule"
    )
    first = read_design([write("a.v", text.format("<="))])
    assert equiv(first, read_design([write("b.v", text.format("="))])).verdict.status == "proved"
    assert equiv(first, read_design([write("c.v", text.format("= 1 +"))])).verdict.status == "refuted"


def test_a_design_of_too_many_lines_is_refused_before_elaboration_and_comments_do_not_count(write):
    assert read_design([write("a.v", ADD + "// A remark.\n" * 60_000)]).top == "m"
    with pytest.raises(InputError, match="60,003 lines of code, and the limit is 50,000"):
        read_design([write("b.v", ADD + "wire w;\n" * 60_000)])
