import pickle
from dataclasses import replace

import pytest
from tests.rtl.designs import design

from aeaccel import CandidateError, InputError, Outcome
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.simulation import Cosimulation, run_bench
from aeaccel_rtl.synthesis import Flow, Goal, read_library

ADDER = "module m(input [7:0] a, b, output [8:0] y); assign y = a + b; endmodule"
COUNTER = """module m(input clk, rst_n, en, input [7:0] a, output reg [7:0] y);
  always @(posedge clk) if (!rst_n) y <= 8'h5a; else if (en) y <= y + a;
endmodule"""
ACCUMULATOR = """module m(input clk, input [7:0] a, output reg [7:0] y);
  always @(posedge clk) y <= y + a;
endmodule"""
# Two clocks and a gated one, both edges, an asynchronous set, a latch, a memory, and state with no reset.
MIXED = """module m #(parameter W = 2) (input c1, c2, rst_n, go, open, input [W-1:0] a, input [1:0] \\at.0 ,
                                output reg [W-1:0] p, q, n, g, l, output [W-1:0] word, output reg seen);
  reg [W-1:0] memory [0:3];
  wire gated = c1 & go;
  always @(posedge c1 or negedge rst_n) if (!rst_n) p <= 5; else p <= p + a;
  always @(posedge c2) begin q <= p ^ a; memory[\\at.0 ] <= a; if (a == 3) seen <= 1; end
  always @(negedge c1) n <= q + 1;
  always @(posedge gated) g <= p;
  always_latch if (open) l = a;
  assign word = memory[a[1:0]];
endmodule"""


@pytest.fixture
def tools(simulator_tools):
    return simulator_tools


@pytest.fixture
def beside(tools, simulators):
    def make(original, seconds=60, **intent):
        circuit = elaborate(tools, design(original) if isinstance(original, str) else original)
        return Cosimulation(simulators, circuit, Intent(**intent), read_library(None).models, seconds)

    return make


def mapped(tools, source):
    flow = Flow(read_library(None), Goal("area"), Intent())
    return flow.measure(tools, elaborate(tools, source), flow.first_recipes()[0]).netlist


def test_a_difference_is_reported_with_values_that_show_it(tools, beside, icarus):
    check = beside(ADDER).check
    check(tools, design(ADDER.replace("a + b", "(a ^ b) + 2 * (a & b)")), icarus)
    with pytest.raises(CandidateError) as caught:
        check(tools, design(ADDER.replace("a + b", "a == 128 && b == 255 ? 0 : a + b")), icarus)
    assert caught.value.outcome is Outcome.INCORRECT
    assert caught.match(r"cycle \d+, y is 9'h0 and should be 9'h17f, with a = 8'h80, b = 8'hff")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("assign y[8:1] = (9'd0 + a + b) >> 1;", r"y is 9'b[01]{8}z"),
        ("assign y = a ? a + b : 'x;", "y is 9'bxxxxxxxxx"),
        ("assign y = a + b; always @* if (a == 255) $finish;", r"stopped during test play, as on \$finish"),
        ("assign y = a + ;", "iverilog cannot compile it: .*design.sv:1"),
    ],
)
def test_unknown_bits_an_early_end_and_a_failed_build_are_failures(tools, beside, icarus, body, cause):
    with pytest.raises(CandidateError, match=cause):
        beside(ADDER).check(tools, design(ADDER.replace("assign y = a + b;", body)), icarus)


def test_a_hang_is_a_failure(tools, simulators, icarus):
    hanging = design(ADDER.replace("endmodule", "reg r = 0; always @* while (a == 1) r = !r; endmodule"))
    with pytest.raises(CandidateError, match="did not end within 1 s") as caught:
        run_bench(tools, simulators, hanging, bench("dut.a.value = 1; await Timer(1)"), icarus, seconds=1)
    assert caught.value.outcome is Outcome.TIMED_OUT


def test_a_candidate_may_give_anything_where_the_original_gives_x(tools, beside, icarus):
    original = ADDER.replace("a + b", "a / b")
    beside(original).check(tools, design(original.replace("a / b", "b ? a / b : 7")), icarus)


def test_an_original_that_gives_only_x_is_left_out(tools, beside, icarus):
    silent = design(ADDER.replace("a + b", "a == 1 && b == 1 ? 2 : 'x"))
    with pytest.raises(InputError, match="too few to compare"):
        beside(silent).check(tools, silent, icarus)


def test_a_reset_merged_into_gates_passes_and_a_lost_reset_fails(tools, beside, icarus):
    gates = """module m(input clk, rst_n, en, input [7:0] a, output reg [7:0] y);
      wire [7:0] sum = y + (a & {8{en}});
      always @(posedge clk) y <= sum ^ ((sum ^ 8'h5a) & {8{!rst_n}});
    endmodule"""
    check = beside(COUNTER).check
    check(tools, design(gates), icarus)
    with pytest.raises(CandidateError, match="should be 8'h5a"):
        check(tools, design(COUNTER.replace("8'h5a", "{y[7], 7'h5a}")), icarus)


def test_registers_with_no_reset_are_still_compared(tools, beside, icarus):
    with pytest.raises(CandidateError, match="should be"):
        beside(ACCUMULATOR).check(tools, design(ACCUMULATOR.replace("y + a", "y + a + (y == 77)")), icarus)


def test_a_candidate_may_count_on_starting_from_zero_only_if_the_intent_says_so(tools, beside, icarus):
    trusting = design(ACCUMULATOR.replace("always", "reg off; always").replace("y + a", "off ? 0 : y + a"))
    beside(ACCUMULATOR, start="zero").check(tools, trusting, icarus)
    with pytest.raises(CandidateError, match="every register 1"):
        beside(ACCUMULATOR).check(tools, trusting, icarus)


def test_outputs_count_only_after_the_named_reset(tools, beside, icarus):
    original = """module m(input clk, clear_n, input [3:0] a, output reg [3:0] y);
      reg [3:0] r; always @(posedge clk) begin r <= a & {4{clear_n}}; y <= r; end endmodule"""
    inverted = design(original.replace("r <= a", "r <= ~(a").replace("}}; y <= r", "}}); y <= ~r"))
    beside(original, reset="!clear_n", reset_cycles=2).check(tools, inverted, icarus)
    with pytest.raises(CandidateError, match="cycle 0"):
        beside(original).check(tools, inverted, icarus)
    with pytest.raises(InputError, match="a is no one-bit input"):
        beside(original, reset="a")


def test_a_reset_that_a_proof_would_start_from_comes_first(tools, beside, icarus):
    original = """module m(input clk, rst, input [3:0] a, output [3:0] y);
      reg [3:0] r; always @(posedge clk) r <= (r + a) & {4{!rst}}; assign y = r; endmodule"""
    inverted = original.replace("(r + a) & {4{!rst}}", "(r - a) | {4{rst}}").replace("y = r", "y = ~r")
    beside(original).check(tools, design(inverted), icarus)


def test_an_assumption_that_random_vectors_never_keep_is_still_met(tools, beside, icarus):
    original = "module m(input [31:0] a, b, output [31:0] y); assign y = a ^ b; endmodule"
    check = beside(original, assume=("a == 32'h1234abcd",)).check
    with pytest.raises(CandidateError, match="a = 32'h1234abcd, b = 32'hffffffff"):
        check(tools, design(original.replace("a ^ b", "&b ? 0 : 32'h1234abcd ^ b")), icarus)


def test_vectors_keep_the_assumptions(tools, beside, icarus):
    original = ADDER.replace("input", "input signed")
    check = beside(original, assume=("a < 0", "b == 37")).check
    check(tools, design(original.replace("a + b", "{2'b11, a[6:0]} + 37")), icarus)
    with pytest.raises(CandidateError, match="b = 8'h25"):
        check(tools, design(original.replace("a + b", "{2'b11, a[6:0]} + 37 + (a == -3)")), icarus)


def test_a_mapped_netlist_with_every_kind_of_state_passes_and_a_wrong_one_fails(tools, beside, icarus):
    source = design(MIXED, parameters={"W": "4"})
    check = beside(source).check
    check(tools, source, icarus, mapped(tools, source))
    for old, new in [("q + 1", "q + 2"), ("g <= p", "g <= ~p"), ("] <= a", "] <= a & 7")]:
        wrong = replace(source, files={"design.sv": MIXED.replace(old, new)})
        with pytest.raises(CandidateError, match="on the netlist: in cycle"):
            check(tools, source, icarus, mapped(tools, wrong))


@pytest.mark.parametrize(
    ("original", "netlist", "reason"),
    [
        (ADDER.replace("a + b", "{<<{a}}"), False, "iverilog cannot compile it"),
        (
            ADDER.replace("assign y = a + b;", "ram r(a, y);")
            + "(* blackbox *) module ram(input [7:0] a, output [8:0] y); endmodule",
            False,
            "black box ram",
        ),
        (ACCUMULATOR.replace("] y)", "] y = 1)"), True, "initial values"),
    ],
)
def test_what_cannot_be_simulated_is_left_out_with_the_reason(
    tools, simulators, icarus, original, netlist, reason
):
    alone = replace(simulators, names={icarus: "Icarus"})
    cosimulation = Cosimulation(alone, elaborate(tools, design(original)), Intent(), "")
    assert reason in cosimulation.usable(tools, netlist)[icarus]


def test_verilator_checks_source_and_netlist_after_pickling(tools, beside, verilator):
    original = COUNTER.replace("y + a", "{<<{8'(y + a)}}")  # Icarus has no streaming operator.
    cosimulation = beside(original)
    assert cosimulation.usable(tools)[verilator] is None
    check = pickle.loads(pickle.dumps(cosimulation)).check
    check(tools, design(original), verilator, mapped(tools, design(original)))
    with pytest.raises(CandidateError, match=r"Verilator .* on the source: in cycle"):
        check(tools, design(COUNTER), verilator)


def bench(body, options=""):
    head = "import cocotb\nfrom cocotb.triggers import Timer\n"
    return {"tb/test_m.py": f"{head}@cocotb.test({options})\nasync def first(dut):\n    {body}\n"}


def test_a_users_bench_gets_its_helpers_and_the_parameters_defines_and_includes(tools, simulators, icarus):
    text = '`include "k.vh"\nmodule m #(parameter P = 0) (output [7:0] y); assign y = P + `D + `K; endmodule'
    source = design(
        text, name="my rtl/m.v", parameters={"P": "4"}, defines={"D": "2"}, include_folders=("h",)
    )
    source = replace(source, files={**source.files, "h/k.vh": "`define K 1\n"})
    files = bench("import model; await Timer(1); assert dut.y.value == model.Y") | {"tb/model.py": "Y = 7"}
    assert run_bench(tools, simulators, source, files, icarus) == 1


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (bench("assert 1 == 2, 'no good'"), "test first failed: AssertionError: no good"),
        (bench("pass", "skip=True"), "ran no test: all are skipped"),
        ({"test_m.py": "import cocotb"}, "ran no test: .*No tests"),
        ({"test_m.py": "import absent"}, "(?s)ran no test: .*No module named 'absent'"),
    ],
)
def test_a_bench_that_fails_or_runs_nothing_is_a_failure(tools, simulators, icarus, files, cause):
    with pytest.raises(CandidateError, match=cause):
        run_bench(tools, simulators, design(ADDER), files, icarus)


def test_unpacked_array_ports_are_laid_out_as_in_the_netlist(tools, beside, icarus):
    text = """module m(input signed [3:0] a [3], input [1:0] b [2:1], output [4:0] y [2]);
      assign y[0] = a[0] + a[2];
      assign y[1] = a[1] ^ {b[2], 1'b0, b[1]};
    endmodule"""
    check = beside(text).check
    check(tools, design(text), icarus)
    check(tools, design(text), icarus, mapped(tools, design(text)))
    with pytest.raises(CandidateError, match="should be"):
        check(tools, design(text.replace("a[2];", "a[1];")), icarus)
