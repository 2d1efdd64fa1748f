"""Each verdict here is known from the Verilog itself."""

import io
import json
import pickle
import re
from dataclasses import replace

import pytest
from tests.rtl.designs import design
from vcd.reader import TokenKind, tokenize

from aeaccel import InputError
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.proof import Prover
from aeaccel_rtl.proof.abc import run_abc
from aeaccel_rtl.proof.matching import by_name
from aeaccel_rtl.proof.parts import split

PORTS = "input clk, clk2, rst, en, input [7:0] a, b, output logic [7:0] y"
BOX = "module box #(parameter N = 1) (input c, input [7:0] d, output [7:0] q); endmodule"


@pytest.fixture(scope="module")
def circuit(tools):
    def build(body, ports=PORTS, **options):
        return elaborate(tools, design(f"module m({ports});\n{body}\nendmodule\n{BOX}", **options))

    return build


@pytest.fixture(scope="module")
def prove(tools, circuit):
    def run(first, second, ports=PORTS, seconds=20, **intent):
        prover = Prover(tools, circuit(first, ports), Intent(**intent))
        return prover.prove(circuit(second, ports), seconds)

    return run


def clocked(statement, events="posedge clk"):
    return f"always @({events}) {statement}"


ASYNC = "posedge clk or posedge rst"
RAM = """reg [7:0] ram [0:{last}];
    always @(posedge clk) if (en) ram[a] <= {data};
    assign y = ram[b];"""
KEPT = {
    "plain": clocked("y <= {f};"),
    "enable": clocked("if (en) y <= {f};"),
    "synchronous reset": clocked("if (rst) y <= 3; else if (en) y <= {f};"),
    "asynchronous reset": clocked("if (rst) y <= 3; else y <= {f};", ASYNC),
    "asynchronous load": clocked("if (rst) y <= {f}; else y <= y + 1;", ASYNC),
    "latch": "always_latch if (en) y = {f};",
    "two clocks": f"reg [7:0] r; {clocked('r <= {f};')} {clocked('y <= r;', 'negedge clk2')}",
    "gated clock": "logic e; always_latch if (!clk) e = en; wire g = clk & e;"
    + clocked("y <= {f};", "posedge g"),
    "memory": RAM.format(last=7, data="{f}"),
    "large memory": RAM.format(last=4095, data="{f}"),
    "black box": "box #(2) u(clk, {f}, y);",
    "black box in a loop": "box u(clk, ({f}) ^ y, y);",
    "tri-state": "assign y = en ? {f} : 8'bz;",
}


@pytest.mark.parametrize("kind", KEPT)
def test_state_that_is_kept_is_cut_around(tools, circuit, kind):
    same, rewritten, wrong = (circuit(KEPT[kind].format(f=f)) for f in ("a + b", "a - ~b - 8'd1", "a | b"))
    prover = Prover(tools, same, Intent())
    verdict = prover.prove(rewritten, 20)
    assert verdict.status == "proved" and verdict.method.startswith("register cuts")
    opaque = kind.startswith(("black box", "tri-state", "gated", "large"))
    assert "miter.aig" in prover.export(rewritten, verdict)
    verdict = prover.prove(wrong, 3)
    assert verdict.status == ("undecided" if opaque else "refuted")
    assert ("counterexample.vcd" in prover.export(wrong, verdict)) != opaque


RESET = "if (rst) y <= 0; else y <= a;"
PIPE = "reg [7:0] r; always @(posedge clk) begin r <= a; y <= r; end"
DIFFERENT = {
    "edge": (clocked("y <= a;"), clocked("y <= a;", "negedge clk")),
    "clock": (clocked("y <= a;"), clocked("y <= a;", "posedge clk2")),
    "kind of reset": (clocked(RESET, ASYNC), clocked(RESET)),
    "reset that only masks the output": (
        clocked(RESET, ASYNC),
        f"reg [7:0] r; {clocked('r <= rst ? 0 : a;')} assign y = rst ? 0 : r;",
    ),
    "reset value": (clocked(RESET, ASYNC), clocked(RESET.replace("0", "1"), ASYNC)),
    "reset input": (clocked(RESET, ASYNC), clocked(RESET.replace("rst", "en"), "posedge clk or posedge en")),
    "missing reset": (clocked("y <= rst ? 0 : y + a;"), clocked("y <= y + a;")),
    "initial value": tuple(f"reg [7:0] r = {n}; {clocked('r <= a;')} assign y = r;" for n in (0, 1)),
    "latency": (clocked("y <= a;"), PIPE),
    "register or wire": ("assign y = a;", clocked("y <= a;")),
    "latch or register": ("always_latch if (clk) y = a;", clocked("y <= a;")),
    "sum that no reset clears": (clocked("y <= y + a;"), clocked("y <= y + a + 1;")),
    "clock as data": (
        f"{PIPE}",
        f"reg [7:0] r, s; {clocked('begin r <= a; s <= r; end')} assign y = s ^ clk;",
    ),
    "rare value behind power-up": (
        "reg [23:0] r; always @(posedge clk) begin r <= {r[15:0], a}; y <= r[23:16]; end",
        "reg [23:0] r; always @(posedge clk) begin r <= {r[15:0], a}; y <= r[23:16] ^ (r == 24'h5a17c3); end",
    ),
    "late trigger": tuple(
        f"reg [7:0] n; {clocked(f'begin n <= rst ? 0 : n + 1; y <= rst ? 0 : a ^ (n == 90 && {bug}); end')}"
        for bug in (0, 1)
    ),
    "x in the candidate": (clocked(RESET), clocked("if (rst) y <= 0; else y <= a == 77 ? 'x : a;")),
}


@pytest.mark.parametrize("kind", DIFFERENT)
def test_a_real_difference_is_refuted(prove, kind):
    verdict = prove(*DIFFERENT[kind])
    assert verdict.status == "refuted" and verdict.counterexample and verdict.passed < 1


NOT_PROVED = {
    "parameter of a box": ("box #(1) u(clk, a, y);", "box #(2) u(clk, a, y);"),
    "box dropped": ("box u(clk, a, y);", "assign y = a;"),
    "boxes swapped": tuple(
        f"wire [7:0] p, q; box u(clk, a, p), v(clk, b, q); assign y = {f};" for f in ("p - q", "q - p")
    ),
    "box fed differently in the reset": tuple(
        f"reg [7:0] r, n; {clocked('begin r <= rst ? 0 : a; n <= rst ? 0 : ~a; end')} box u(clk, {d}, y);"
        for d in ("r & n", "8'd0")
    ),
    "z driven": ("assign y = en ? a : 'z;", "assign y = a;"),
    "gate on the clock": (clocked("y <= a;"), f"wire g = clk & en; {clocked('y <= a;', 'posedge g')}"),
    "initial value dropped": tuple(
        f"reg [7:0] r{n}; {clocked('r <= r + a;')} assign y = r;" for n in (" = 0", "")
    ),
    "copies that power up apart": (
        f"reg [7:0] r; {clocked('r <= r + a;')} assign y = r;",
        f"reg [7:0] r, s; {clocked('begin r <= r + a; s <= s + a; end')} assign y = r & s;",
    ),
    "copies that settle an x apart": (
        f"reg r = 0; {clocked('''r <= en ? a[0] : 1'bx;''')} assign y = {{r ^ r, r}};",
        f"reg r = 0, s = 0; {clocked('begin r <= en & a[0]; s <= !en | a[0]; end')} assign y = {{r ^ s, r}};",
    ),
    "two drivers": ("assign y = a & b;", "wire [7:0] w; assign w = a | b; assign w = a & b; assign y = w;"),
}


@pytest.mark.parametrize("kind", NOT_PROVED)
def test_what_may_differ_is_not_proved(prove, kind):
    assert prove(*NOT_PROVED[kind], seconds=3).status != "proved"


def test_set_and_clear_are_cut_around(tools):
    def flop(data, value):
        text = f"""module m(input clk, s, c, a, b, output reg y);
            always @(posedge clk or posedge s or posedge c) if (c) y <= 0;
            else if (s) y <= {value}; else y <= {data};
            endmodule"""
        return elaborate(tools, replace(design(text), classic=True))

    prover = Prover(tools, flop("a ^ b", 1), Intent())
    assert prover.prove(flop("a != b", 1), 20).method.startswith("register cuts")
    assert prover.prove(flop("a ^ b", 0), 20).status == "refuted"


def test_a_z_that_reaches_the_netlist_is_no_dont_care(tools, circuit):
    floating, driven = (circuit(f"assign y = en ? a : 8'b{bit};", classic=True) for bit in "z0")
    prover = Prover(tools, floating, Intent())
    assert [prover.prove(each, 3).status for each in (floating, driven)] == ["proved", "undecided"]


def test_a_case_table_is_logic(prove):
    table = "".join(f"{n}: y = {n * n};" for n in range(16))
    rom = f"always_comb case (a[3:0]) {table} endcase"
    verdict = prove(rom, "assign y = a[3:0] * a[3:0];")
    assert verdict.status == "proved" and not verdict.assumptions
    assert prove(rom, "assign y = a[3:0] * a[3:0] + (a[3:0] == 9);").counterexample[0]["a"] % 16 == 9


def test_a_memory_equals_its_registers(prove):
    memory = """reg [7:0] ram [2:3]; assign y = ram[{1'b1, b[1]}];
        always @(posedge clk) if (en) ram[{1'b1, b[0]}] <= a;"""
    registers = """reg [7:0] p, q; assign y = b[1] ? q : p;
        always @(posedge clk) if (en) begin if (b[0]) q <= a; else p <= a; end"""
    assert prove(memory, registers).status == "proved"
    assert prove(memory, registers.replace("? q : p", "? p : q")).status == "refuted"


def test_registers_match_through_instances_and_the_evolved_block(tools):
    nested = """module m(input clk, input [7:0] a, output [7:0] y);
        for (genvar i = 0; i < 1; i++) begin : row pe pe(clk, a, y); end endmodule
        module pe(input clk, input [7:0] a, output [7:0] y);
        reg [7:0] acc; always @(posedge clk) acc <= acc + a; assign y = ~acc; endmodule"""
    flat = """module m(input clk, input [7:0] a, output [7:0] y); if (1) begin : evolved
        reg [7:0] row_0_pe_acc; always @(posedge clk) row_0_pe_acc <= a + row_0_pe_acc;
        assign y = ~row_0_pe_acc; end endmodule"""
    first, second = (split(elaborate(tools, design(text)).netlist) for text in (nested, flat))
    assert sorted((a.place, b.place) for a, b in by_name(first, second)) == [(n, n) for n in range(8)]


@pytest.mark.parametrize("names", [("p", "q"), ("t", "s")])
def test_renamed_registers_match_by_behaviour(prove, names):
    body = """reg [39:0] {0}; reg [7:0] {1}; assign y = {0}[39:32] - {1};
        always @(posedge clk) begin {0} <= {0} + 1; {1} <= {1} ^ a; end"""
    verdict = prove(body.format("s", "t"), body.format(*names))
    assert verdict.status == "proved" and verdict.method.startswith("register cuts")


def machine(a, b, c, reset="rst", events="posedge clk"):
    return f"""reg [2:0] state; assign y = state == {c};
        always @({events}) if ({reset}) state <= {a};
        else case (state) {a}: state <= en ? {b} : {a}; {b}: state <= {c}; default: state <= {a}; endcase"""


@pytest.mark.parametrize("events", ["posedge clk", "negedge clk", ASYNC])
def test_a_new_encoding_is_proved_from_an_evident_reset(prove, events):
    verdict = prove(machine(0, 1, 2, events=events), machine(1, 2, 4, events=events))
    assert verdict.status == "proved" and "rst is 1 for the first cycle" in verdict.assumptions[0]


def test_a_difference_from_power_up_alone_is_undecided(prove):
    pair = machine(0, 1, 2, "!clk2"), machine(1, 2, 4, "!clk2")
    verdict = prove(*pair, seconds=3)
    assert verdict.status == "undecided" and "--reset" in verdict.detail and "--start zero" in verdict.detail
    assert prove(*pair, reset="!clk2").status == "proved"
    assert prove(*pair, start="zero").status == "refuted"


def test_a_new_encoding_is_proved_beside_a_second_clock(prove):
    other = f"reg z; {clocked('z <= a[0];', 'negedge clk2')}"
    pair = (
        other + machine(*codes).replace("y = state", "y[1] = z, y[7:2] = 0, y[0] = state")
        for codes in ((0, 1, 2), (1, 2, 4))
    )
    assert prove(*pair).status == "proved"


def retimed(reset="rst", events="posedge clk", enable="1"):
    def stage(*pairs):
        cleared, loaded = ("".join(f"{r} <= {v if on else 0};" for r, v in pairs) for on in (False, True))
        return clocked(f"if ({reset}) begin {cleared} end else if ({enable}) begin {loaded} end", events)

    ports = "input clk, rst, en, input [11:0] a, b, output logic [23:0] y"
    before = "reg [11:0] p, q;" + stage(("p", "a"), ("q", "b"), ("y", "p * q"))
    return before, "reg [23:0] r;" + stage(("r", "a * b"), ("y", "r")), ports


@pytest.mark.parametrize("style", [{}, {"events": ASYNC}, {"enable": "en"}])
def test_a_retimed_multiplier_is_proved(prove, style):
    before, after, ports = retimed(**style)
    assert prove(before, after, ports, 5).status == prove(after, before, ports, 5).status == "proved"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("a * b", "a * b + (a == 1234 && b == 3001)"),
        ("y <= r", "y <= r ^ (r == 24'd16752649)"),
        ("r <= 0", "r <= a == 1234 && b == 3001"),
    ],
)
def test_induction_misses_no_rare_fault_in_a_retimed_multiplier(prove, right, wrong):
    before, after, ports = retimed()
    assert prove(before, after.replace(right, wrong), ports, 1.5).status != "proved"


def test_induction_checks_the_start(prove):
    """Only a rare input in the first cycle of the reset puts the two sums apart."""
    body = """reg [15:0] r = 0; reg done = 0; always @(posedge clk) done <= 1; assign y = r;
        always @(posedge clk) r <= done ? r + a : {};"""
    pair = body.format(0), body.format("a == 201 && b == 77 && en && clk2")
    assert prove(*pair, reset="rst").status == "refuted"


def test_induction_takes_no_x_of_the_candidate_for_a_dont_care(prove):
    """`u` and `v` differ only where 0 ** -1 is x, on one value of `a`."""
    ports = "input clk, rst, input [23:0] a, input signed [1:0] b, output y"
    zero = f"reg r; {clocked('r <= !rst && r && a[0];')} assign y = r;"
    rarely_x = """wire signed [23:0] n = a ^ 24'h5a17c3, p = n ** b; reg u, v; assign y = u ^ v;
        wire odd = !rst && b < 0 && (b == -1 ? p[0] : a[3]);
        always @(posedge clk) begin u <= odd; v <= odd && (n != 0 || b != -1); end"""
    assert prove(zero, rarely_x, ports).status == "refuted"


def test_a_retimed_pipeline_with_no_reset_needs_a_start(prove):
    assert prove(*retimed("0"), start="zero").status == "proved"
    assert prove(*retimed("0"), reset="rst", reset_cycles=2).status == "proved"
    assert prove(*retimed("0"), seconds=2).status == "undecided"


def test_a_design_whose_only_input_is_its_clock(prove):
    up = "reg [3:0] n = 0; always @(posedge clk) n <= n + 1; assign y = n;"
    down = "reg [3:0] n = 15; always @(posedge clk) n <= n - 1; assign y = ~n;"
    ports = "input clk, output [3:0] y"
    assert prove(up, down, ports).status == "proved"
    assert len(prove(up, down.replace("n - 1", "n == 3 ? 15 : n - 1"), ports).counterexample) == 14


def test_a_bounded_check_is_undecided(prove):
    body = "reg [63:0] n; always @(posedge clk) n <= rst ? 0 : n + 1; assign y = n[7:0] ^ {};"
    verdict = prove(body.format(0), body.format("(n == 64'h123456789abcdef)"), seconds=3)
    assert verdict.status == "undecided" and re.search(r"first \d+ cycles", verdict.detail)


@pytest.mark.parametrize("wrap", ["assign y = {};", clocked("y <= {};")])
def test_assumptions_narrow_the_inputs(prove, wrap):
    pair = wrap.format("b == 0 ? 1 : a"), wrap.format("a")
    verdict = prove(*pair, assume=("b != 0",))
    assert verdict.status == "proved" and "b != 0" in verdict.text
    rows = prove(*pair, assume=("b < 3", "a == 200")).counterexample
    assert all(row["b"] < 3 and row["a"] == 200 for row in rows)


def test_assumptions_hold_in_a_proof_from_reset(prove):
    pair = machine(0, 1, 2), machine(1, 2, 4).replace("en ?", "en || a == 9 ?")
    assert prove(*pair).status == "refuted"
    assert prove(*pair, assume=("a != 9",)).status == "proved"
    assert prove(*pair, assume=("!rst",), seconds=3).status != "proved"


def test_assumptions_see_the_ports_signs_and_ranges(prove):
    ports = "input signed [11:4] a, output y"
    assert prove("assign y = a[11];", "assign y = 1;", ports, assume=("a < 0",)).status == "proved"
    assert prove("assign y = a[4];", "assign y = 1;", ports, assume=("a[4]",)).status == "proved"


@pytest.mark.parametrize(
    ("intent", "cause"),
    [
        ({"assume": ("a +",)}, "cannot assume"),
        ({"assume": ("y == 0",)}, "cannot assume"),
        ({"assume": ("a[9]",)}, "cannot assume"),
        ({"assume": ("a > 5", "a < 3")}, "no input satisfies"),
        ({"assume": ("!clk",)}, "is a clock"),
        ({"assume": ("!rst",), "reset": "rst"}, "while the reset is asserted"),
        ({"clock": "clock"}, "not a one-bit input"),
        ({"reset": "!a"}, "not a one-bit input"),
        ({"reset": "rst", "reset_cycles": 0}, "a reset lasts"),
    ],
)
def test_a_bad_intent_names_its_cause(tools, circuit, intent, cause):
    with pytest.raises(InputError, match=cause):
        Prover(tools, circuit(clocked(RESET)), Intent(**intent))


@pytest.mark.parametrize(
    ("first", "second", "printed"),
    [
        ("assign y = a + b;", "assign y = a - ~b - 8'd1;", "UNSATISFIABLE"),
        ("assign y = a + b;", "assign y = a | b;", "\nSATISFIABLE"),
        (clocked("y <= y + b;"), clocked("y <= y - ~b - 8'd1;"), "UNSATISFIABLE"),
        (machine(0, 1, 2), machine(1, 2, 4), "Networks are equivalent"),
        (*DIFFERENT["latency"], "not equivalent"),
        (*DIFFERENT["edge"], "not equivalent"),
    ],
)
def test_the_exported_miter_rechecks_as_its_readme_says(tools, circuit, first, second, printed):
    prover, candidate = Prover(tools, circuit(first), Intent(assume=("b != 1",))), circuit(second)
    fresh = pickle.loads(pickle.dumps(prover))
    files = fresh.export(candidate, prover.prove(candidate, 20))
    command = re.search(r'-c "(.*?)"', files["README.txt"].decode())[1]
    assert printed.lower() in "\n" + run_abc(command, files, 20).lower()
    assert elaborate(tools, design(files["miter.v"].decode())).netlist.outputs.keys() == {"differ"}


def test_a_counterexample_comes_with_a_waveform(tools, circuit):
    prover, candidate = Prover(tools, circuit(clocked("y <= a;")), Intent()), circuit(PIPE)
    files = prover.export(candidate, prover.prove(candidate, 20))
    rows = json.loads(files["counterexample.json"])["counterexample"]
    tokens = list(tokenize(io.BytesIO(files["counterexample.vcd"])))
    outputs = [t.data.id_code for t in tokens if t.kind is TokenKind.VAR and t.data.reference == "y"]
    last = {t.data.id_code: t.data.value for t in tokens if t.kind is TokenKind.CHANGE_VECTOR}
    assert [last[code] for code in outputs] == [rows[-3]["a"], rows[-2]["a"]] and rows[-2]["a"] != rows[-3][
        "a"
    ]


def test_a_magic_number_behind_a_restructured_multiplier_is_found(prove):
    ports = "input [15:0] a, b, input [31:0] c, output [31:0] y"
    halves = "a * b[7:0] + (a * b[15:8] << 8) + c"
    verdict = prove("assign y = a * b + c;", f"assign y = {halves} ^ (c == 32'hdeadbeef);", ports)
    assert (verdict.method, verdict.counterexample[0]["c"]) == ("simulation", 0xDEADBEEF)
