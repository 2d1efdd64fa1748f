from pathlib import Path

import pytest
from tests.rtl.designs import design
from tests.rtl.patching import Case

from aeaccel import CandidateError, InputError
from aeaccel_rtl.design import Design
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.simulation import Cosimulation

START, END = "// EVOLVE-BLOCK-START", "// EVOLVE-BLOCK-END"
SCALED = """module scaled(a, b, y, z);
  parameter W = 3;
  localparam H = 2 * W;
  input [W-1:0] a, b;
  output [H-1:0] y;
  output z;
  wire [H-1:0] p = a * b;
  not (inverse, a[0]);
  assign y = p + 1;
  assign z = inverse;  // The sign.
endmodule
module taken; endmodule
"""


def style(tools, name):
    path = Path(__file__).with_name("styles") / name
    return Case(tools, design(path.read_text(), path.stem, name))


@pytest.fixture(scope="module")
def scaled(tools):
    return Case(tools, design(SCALED))


@pytest.mark.parametrize(
    ("name", "same", "others"),
    [
        ("accumulator.v", {"W": "3"}, [{"W": "2"}, {"W": "4'd3"}, {"W": "32'd3"}, {"MODE": '"max"'}]),
        ("old_ports.v", {}, [{"W": "4"}]),
        ("typed.sv", {"GAIN": "1.5"}, [{"GAIN": "2.5"}, {"NAME": '"c"'}, {"STEPS": "'{1,3}"}]),
    ],
)
def test_other_parameters_get_the_original(tools, name, same, others):
    wrong = (case := style(tools, name)).ship(case.patches(wrong=True))
    assert case.verdict(wrong, parameters=same) == "refuted"
    assert [case.verdict(wrong, parameters=values) for values in others] == ["proved"] * len(others)


def test_another_type_gets_the_original(tools):
    text = """module m #(parameter type T = logic [3:0]) (input T a, output logic [7:0] y);
  assign y = a * a;
endmodule
module plain(input [3:0] a, output [7:0] y); m #(logic [3:0]) u(a, y); endmodule
module negative(input [3:0] a, output [7:0] y); m #(logic signed [3:0]) u(a, y); endmodule"""
    wrong = (case := Case(tools, design(text))).ship(case.patches(wrong=True))
    assert [case.verdict(wrong, top=top) for top in ("plain", "negative")] == ["refuted", "proved"]


def test_other_macros_get_the_original(tools):
    wrong = (case := style(tools, "macros.v")).ship(case.patches(wrong=True))
    assert case.verdict(wrong, defines={"WIDTH": "3", "OP": "+", "OTHER": "1"}) == "refuted"
    for defines in ({"WIDTH": "2"}, {"OP": "-"}, {"SQUARE": "1"}, {"ASYNC": "1"}):
        assert case.verdict(wrong, defines=defines) == "proved"


@pytest.mark.parametrize("sources", [("top.v", "sub.v"), ("sub.v", "top.v")])
def test_macros_of_submodules_and_includes_are_guarded(tools, sources):
    files = {
        "top.v": """module top(input [3:0] a, output [3:0] y, z);
`include "body.vh"
`define HALF 2
  sub u(a ^ mask, y);
  assign z = a >> `HALF;
`undef HALF
endmodule""",
        "body.vh": "`ifndef BODY_VH\n`define BODY_VH\nwire [3:0] mask = 4'd9;\n`endif\n",
        "sub.v": "`ifndef K\n`define K 3\n`endif\n"
        "module sub(input [3:0] a, output [3:0] y); assign y = a * `K; endmodule",
    }
    wrong = (case := Case(tools, Design(files, sources, "top"))).ship(case.patches(wrong=True))
    assert "BODY_VH" not in case.layout.guard
    assert {path for path in files if wrong.files[path] != files[path]} == {"top.v"}
    assert [case.verdict(wrong), case.verdict(wrong, defines={"K": "5"})] == ["refuted", "proved"]


def test_a_macro_behind_an_include_guard_is_guarded(tools):
    text = """`ifndef SETTINGS
`define SETTINGS
`define K 3
`endif
`ifdef WIDE
module m(input [7:0] a, output [7:0] y);
`else
module m(input [3:0] a, output [3:0] y);
`endif
  assign y = a * `K;
endmodule"""
    wrong = (case := Case(tools, design(text))).ship(case.patches(wrong=True))
    choices = [{}, {"SETTINGS": "1", "K": "5"}, {"WIDE": "1"}]
    assert [case.verdict(wrong, defines=defines) for defines in choices] == ["refuted", "proved", "proved"]


def test_a_macro_that_no_guard_could_see_is_refused(tools):
    text = """`ifndef K
`define K 3
`endif
module sub(input [3:0] a, output [3:0] y); assign y = a * `K; endmodule
`undef K
module top(input [3:0] a, output [3:0] y); sub u(a, y); endmodule"""
    with pytest.raises(InputError, match="macro K can be set from outside"):
        Case(tools, design(text, "top"))


def test_an_unchanged_program_ships_the_user_s_files(tools):
    case = style(tools, "plain.v")
    assert case.layout.ship(tools, case.layout.program) == case.design == case.ship([])
    assert case.layout.guard == ""


def test_line_ends_are_kept_and_our_markers_go(tools):
    case = Case(tools, design(SCALED.replace("\n", "\r\n")))
    text = (shipped := case.ship(case.patches())).files["design.sv"]
    assert text.count("\n") == text.count("\r\n")
    assert case.layout.guard in text
    assert "EVOLVE" not in text
    assert case.verdict(shipped) == "proved"


def test_only_what_a_model_changed_is_guarded(scaled):
    shipped = scaled.edit(("p + 1", "-(~p)"), ("The sign", "A new comment"))
    outside, inside = shipped.files["design.sv"].split("generate if")
    assert "wire [H-1:0] p = a * b;" in outside
    assert "assign z = inverse;  // The sign." in outside
    assert inside.count("assign") == 2
    assert scaled.verdict(shipped) == "proved"


@pytest.mark.parametrize(
    "change",
    [
        ("wire [H-1:0] p = a * b;", "wire [1:0] p = a * b;"),
        ("not (inverse, a[0]);", "buf (inverse, a[0]);"),
        ("not (inverse, a[0]);", "wire inverse = a[1];"),
        ("assign y = p + 1;", "generate if (W) begin : evolved\nassign y = p;\nend endgenerate"),
    ],
)
def test_a_model_s_wrong_edit_reaches_only_the_proved_values(scaled, change):
    shipped = scaled.edit(change)
    assert [scaled.verdict(shipped), scaled.verdict(shipped, parameters={"W": "2"})] == ["refuted", "proved"]


def test_yosys_s_own_parser_takes_a_moved_gate_with_an_implicit_net(scaled):
    shipped = scaled.edit(("not (inverse, a[0]);", "nand (inverse, a[0], a[0]);"))
    for parameters in ({}, {"W": "2"}):
        assert scaled.verdict(shipped, classic=True, parameters=parameters) == "proved"


def test_a_new_name_that_hides_a_package_s_moves_its_readers(tools):
    text = """package k; localparam [3:0] MASK = 3; endpackage
module m import k::*; #(parameter int N = 1) (input [3:0] a, output [3:0] y);
  assign y = a & MASK;
endmodule"""
    case = Case(tools, design(text))
    shipped = case.edit(("  assign y", "  wire [3:0] MASK = 1;\n  assign y"))
    assert [case.verdict(shipped), case.verdict(shipped, parameters={"N": "2"})] == ["refuted", "proved"]


@pytest.mark.parametrize(
    ("change", "helpers", "cause"),
    [
        (("p + 1;", "p + ;"), "", r"design.sv, line 10: expected expression"),
        (("W = 3", "W = 4"), "", r"line 3: the declarations of ports and parameters may not change"),
        (("H = 2 * W", "H = 6"), "", r"declares a port or a parameter"),
        (("  assign z", "endmodule\nmodule rest;\n  assign z"), "", r"line 11: a block may not close module"),
        (("  assign z", "`define W 4\n  assign z"), "", r"sets a macro"),
        (("// The sign.", "/* The sign."), "*/ endmodule", r"a block may not close|a comment runs past"),
        (("p + 1", "p"), "module taken; endmodule", r"line 15: module taken exists already"),
        (("p + 1", "p"), "localparam X = 1;", r"only whole modules"),
        (("p + 1", "p"), "`define W 4", r"no directive"),
    ],
)
def test_a_faulty_program_is_rejected_with_its_cause(scaled, change, helpers, cause):
    with pytest.raises(CandidateError, match=cause):
        scaled.edit(change, helpers=helpers)


def test_the_user_s_markers_are_the_blocks_and_stay(tools):
    text = f"""module m #(parameter W = 3) (input [W-1:0] a, b, output [W-1:0] y, z);
  reg [W-1:0] p;
  {START}
  always @* p = a * b;
  {END}
  assign y = p;
  assign z = a * a;
endmodule
"""
    case = Case(tools, design(text))
    assert [block.text for block in case.layout.program.blocks] == ["  always @* p = a * b;\n", ""]
    assert len(case.patches()) == 1
    shipped = case.ship(case.patches())
    before, inside, after = shipped.files["design.sv"].replace(END, START).split(START)
    assert before == text.partition(START)[0]
    assert after.startswith(text.partition(END)[2])
    assert "u_mul" in inside
    assert case.verdict(shipped) == "proved"


def test_markers_round_the_whole_module_free_its_body(tools):
    case = Case(tools, design(f"{START}\n{SCALED}{END}\n"))
    assert case.ship(case.patches()).files["design.sv"].count("EVOLVE-BLOCK") == 2


def test_markers_in_another_module_name_the_top_to_use(tools):
    text = SCALED.replace("module taken;", f"module taken;\n{START}\nwire w;\n{END}\n")
    with pytest.raises(InputError, match=r"design.sv, line 13: .* Run with --top taken"):
        Case(tools, design(text))


def test_an_overridden_parameter_is_what_the_guard_tests(tools):
    case = Case(tools, design(SCALED, parameters={"W": "2"}))
    wrong = case.ship(case.patches(wrong=True))
    assert [case.verdict(wrong), case.verdict(wrong, parameters={})] == ["refuted", "proved"]


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
def test_simulators_take_the_evolved_branch(request, simulators, simulator_tools, simulator):
    request.getfixturevalue(simulator)
    text = """module m #(parameter W = 3, parameter H = 2 * W + 1) (input [W-1:0] a, output [H-1:0] y);
`ifndef SYNTHESIS
  wire watched = |a;
`endif
  assign y = a * a;
endmodule"""
    case = Case(simulator_tools, design(text))
    cosimulation = Cosimulation(simulators, case.circuit, Intent(), "")
    cosimulation.check(simulator_tools, case.ship(case.patches()), simulator)
    with pytest.raises(CandidateError, match="on the source"):
        cosimulation.check(simulator_tools, case.ship(case.patches(wrong=True)), simulator)
