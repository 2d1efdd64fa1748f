import json
import math
import pickle
import re
import shutil
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from tests.rtl.designs import design

from aeaccel import CandidateError, InputError
from aeaccel_hardware import GENERIC_LIBRARY
from aeaccel_rtl.confined import open_tools
from aeaccel_rtl.datasets import IHP_FILE, IHP_SG13G2
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.synthesis import Flow, Goal, Recipe, read_library, recipes, retime, sweep, tool_folders

OSU = Path("/usr/share/qflow/tech/osu018/osu018_stdcells.lib")
MAC = """module mac(input signed [3:0] a, b, input signed [9:0] c, output signed [9:0] y);
    wire signed [7:0] product = a * b;
    assign y = product + c;
endmodule"""
ADDER = "module adder(input [7:0] a, b, output [7:0] y); assign y = a + b; endmodule"
CLOCKED = """module clocked(input clk, rst_n, write, input [3:0] a, input at,
        output reg [5:0] total, output [3:0] y);
    reg [3:0] memory [0:1];
    always @(posedge clk) if (write) memory[at] <= a;
    always @(posedge clk or negedge rst_n) if (!rst_n) total <= 5; else total <= total + y;
    assign y = memory[!at];
endmodule"""
XOR = "module m(input a, b, output y); assign y = a ^ b; endmodule"
LOOP = "module m(input a, b, output y); assign y = a ^ (y & b); endmodule"
SMALL, FAST = Recipe.parse("default/ripple/area"), Recipe.parse("booth-tree/sklansky/delay")
needs_opensta = pytest.mark.skipif(not shutil.which("sta"), reason="needs OpenSTA")


@pytest.fixture(scope="module", params=["generic", "ihp", "osu"])
def liberty(request):
    path = {"generic": None, "ihp": IHP_SG13G2.find(IHP_FILE), "osu": OSU}[request.param]
    if request.param != "generic" and not (path and path.exists()):
        pytest.skip(f"needs the {request.param} library")
    return path


def make_flow(path=None, objective="adp", intent=None, **conditions):
    return Flow(read_library(path), Goal(objective), intent or Intent(), **conditions)


def measure(tools, text, recipe=SMALL, order=0, flow=None):
    return (flow or make_flow()).measure(tools, elaborate(tools, design(text)), recipe, order)


def yosys(folder, files, *commands):
    for name, text in files.items():
        (folder / name).write_text(text)
    code = "import sys; from pyosys import libyosys as y; y.run_pass(sys.argv[1], y.Design())"
    done = subprocess.run(
        [sys.executable, "-c", code, "; ".join(commands)],
        cwd=folder,
        env={"TMPDIR": str(folder)},
        capture_output=True,
        text=True,
        check=True,
    )
    return float(re.findall(r"Chip area .*: (\S+)", done.stdout)[-1]), done.stdout


@pytest.mark.parametrize(
    ("text", "recipe", "order"), [(MAC, FAST, 0), (CLOCKED, SMALL, 3)], ids=["mac", "clocked"]
)
def test_plain_yosys_repeats_the_figures(tools, tmp_path, liberty, text, recipe, order):
    flow = make_flow(liberty)
    figures = measure(tools, text, recipe, order, flow)
    if liberty:
        shutil.copy(liberty, tmp_path)
    files = {**design(text).files, **flow.script(design(text), recipe, order)}
    area, log = yosys(tmp_path, files, "script synthesise.ys")
    assert area == pytest.approx(figures.area)
    if text is MAC:
        assert float(re.findall(r"Delay *= *(\S+) ps", log)[-1]) / 1000 == pytest.approx(
            figures.delay, rel=0.05
        )


@needs_opensta
@pytest.mark.parametrize("text", [MAC, CLOCKED], ids=["mac", "clocked"])
def test_opensta_agrees_on_the_delay(liberty, text):
    flow = make_flow(liberty)
    with open_tools(read=tool_folders()) as tools:
        figures = measure(tools, text, FAST, flow=flow)
        found = retime(tools, flow.library, figures, design(text), Intent(), None)
    assert found["delay"] == pytest.approx(figures.delay, abs=2e-4)


@needs_opensta
def test_the_users_sdc_sets_the_slack_and_its_faults_are_named():
    library, sdc = read_library(None), "create_clock -name c -period {} [get_ports {}]\r\n"
    with open_tools(read=tool_folders()) as tools:
        figures = measure(tools, CLOCKED)

        def slack(text):
            return retime(tools, library, figures, design(CLOCKED), Intent(), text)["slack"]

        assert slack(sdc.format(5, "clk")) - slack(sdc.format(3, "clk")) == pytest.approx(2, abs=1e-3)
        for text, cause in [
            ("nonsense", "nonsense"),
            (sdc.format(5, "ck"), "'ck' not found"),
            ("", "no path"),
        ]:
            with pytest.raises(InputError, match=cause):
                slack(text)


def test_without_opensta_only_an_sdc_is_an_error(tools, monkeypatch):
    arguments = tools, read_library(None), measure(tools, ADDER), design(ADDER), Intent()
    monkeypatch.setenv("PATH", "")
    assert retime(*arguments, None) is None
    with pytest.raises(InputError, match="needs OpenSTA"):
        retime(*arguments, "create_clock")


def test_power_is_what_the_library_gives_by_hand(tools):
    """A NAND's output switches in 3/8 of cycles, and each input in half. The supply is 1 V."""
    figures = measure(tools, "module m(input a, b, output y); assign y = ~(a & b); endmodule")
    picojoules = (2 * 0.5 * 0.002 + 3 / 8 * 0.004) / 2 + 3 / 8 * 0.001
    assert figures.cells == {"NAND2_X1": 1}
    assert figures.power == pytest.approx(picojoules * 0.1 + 2e-6, rel=0.03)


def test_power_is_taken_with_the_reset_released(tools):
    text = """module m(input clk, run, output reg [3:0] n);
        always @(posedge clk) n <= run ? n + 4'd1 : 4'd0;
    endmodule"""
    counting, held = (
        measure(tools, text, flow=make_flow(intent=Intent(reset=r))).power for r in ("!run", "run")
    )
    assert counting > 1.2 * held


def test_a_heavier_load_and_a_weaker_driver_slow_a_design(tools):
    usual = measure(tools, ADDER).delay
    assert measure(tools, ADDER, flow=make_flow(load=0.05)).delay > usual
    assert measure(tools, ADDER, flow=make_flow(driver="INV_X1")).delay > usual
    with pytest.raises(InputError, match="no buffer or inverter"):
        make_flow(driver="DFF_X1")


def test_registers_memories_and_latches_count_in_the_area(tools, liberty):
    flow = make_flow(liberty)
    latch = "module m(input g, d, output logic q); always_latch if (g) q = d; endmodule"
    for text, bits in [(CLOCKED, 14), (latch, 1)]:
        figures = measure(tools, text, flow=flow)
        assert sum(count for name, count in figures.cells.items() if flow.library.cells[name].state) == bits


def test_a_black_box_stays_and_is_named(tools):
    text = """module m(input [1:0] a, output y);
        wire t; macro box(.i(a[0] ^ a[1]), .o(t)); assign y = !t;
    endmodule
    (* blackbox *) module macro(input i, output o); endmodule"""
    figures = measure(tools, text)
    assert figures.black_boxes == ("macro",)
    assert len(figures.cells) == 3
    assert re.search(r"macro\s+box", figures.netlist)


def test_a_tri_state_driver_stays_and_an_asynchronous_load_is_mapped(tools):
    text = """module m(input clk, load, v, d, drive, output y);
        reg q;
        always @(posedge clk or posedge load) if (load) q <= v; else q <= d;
        assign y = drive ? q : 1'bz;
    endmodule"""
    figures = measure(tools, text)
    assert figures.black_boxes == ("$_TBUF_",)
    assert figures.cells["DFFRS_X1"] == 1


def test_a_loop_is_rejected(tools):
    with pytest.raises(CandidateError, match="loop"):
        measure(tools, LOOP)


def test_the_path_has_the_sources_names(tools):
    text = """module m(input [2:0] a, b, output y);
        wire first = a[0] ^ b[0], second = first ^ a[1] & b[1];
        assign y = second ^ (a[2] | b[2]);
    endmodule"""
    path = measure(tools, text, Recipe.parse("direct/ripple/area-light")).path
    cells, points = path.split(" ns: ")
    assert re.fullmatch(r"\d cells \(\d XN?OR2_X1.*\), \S+", cells)
    assert re.fullmatch(r"[ab]\[0\] \S+ > ~?first \S+ > ~?second \S+ > y \S+", points)
    assert re.search(r"register ~?total\[\d\] [\d.]+$", measure(tools, CLOCKED).path)


def test_orders_differ_and_each_repeats(tools):
    first = [measure(tools, MAC, FAST, order) for order in range(4)]
    assert len({(figures.area, figures.delay) for figures in first}) > 2
    assert measure(tools, MAC, FAST, 2) == first[2]


def test_a_sweep_is_sorted_repeatable_and_no_worse_than_stock_yosys(tools, tmp_path, monkeypatch):
    monkeypatch.setattr(sweep, "_BUDGET", 0)
    monkeypatch.setattr(sweep, "_LEADERS", 1)
    monkeypatch.setattr(sweep, "ADDERS", ["brent-kung", "ripple"])
    flow, circuit = make_flow(objective="area"), elaborate(tools, design(MAC))
    found = pickle.loads(pickle.dumps(flow.sweep(tools, circuit, jobs=2)))
    assert [figures.area for figures in found] == sorted(figures.area for figures in found)
    assert not found.skipped
    for figures in (found[0], found[len(found) // 2], found[-1]):
        assert flow.measure(tools, circuit, figures.recipe) == figures
    files = {**circuit.design.files, **flow.script(circuit.design, SMALL)}
    stock = "read_verilog -sv design.sv; synth -booth; abc -liberty generic.lib; stat -liberty generic.lib"
    assert found[0].area <= yosys(tmp_path, files, stock)[0]


def test_a_baseline_maps_only_what_no_earlier_one_of_the_same_job_has(tools, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(sweep, "SCRIPTS", ["area", "delay"])
    circuit, mapped, run = elaborate(tools, design(XOR)), [], sweep.confined

    def counting(tools, function, job, work, *rest):
        mapped.extend(work)
        return run(tools, function, job, work, *rest)

    def baseline(flow, circuit=circuit):
        mapped.clear()
        return flow.baseline(tools, circuit, 1), bool(mapped)

    monkeypatch.setattr(sweep, "confined", counting)
    fresh = make_flow().sweep(tools, circuit)
    assert baseline(make_flow()) == (fresh, True)
    assert baseline(make_flow()) == (fresh, False)
    (kept,) = tmp_path.glob("aeaccel/recipes/*")
    results = json.loads(zlib.decompress(kept.read_bytes())) | {fresh[0].recipe.name: {"error": "disk full"}}
    for damaged in (zlib.compress(json.dumps(results).encode()), kept.read_bytes()[:50]):
        kept.write_bytes(damaged)
        assert baseline(make_flow()) == (fresh, True)
    (tmp_path / "leaky.lib").write_text(GENERIC_LIBRARY.read_text().replace('"1nW"', '"1uW"'))
    assert baseline(make_flow(tmp_path / "leaky.lib"))[0][0].power > fresh[0].power
    assert baseline(make_flow(load=1))[0][0].delay > fresh[0].delay
    assert baseline(make_flow(), elaborate(tools, design(XOR.replace("^", "&"))))[0][0].area < fresh[0].area
    monkeypatch.setenv("XDG_CACHE_HOME", str(kept))  # No folder can be made there.
    assert baseline(make_flow()) == (fresh, True)


def test_a_sweep_leaves_out_recipes_that_cannot_differ(tools):
    circuit = elaborate(
        tools, design("module m(input [3:0] a, b, output [3:0] y); assign y = a & ~b; endmodule")
    )
    found = make_flow().sweep(tools, circuit)
    assert len(found) <= 2 * len(recipes.SCRIPTS)
    assert "every one" in found.scope


def test_a_large_design_goes_one_axis_at_a_time(tools, monkeypatch):
    monkeypatch.setattr(sweep, "LARGE_GATES", 10)
    found = make_flow(objective="delay").sweep(tools, elaborate(tools, design(ADDER)))
    assert "one axis at a time" in found.scope
    assert found[0].delay < measure(tools, ADDER).delay


def test_a_sweep_fails_with_the_cause_if_every_recipe_does(tools):
    circuit = elaborate(tools, design(LOOP))
    with pytest.raises(CandidateError, match=r"no recipe .* loop"):
        make_flow().sweep(tools, circuit)


def test_designs_in_time_cost_less_than_late_ones_and_no_gates_cost_a_finite_amount(tools):
    empty = measure(tools, "module m(input a, output y); assign y = 0; endmodule")
    assert (empty.area, empty.delay) == (0, 0)
    assert math.isfinite(math.log(Goal("adp").cost(empty)))
    ranked = [replace(empty, area=a, delay=d) for a, d in [(5, 2), (1e9, 1), (9, 2.001), (1, 3)]]
    assert sorted([ranked[i] for i in (2, 3, 1, 0)], key=Goal("area", max_delay=2).cost) == ranked


def test_bad_names_are_refused():
    assert Recipe.parse(FAST.name) == FAST
    for make in (lambda: Recipe.parse("booth"), lambda: Goal("speed"), lambda: Goal("area", 0)):
        with pytest.raises(InputError):
            make()


@pytest.mark.parametrize("text", [MAC, CLOCKED], ids=["mac", "clocked"])
def test_a_netlist_is_proved_and_a_broken_one_is_not(tools, liberty, text):
    flow, circuit = make_flow(liberty), elaborate(tools, design(text))
    figures = flow.measure(tools, circuit, FAST)
    assert flow.check_netlist(tools, circuit, figures) is None
    broken = replace(figures, netlist=figures.netlist.replace("(a[1])", "(a[2])"))
    doubt = flow.check_netlist(tools, circuit, broken)
    assert "differs" in doubt
    assert doubt.refuted == (text is MAC)


def test_every_script_maps_on_every_library(tools, liberty):
    found = make_flow(liberty).sweep(tools, elaborate(tools, design(XOR)))
    assert {figures.recipe.script for figures in found} == set(recipes.SCRIPTS)


def test_recipes_that_fail_are_skipped(tools, tmp_path):
    """ABC's `map` aborts on cells that take no time."""
    text = re.sub(
        r"(cell_\w+ \(delay\) \{ values) [^;]*",
        r'\1 ("0,0,0", "0,0,0", "0,0,0")',
        GENERIC_LIBRARY.read_text(),
    )
    (tmp_path / "instant.lib").write_text(text)
    found = make_flow(tmp_path / "instant.lib").sweep(tools, elaborate(tools, design(XOR)))
    assert "default/brent-kung/delay-map" in found.skipped
    assert "failed" in found.scope
    assert found[0].area > 0


def test_a_simulator_runs_the_netlist_on_the_librarys_models(tools, simulators, icarus, tmp_path, liberty):
    """The total starts at 5, and gains the stored 3 in each of four cycles."""
    bench = """module bench;
        reg clk = 0, rst_n = 1, at = 0;
        wire [5:0] total;
        clocked dut(.clk(clk), .rst_n(rst_n), .write(1'b1), .a(4'd3), .at(at), .total(total), .y());
        initial begin
            #1 rst_n = 0;
            repeat (4) begin #1 clk = !clk; #1 at = at ^ clk; end
            rst_n = 1;
            repeat (8) #1 clk = !clk;
            $display("total=%0d", total);
        end
    endmodule"""
    flow = make_flow(liberty)
    (tmp_path / "all.v").write_text(
        "\n".join([bench, measure(tools, CLOCKED, flow=flow).netlist, flow.library.models])
    )
    program = simulators.program(icarus)
    subprocess.run([program, "-g2005", "-s", "bench", "all.v"], cwd=tmp_path, check=True)
    assert b"total=17" in subprocess.check_output([program.with_name("vvp"), "a.out"], cwd=tmp_path)
