import pickle
import random
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from tests.rtl.designs import design
from tests.rtl.patching import Case, patch

from aeaccel_rtl.admit import Original
from aeaccel_rtl.aig import Aig
from aeaccel_rtl.blast import Blaster
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.netlist import LOGIC, Cell, extend
from aeaccel_rtl.rewrite.find import find_sites
from aeaccel_rtl.rewrite.site import Patch
from aeaccel_rtl.source import read_layout

STYLES = {path.name: path for path in sorted(Path(__file__).with_name("styles").iterdir())}
VERILOG = [name for name in STYLES if name.endswith(".v")]


@pytest.fixture(scope="module")
def styles(tools):
    return {name: Case(tools, design(path.read_text(), path.stem, name)) for name, path in STYLES.items()}


def spliced(case, patches):
    return case.layout.splice(patches).blocks[0].text


@pytest.mark.parametrize("name", STYLES)
def test_each_style_keeps_its_function_and_takes_every_patch(styles, name):
    case = styles[name]
    patches = case.patches(("$mul", "$add"))
    products = [cell for cell in case.circuit.netlist.cells if cell.type == "$mul"]
    assert spliced(case, patches).count(" u_mul") == len(products)
    assert case.verdict(case.ship(patches)) == "proved"
    assert case.verdict(case.ship(case.patches(wrong=True))) == "refuted"


@pytest.mark.parametrize("name", STYLES)
def test_the_lint_admits_shipped_files(tools, styles, name):
    case = styles[name]
    circuit = Original.read(tools, case.design).admit(
        tools, case.ship(case.patches()), exempt=case.layout.guard
    )
    assert circuit.netlist.outputs.keys() == case.circuit.netlist.outputs.keys()


@pytest.mark.parametrize("name", VERILOG)
def test_yosys_s_own_parser_reads_the_same_circuit(styles, name):
    case = styles[name]
    assert case.verdict(case.ship(case.patches()), classic=True) == "proved"


@pytest.mark.parametrize(
    ("simulator", "options"),
    [("icarus", "-g2005 -o out"), ("verilator", "--lint-only -Wno-fatal -Wno-MULTITOP")],
)
def test_simulators_accept_shipped_verilog(request, simulators, styles, simulator, options, tmp_path):
    command = [simulators.program(request.getfixturevalue(simulator)), *options.split()]
    for name in VERILOG:
        (tmp_path / name).write_text(styles[name].ship(styles[name].patches(("$mul", "$add"))).files[name])
        done = subprocess.run([*command, name], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_a_sum_of_products_becomes_one_instance(tools):
    text = """module m(input [3:0] a, b, input [7:0] c, output [7:0] y, output z);
  wire [7:0] p, spare;
  assign p = a * b;
  // The sum.
  assign y = p + c;
  assign z   = ^c;  /* stays */
endmodule
"""
    case = Case(tools, design(text))
    ports = case.circuit.netlist
    fused = Patch("sum", "a * b + c", ports.inputs, {"y": ports.outputs["y"]}, ["assign y = a * b + c;"])
    assert spliced(case, [fused]).splitlines() == [
        "  wire [7:0] spare;",
        "  assign z   = ^c;  /* stays */",
        "  // The sum.",
        "  m_sum u_sum (.a(a), .b(b), .c(c), .y(y));",
    ]
    assert case.verdict(case.ship([fused])) == "proved"


def test_an_accumulator_stays_recognisable(styles):
    text = spliced(case := styles["accumulator.v"], case.patches(("$add",)))
    assert "if (rst) acc <= 8'd0;\n      else if (en) acc <= add_y;" in text
    assert "    always @(posedge clk) valid <= en;  // untouched\n" in text


def test_an_array_shares_one_helper_and_keeps_its_registers_names(styles):
    program = (case := styles["array.v"]).layout.splice(case.patches())
    assert program.blocks[-1].text.count("endmodule") == 1
    assert "reg [4:0] row_2_col_1_u_acc = 5'd3;" in program.blocks[0].text


def test_assertions_stay_with_what_they_read(styles):
    text = spliced(case := styles["typed.sv"], case.patches())
    assert "assign unused_by_logic = product + 1;\n  bounded: assert property" in text


@pytest.mark.parametrize(
    "item",
    [
        "reg [3:0] l; always @* if (e) l = a * b; assign y = l;",
        "assign y = e ? a * b : 4'bz;",
        "box u(.d(a * b), .q(y));",
        "reg [3:0] r; always @(posedge e) begin r <= a * b; assert (a != 0); end assign y = r;",
        "(* keep *) wire [3:0] p = a * b; assign y = p;",
    ],
)
def test_what_cannot_be_written_again_stays(tools, item):
    text = f"""module m(input e, input [3:0] a, b, output [3:0] y, z);
{item}
assign z = y + a;
endmodule
module box(input [3:0] d, output [3:0] q); endmodule"""
    case = Case(tools, design(text))
    assert not case.patches()
    assert item in spliced(case, case.patches(("$add",)))
    assert "u_add" in spliced(case, case.patches(("$add",)))
    with pytest.raises(ValueError, match="not replaceable"):
        case.layout.splice([patch(cell) for cell in case.circuit.netlist.cells if cell.type == "$mul"])


def test_a_patch_may_read_a_register_inside_another_item(tools):
    text = """module m(input clk, input [3:0] a, output [3:0] y);
  wire [3:0] t;
  stage u(clk, a, t);
  assign y = t + a;
endmodule
module stage(input clk, input [3:0] d, output [3:0] q);
  reg [3:0] r; always @(posedge clk) r <= d; assign q = ~r;
endmodule"""
    case = Case(tools, design(text))
    wires = case.circuit.netlist.wires
    inputs = {"r": wires["u.r"], "a": wires["a"]}
    low = Patch("sum", "", inputs, {"y": wires["y"][1:3]}, ["wire [3:0] s = ~r + a;", "assign y = s[2:1];"])
    assert "u_r <= a;" in spliced(case, [low])
    assert case.verdict(case.ship([low])) == "proved"


def test_a_patch_that_reads_a_latch_without_a_name_is_left_out(tools):
    text = """module m(input e, input [3:0] a, output [3:0] y);
wire [3:0] t; hold u(e, a, t); assign y = t + a;
endmodule
module hold(input e, input [3:0] d, output [3:0] q); reg [3:0] r; always @* if (e) r = d; assign q = ~r;
endmodule"""
    case = Case(tools, design(text))
    wires = case.circuit.netlist.wires
    inputs = {"r": wires["u.r"], "a": wires["a"]}
    assert case.ship([Patch("sum", "", inputs, {"y": wires["y"]}, ["assign y = ~r + a;"])]) == case.design


def test_layouts_pickle(styles):
    case = styles["array.v"]
    assert pickle.loads(pickle.dumps(case.layout)).splice(case.patches()) == case.layout.splice(
        case.patches()
    )


INPUTS = 10
TYPES = sorted(LOGIC - {"$divfloor", "$modfloor", "$pow"})


def random_cell(kind, rng, words, first):
    def word(size, pool=words):
        bits = rng.choice(pool)
        if rng.random() < 0.3 and pool is words:
            return tuple(rng.choice((0, 1, *rng.choice(pool), *bits)) for _ in range(size))
        return extend(bits[rng.randrange(len(bits)) * (rng.random() < 0.3) :], size, rng.random() < 0.5)

    width, signed = rng.randint(1, 6), str(rng.getrandbits(1))
    parameters = {"A_SIGNED": signed, "B_SIGNED": str(rng.getrandbits(1)) if "shift" in kind else signed}
    inputs = {"A": word(rng.randint(1, 6))}
    if kind == "$demux":
        inputs, width = {"A": word(width), "S": word(2)}, 4 * width
    elif kind.endswith("mux"):
        a, b, s = {"$mux": (1, 1, 1), "$pmux": (1, 3, 3), "$bmux": (4, 0, 2), "$bwmux": (1, 1, width)}[kind]
        rows = {port: sum((word(width) for _ in range(count)), ()) for port, count in (("A", a), ("B", b))}
        inputs = {port: bits for port, bits in rows.items() if bits} | {"S": word(s)}
    elif not kind.startswith(("$reduce", "$logic_not", "$not", "$pos", "$buf", "$neg")):
        inputs["B"] = word(rng.randint(1, 4), words[:2] if kind in ("$div", "$mod") else words)
    return Cell(f"${first}", kind, parameters, inputs, {"Y": tuple(range(first, first + width))})


def truth_table(netlist):
    aig = Aig()
    literals = {net: aig.input() for net in netlist.inputs["i"]}
    outputs = Blaster(netlist, aig, literals.__getitem__, lambda: 0)(netlist.outputs["o"])
    columns = [sum((row >> at & 1) << row for row in range(1 << INPUTS)) for at in range(INPUTS)]
    values = aig.simulate(dict(zip(literals.values(), columns, strict=True)), 1 << INPUTS)
    return [values[literal] for literal in outputs]


@pytest.mark.parametrize("seed", range(12))
def test_random_cells_of_every_type_are_written_faithfully(tools, seed):
    rng, given = random.Random(seed), tuple(range(2, 2 + INPUTS))
    words, cells, outputs = [given[:5], given[5:]], [], ()
    for kind in ("$add", *rng.sample(TYPES * 2, 2 * len(TYPES))):
        pool = words[:2] * 2 + words[-2:]
        cells.append(cell := random_cell(kind, rng, pool, 100 * len(words)))
        words.append(cell.y)
        if len(cells) == 1 or rng.random() < 0.6:
            outputs += tuple(net for net in cell.y if len(cells) == 1 or rng.random() < 0.8)
    text = (
        f"module m(input signed [{INPUTS - 1}:0] i, output [{len(outputs) - 1}:0] o); assign o = i; endmodule"
    )
    circuit = elaborate(tools, design(text))
    ports = {"inputs": {"i": given}, "outputs": {"o": outputs}, "wires": {"i": given, "o": outputs}}
    netlist = replace(circuit.netlist, cells=tuple(cells), **ports)
    layout = read_layout(tools, replace(circuit, netlist=netlist))
    shipped = layout.ship(tools, layout.splice([patch(cells[0])]))
    assert truth_table(elaborate(tools, shipped).netlist) == truth_table(netlist)


def test_a_fused_adder_tree_leaves_no_dead_nodes(tools):
    text = """module m(input [11:0] a, b, output [7:0] y);
      wire [7:0] node [0:6];
      for (genvar i = 0; i < 4; i++) assign node[3 + i] = a[3 * i +: 3] * b[3 * i +: 3];
      for (genvar i = 0; i < 3; i++) assign node[i] = node[2 * i + 1] + node[2 * i + 2];
      assign y = node[0];
    endmodule"""
    case = Case(tools, design(text))
    site = find_sites(case.circuit.netlist, case.layout.replaceable)[0]
    patches = [site.build(site.first("adp")[0])]
    assert "node" not in spliced(case, patches)
    assert case.verdict(case.ship(patches)) == "proved"


def test_registers_with_one_asynchronous_reset_stay_in_one_process(tools):
    text = """module m(input clk, rst_n, go, input [3:0] a, output reg [7:0] y, output reg [3:0] b, k);
      always @(posedge clk or negedge rst_n)
        if (!rst_n) begin y <= 1; b <= 2; k <= 3; end
        else begin if (go) b <= a; y <= a * b; end
    endmodule"""
    case = Case(tools, design(text))
    assert spliced(case, case.patches()).count("always") == 1
    assert case.verdict(case.ship(case.patches())) == "proved"
