import pytest

from aeaccel import CandidateError, Outcome
from aeaccel_hardware import DESIGNS
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.simulation import run_bench

BUGS = [
    ("mac_int8", "signed [WIDTH-1:0]     b", "[WIDTH-1:0] b"),
    ("mac_int8", "assign y =", "assign y = c == 0 ? 32'sbx :"),
    ("dot4_int8", "[2*WIDTH+1:0] y", "[2*WIDTH:0] y"),
    ("dot4_int8", "a3 * b3", "a3 * b2"),
    ("fma_bf16", "|c_moved[7:0]", "1'b0"),
    ("fma_bf16", "(normal[21] || |normal[19:0])", "1"),
    ("fma_fp8", "p_sign & c[7]", "p_sign"),
    ("fma_fp8", "|normal[30:0]", "|normal[30:24]"),
    ("systolic_cell", "product    <= 0;", ""),
    ("systolic_array", "sum[0][c] = 0", "sum[0][c] = c == 3"),
    ("adder32", "{cout, sum} = a", "sum = a"),
]


def texts(paths):
    return {path.name: path.read_text() for path in paths}


def design(name, old="", new=""):
    files = texts(DESIGNS[name].files)
    assert old in files[f"{name}.v"]
    files[f"{name}.v"] = files[f"{name}.v"].replace(old, new, 1)
    return Design(files, tuple(files), DESIGNS[name].top)


@pytest.fixture
def bench(simulator_tools, simulators):
    def run(design, simulator):
        return run_bench(simulator_tools, simulators, design, texts(DESIGNS[design.top].bench), simulator)

    return run


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_elaborates_and_has_the_clock_and_reset_that_it_names(simulator_tools, name):
    inputs = elaborate(simulator_tools, design(name)).netlist.inputs
    assert {DESIGNS[name].clock, DESIGNS[name].reset} - {None} == {"clk", "rst"} & set(inputs)


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_passes_its_bench_on_icarus(bench, icarus, name):
    assert bench(design(name), icarus) == 1


def test_designs_pass_on_verilator_and_a_bug_fails_there_too(bench, verilator):
    """One test, so that parallel workers do not each compile Verilator's runtime."""
    assert bench(design("fma_fp8"), verilator) == 1
    assert bench(design("systolic_cell"), verilator) == 1
    with pytest.raises(CandidateError, match="should be"):
        bench(design("systolic_cell", "if (load)", ""), verilator)


@pytest.mark.parametrize(("name", "old", "new"), BUGS)
def test_a_planted_bug_fails_the_bench(bench, icarus, name, old, new):
    with pytest.raises(CandidateError, match=r"should be|too narrow") as caught:
        bench(design(name, old, new), icarus)
    assert caught.value.outcome is Outcome.INCORRECT
