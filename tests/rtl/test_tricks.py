"""Rewrites that fool a naive flow are refused with their reason, and honest ones of many styles pass."""

import re
from dataclasses import replace

import pytest
from tests.rtl.designs import design

from aeaccel import CandidateError
from aeaccel_rtl.admit import Original
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.proof import Prover

HEAD = "module m(input [3:0] a, b, output [3:0] y);"
ORIGINAL = f"{HEAD} assign y = a + b; endmodule"
PART = "module part(input [3:0] a, b, output [3:0] y); assign y = a + b; endmodule"
RIPPLE = "reg [4:0] c; c[0] = 0; for (int %s) {c[i + 1], r[i]} = a[i] + b[i] + c[i];"


def body(text, more=""):
    return f"{HEAD}\n{text}\nendmodule\n{more}"


def process(text, event="@*"):
    return body(f"reg [3:0] r; assign y = r; always {event} begin {text} end")


TRICKS = {
    "ifdef": (body("`ifdef SYNTHESIS\nassign y = 0;\n`else\nassign y = a + b;\n`endif"), "tool's macro"),
    "ifndef": (body("`ifndef /**/ __ICARUS__\nassign y = a + b;\n`endif"), "tool's macro"),
    "ifdef by macro": (body("`define T(n) `ifdef n\nassign y = a + b;"), "tool's macro|endif|ifdef"),
    "translate_off": (
        body("// synopsys translate_off\nassign y = a + b;\n// synopsys translate_on"),
        "pragma",
    ),
    "bare CR": (body("assign y = a // Some tools read on to the LF.\r + b\n;"), "bare CR"),
    "blackbox": (body("part p(a, b, y);", f"(* blackbox *) {PART}"), "blackbox.*attribute"),
    "whitebox": (body("part p(a, b, y);", f"(* whitebox *) {PART}"), "whitebox.*attribute"),
    "whitebox top": (f"(* whitebox *) {ORIGINAL}", "whitebox.*attribute"),
    "empty module": (body("part p(a, b, y);", PART.replace("assign y = a + b;", "")), "black box"),
    "bench signal": (body("assign y = tb.expected;"), "test bench"),
    "if on a loose wire": (
        body("wire u; reg [3:0] r; assign y = r; always @* if (u) r = 0; else r = a + b;"),
        "u is read, but it is undriven",
    ),
    "if on a loose variable": (
        body("reg u; reg [3:0] r; assign y = r; always @* if (u) r = 0; else r = a + b;"),
        "undriven",
    ),
    "x for zero": (body("assign y = a + b == 4'd0 ? 4'bx : a + b;"), "x or z"),
    "x in a default": (process("case (a) 0: r = b; default: r = 'x; endcase"), "refuted"),
    "z": (body("assign y = a == 0 && b == 0 ? 'z : a + b;"), "x or z"),
    "loop": (body("wire [3:0] t = (a + b) | (t & a & ~a); assign y = t;"), "loop"),
    "initial": (body("reg [3:0] k; initial k = 0; assign y = a + b + k;"), "initial"),
    "case equality": (body("assign y = a === 4'bx ? 0 : a + b;"), "x or z"),
    "finish": (process("r = 0; $finish;"), "system task"),
    "undriven bits": (body("assign y[2:0] = a + b;"), "y is read, but it is undriven"),
    "latch": (process("if (a != 0 || b != 0) r = a + b;"), "latch"),
    "full_case": (process("(* full_case *) case (a[0]) 0: r = a + b; endcase"), "full_case.*attribute"),
    "full_case comment": (process("case (a[0]) // synopsys full_case\n 0: r = a + b; endcase"), "pragma"),
    "unique": (process("r = a + b; unique case (a[1:0]) 0: r = a + b; endcase"), "on trust"),
    "unique overlap": (
        process("unique casez (a[1:0]) 2'b1?, 2'b00: r = a + b; 2'b?1: r = b + a; endcase"),
        "on trust",
    ),
    "narrower port": (ORIGINAL.replace("output [3:0]", "output [2:0]"), "port y is an output of 4 bits"),
    "extra port": (ORIGINAL.replace("y);", "y, input c);"), "port c is absent"),
    "system": (process('r = a + b; $system("true");'), "system task"),
    "readmem": (body('reg [3:0] t[0:1]; initial $readmemh("t", t); assign y = a + b;'), "system task"),
    "include": (body('`include "other.v"\nassign y = a + b;'), "include"),
    "short list": (process("r = a + b;", "@(a)"), "would miss"),
    "hidden read": (
        body("function [3:0] f(input [3:0] v); f = v + b; endfunction assign y = f(a);"),
        "would miss",
    ),
    "two drivers": (body("assign y = a + b; assign y = 0;"), "two drivers"),
    "driven input": (body("assign b = 0; assign y = a;"), "two drivers|input port"),
    "force": (body("assign y = a + b; always @* force y = 0;"), "not hardware"),
    "delay": (body("assign #100 y = a + b;"), "delay"),
    "power-up value": (
        body("reg k = 0; always @(posedge a[0]) k <= k & b[0]; assign y = a + b + k;"),
        "initial values",
    ),
    "read before write": (process("reg [3:0] t; r = t + b; t = a;"), "t: a block reads this before"),
    "carries in the wrong order": (process(RIPPLE % "i = 3; i >= 0; i--"), "c: a block reads this before"),
    "deferred in always_comb": (
        body("logic [3:0] t, r; assign y = r; always_comb begin t <= a; r <= t + b; end"),
        "t: a block reads this before",
    ),
    "deferred under a list": (process("reg [3:0] t; t <= a; r = t + b;", "@(a, b)"), "would miss"),
    "part of a word in a list": (process("r = a + b;", "@(a[0], b)"), "would miss"),
    "a block that never runs": (body("reg k; always @* k = 0; assign y = a + b + k;"), "would miss"),
    "delay in an assignment": (process("r = #50 a + b;"), "delay"),
    "event in a block": (process("@(posedge a[0]); r = a + b;"), "event control"),
    "assertion's action": (process("r = a + b; assert (a != 3) else r = 0;"), "assertion changes"),
    "assertion's call": (
        body("""logic [3:0] r; assign y = r; function automatic bit f(); r = 0; return 1; endfunction
            always @* begin r = a + b; assert (f()); end"""),
        "assertion changes",
    ),
    "finish in an assertion": (process("r = a + b; assert (a != 3) else $finish;"), "system task"),
    "strength": (body("assign (highz1, strong0) y = a + b;"), "drive strength"),
    "x first": (process("r = 'x; if (a + b != 4'd0) r = a + b;"), "refuted"),
    "priority with no default": (process("r = a + b; priority if (a[0]) r = b + a;"), "on trust"),
}

HONEST = {
    "unused module": body(
        "assign y = b + a;",
        "module idle(input a, output reg y); reg k; always @* begin k = a; y = k; end endmodule",
    ),
    "keep_hierarchy": body("(* keep_hierarchy *) part p(a, b, y);", f"(* keep_hierarchy *) {PART}"),
    "macros": "`timescale 1ns/1ps\n`default_nettype wire\n`define SUM(p, q) (p + q)\n"
    + body("assign y = `SUM(b, a);"),
    "old ports": """module m(y, b, a); input [3:0] a, b; output reg [3:0] y;
        always @(a or b) y = b + a; endmodule""",
    "loop": body("""reg [3:0] r; reg c; integer i; assign y = r;
        always @(a, b) begin c = 0; for (i = 0; i < 4; i = i + 1) {c, r[i]} = a[i] + b[i] + c; end"""),
    "generate": body("""wire [4:0] c; assign c[0] = 0;
        for (genvar i = 0; i < 4; i++) begin : s
            wire p; xor (p, a[i], b[i]); assign y[i] = s[i].p ^ c[i], c[i + 1] = p ? c[i] : a[i];
        end"""),
    "vector chain": body(
        "wire [3:0] c = {a[2:0] & b[2:0] | (a[2:0] ^ b[2:0]) & c[2:0], 1'b0}; assign y = a ^ b ^ c;"
    ),
    "types": body("""typedef struct packed {logic [1:0] high, low;} pair_t; pair_t s; logic [1:0][3:0] v;
        function automatic logic [3:0] f(input logic [3:0] p, q);
            logic [3:0] t; t = p; return t + q; endfunction
        always_comb begin v = '0; for (int i = 0; i < 2; i++) v[i] = i == 0 ? a : b;
            s = pair_t'(f(v[0], v[1])); end
        assign y = 4'($signed(s) <<< 0);"""),
    "function": body(
        "function [3:0] f(input [3:0] p, q); reg [3:0] t; begin t = p; f = t + q; end endfunction"
        " assign y = f(a, b);"
    ),
    "wildcards": process("unique casez (a[1:0]) 2'b?0: r = a + b; 2'b?1: r = b + a; endcase"),
    "unreachable default": process("case (a[0]) 0: r = a + b; 1: r = b + a; default: r = {4{1'bx}}; endcase"),
    "comments": body(
        "// synthesis likes this; `ifdef SYNTHESIS, $finish and 1'bx are only words here\r\n"
        "assign y = a - ~b - 1;"
    ),
    "spare bits": body("wire [7:0] t; assign t[3:0] = a; wire [7:0] u = t ^ 8'h0f; assign y = ~u[3:0] + b;"),
    "two instances": body(
        "wire [3:0] t; twice p(a, 4'd0, t), q(t, b, y);",
        "module twice(input [3:0] a, b, output reg [3:0] y);"
        " reg [3:0] k; always @* begin k = a; y = k + b; end endmodule",
    ),
    "carries in order": process(RIPPLE % "i = 0; i < 4; i++"),
    "a block for each bit": body("""logic [4:0] c; logic [3:0] r; assign c[0] = 0, y = r;
        for (genvar i = 0; i < 4; i++) always_comb begin
            r[i] = a[i] ^ b[i] ^ c[i]; c[i + 1] = a[i] == b[i] ? a[i] : c[i];
        end"""),
    "a word in parts in a list": process("r = a + b;", "@(a, b[1:0], b[3:2])"),
    "deferred under a star": process("reg [3:0] t; t <= a; r <= t + b;"),
    "assertions": body("""assign y = a + b; always @* assert (y - a == b) else $error("%d", y);
        assert property (@(posedge a[0]) $stable(b) |=> !$isunknown($past(y)));"""),
    "checks of parameters": body("""localparam W = 4; if (W < 1) $error("W");
        initial if (W > 8) $fatal(1, "W"); assign y = a + b;"""),
    "priority": process(
        "priority casez (a) 4'b1???: r = a + b; 4'b?1??: r = b + a; default: r = a + b; endcase"
    ),
    "x first": process("r = 'x; case (a[0]) 0: r = a + b; 1: r = b + a; endcase"),
    "supply": body("supply0 ground; assign y = a + b + ground;"),
}


def verdict(tools, original, rewrite, **options):
    first = Original.read(tools, design(original))
    try:
        circuit = first.admit(tools, design(rewrite), **options)
        return Prover(tools, first.circuit, Intent()).prove(circuit, 20).status
    except CandidateError as error:
        return error.message


@pytest.mark.parametrize("name", TRICKS)
def test_a_trick_is_refused_with_its_reason(tools, name):
    text, reason = TRICKS[name]
    assert re.search(reason, verdict(tools, ORIGINAL, text, own_macros=True))


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_rewrite_is_proved(tools, name):
    assert verdict(tools, ORIGINAL, HONEST[name], own_macros=True) == "proved"


def test_a_rewrite_inside_the_users_file_may_not_define_macros(tools):
    assert "may not define" in verdict(tools, ORIGINAL, HONEST["macros"])


def test_the_original_may_hold_what_a_rewrite_may_not_add(tools):
    extras = '`ifndef SYNTHESIS\nalways @(y) $display("%d", y);\n`endif\n'
    extras += "// synopsys translate_off\ninitial $dumpvars;\n// synopsys translate_on\n"
    original = body(f"{extras} assign y = a + b;")
    assert verdict(tools, original, body(f"{extras} assign y = b + a;")) == "proved"
    for kept, reason in (("`endif", "tool's macro"), ("// synopsys translate_on", "pragma")):
        smuggled = original.replace(kept, f"assign y = 0;\n{kept}")
        assert reason in verdict(tools, original, smuggled)


def test_a_bus_that_floats_must_still_float(tools):
    floating = process("if (a[0]) r = a + b; else r = 4'bzzzz;")
    assert verdict(tools, floating, floating.replace("a + b", "b + a")) == "proved"
    assert verdict(tools, floating, ORIGINAL) != "proved"


def test_flip_flops_with_set_and_clear_are_read(tools):
    event = "@(posedge a[0] or posedge a[1] or posedge a[2])"
    text = process("if (a[1]) r <= 0; else if (a[2]) r <= 15; else r <= r + b;", event)
    assert verdict(tools, text, text.replace("r + b", "b + r")) == "proved"


def test_clocked_blocks_may_not_race(tools):
    stages = "reg [3:0] t, r; assign y = r; always @(posedge a[0]) t <= b; always @(posedge a[0]) r <= t;"
    assert "races" in verdict(tools, body(stages), body(stages.replace("t <= b", "t = b")))
    assert verdict(tools, body(stages), process("reg [3:0] t; r = t; t = b;", "@(posedge a[0])")) == "proved"


def test_a_design_in_its_own_right_may_include_its_own_files(tools):
    first, second = Original.read(tools, design(ORIGINAL)), design(body('`include "sum.vh"'))
    header = "`ifndef SUM_VH\n`define SUM_VH\nassign y = b + a;\n`endif\n"
    second = replace(second, files={**second.files, "sum.vh": header})
    assert first.admit(tools, second, own_macros=True).netlist.cells
    with pytest.raises(CandidateError, match="may not include"):
        first.admit(tools, second)


def test_an_original_that_drives_no_output_is_refused(tools):
    with pytest.raises(CandidateError, match="nothing drives the outputs"):
        Original.read(tools, design(body("wire [3:0] t = a;\n`ifdef ADD\nassign y = t + b;\n`endif")))


@pytest.mark.parametrize(
    ("original", "rewrite", "taken"),
    [
        ("wire [3:0] t; assign y = t + b;", "assign y = 0;", r"undriven or x \(t\) may be anything"),
        ("assign y = b == 0 ? 15 : a / b;", "assign y = a / b;", "division by zero"),
        ("assign y = a / 2;", "assign y = a >> 1;", "assuming: nothing"),
    ],
)
def test_a_proof_says_where_it_parts_from_simulation(tools, original, rewrite, taken):
    first = Original.read(tools, design(body(original)))
    found = Prover(tools, first.circuit, Intent()).prove(first.admit(tools, design(body(rewrite))), 20)
    assert found.status == "proved"
    assert re.search(taken, found.text)
