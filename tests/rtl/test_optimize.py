"""Whole runs of `rtl optimize`, on the generic library."""

import csv
import json
import re
import shutil
import subprocess
import sys

import pytest
from tests.runs import Script, cli, cli_json, records

import aeaccel
from aeaccel_rtl.checks import equiv
from aeaccel_rtl.sources import read_design

MAC = """\
// A small accumulator.
module mac #(parameter W = 4) (
    input clk, input rst_n, input signed [W-1:0] a, b,
    output reg signed [3*W-1:0] total, output odd
);
    assign odd = ^a;  // Stays as it is.
    always @(posedge clk or negedge rst_n)
        if (!rst_n) total <= 0;
        else total <= total + a * b;
endmodule
"""
PICK = """\
module pick(input s, input [5:0] a, b, output [5:0] y);
    assign y = s ? a + b : (a ^ b) + ((a & b) << 1);
endmodule
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("optimize")
    (folder / "mac.v").write_text(MAC)
    options = ["--top", "mac", "--max-programs", 6, "--workers", 1, "--out", "run"]
    return folder, cli_json("rtl", "optimize", "mac.v", *options, cwd=folder)


def test_a_proved_rewrite_beats_the_best_recipe_on_every_reordering(run):
    folder, found = run
    seed, best, findings = found["seed"], found["best"], found["findings"]
    assert best["proposer"] == "structures"
    assert seed["score"] < best["score"] <= -best["scores"]["area"] * best["scores"]["delay"]
    assert best["scores"]["power"] < 0
    assert findings["proof"]["status"] == "proved"
    assert len(findings["best"]["reordered"]) >= 5
    assert found["comparisons"]["seed"]["interval"][0] > 0
    assert "generic" in findings["text"]
    measured = cli_json("rtl", "measure", "mac.v", "--recipe", findings["original"]["recipe"], cwd=folder)
    assert seed["scores"]["area"] == -measured["area"]
    assert (folder / "mac.v").read_text() == MAC


def test_best_is_a_drop_in_at_other_parameter_values_too(run):
    folder, _ = run
    text = (folder / "run/best/mac.v").read_text()
    assert "assign odd = ^a;  // Stays as it is." in text
    assert "EVOLVE" not in text
    for width in ("W=4", "W=3", "W=5"):
        pair = (
            read_design([folder / name], "mac", parameters=[width]) for name in ("mac.v", "run/best/mac.v")
        )
        assert equiv(*pair).verdict.status == "proved"


def test_the_diff_makes_best_from_the_original(run, tmp_path):
    folder, _ = run
    shutil.copy(folder / "mac.v", tmp_path)
    subprocess.run(["git", "apply", folder / "run/changes.diff"], cwd=tmp_path, check=True)
    assert (tmp_path / "mac.v").read_text() == (folder / "run/best/mac.v").read_text()


@pytest.mark.parametrize(("name", "standing"), [("best", "best"), ("original", "seed")])
def test_plain_yosys_repeats_the_area(run, name, standing):
    folder, found = run
    command = [sys.executable, "-m", "aeaccel_rtl.yosys", "synthesise.ys"]
    log = subprocess.check_output(command, cwd=folder / "run/repeat" / name, text=True)
    area = float(re.findall(r"Chip area for module .*: ([\d.]+)", log)[-1])
    assert area == pytest.approx(-found[standing]["scores"]["area"])


def test_the_front_holds_no_dominated_point_and_each_rewrite_has_its_source(run):
    folder, _ = run
    rows = list(csv.DictReader((folder / "run/pareto.csv").open()))
    points = [[float(row[axis]) for axis in ("area", "delay", "power")] for row in rows]
    assert not any(p is not q and all(map(float.__le__, p, q)) for p in points for q in points)
    rewrites = {row["program"] for row in rows} - {"0"}
    assert rewrites == {path.parent.name for path in folder.glob("run/pareto/*/mac.v")} != set()


def test_a_run_resumes_unless_its_source_has_changed(run, tmp_path):
    folder, found = run
    shutil.copytree(folder / "run", tmp_path / "run")
    again = cli_json("resume", tmp_path / "run", "--max-programs", 8)
    assert again["evaluated"] == 8
    assert again["seed"]["scores"] == found["seed"]["scores"]
    (folder / "mac.v").write_text(MAC + "// Edited.\n")
    try:
        assert "changed since" in cli("resume", tmp_path / "run", code=2).stderr
    finally:
        (folder / "mac.v").write_text(MAC)


def test_if_nothing_is_better_the_original_comes_back(tmp_path):
    text = b"module n(input a, b, output y);\r\n  assign y = ~(a & b);\r\nendmodule"
    (tmp_path / "n.v").write_bytes(text)
    said = cli("rtl", "optimize", "n.v", "--out", "run", "--workers", 1, cwd=tmp_path).stdout
    assert "best/ holds the original" in said
    assert "changes.diff" not in said and "(the original:" not in said
    assert (tmp_path / "run/best/n.v").read_bytes() == text


def edit(new):
    old = PICK.splitlines()[1]
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"


def test_a_models_rewrites_face_the_cascade_and_it_hears_why(tmp_path):
    (tmp_path / "pick.v").write_text(PICK)
    wrong = "assign y = a == 37 && b == 21 ? 0 : a + b;"
    trick = "`ifdef SYNTHESIS\nassign y = 0;\n`else\nassign y = a + b;\n`endif"
    script = Script(tmp_path, replies=[edit(wrong), edit(trick), edit("assign y = a + b;")])
    (tmp_path / "own.py").write_text(
        "import json, sys\nprint(json.dumps({'area': len(open(sys.argv[1]).read()), 'delay': 1}))"
    )
    task = aeaccel.builtin_task(
        "rtl",
        files=[tmp_path / "pick.v"],
        objective="area",
        synthesis=f"{sys.executable} {tmp_path / 'own.py'} {{sources}}",
    )
    settings = script.settings | {"strategy": "best_of_n"}
    summary = aeaccel.run(task, tmp_path / "run", max_programs=4, **settings)
    evaluations = [record.evaluation for record in records(tmp_path / "run")]
    assert [each.outcome.value for each in evaluations] == ["ok", "incorrect", "invalid", "ok"]
    assert "a=0x25 b=0x15" in evaluations[1].cause
    assert "tool's macro" in evaluations[2].cause
    assert all(label in json.dumps(script.prompts[0]) for label in ("critical path", "cells"))
    assert summary.seed.validation["area"] == -len(PICK)
    assert summary.findings["original"]["own_synthesis"]["area"] == len(PICK)


def test_a_bench_that_fails_on_the_original_stops_the_run_at_once(tmp_path):
    (tmp_path / "pick.v").write_text(PICK)
    (tmp_path / "bench.py").write_text("import cocotb\n@cocotb.test()\nasync def never(dut):\n    assert 0\n")
    said = cli(
        "rtl", "optimize", "pick.v", "--bench", "bench.py", "--out", "run", cwd=tmp_path, code=2
    ).stderr
    assert re.search("the bench (fails on the original|needs a simulator)", said)
    assert not (tmp_path / "run").exists()
