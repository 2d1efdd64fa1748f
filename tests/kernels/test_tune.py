import json
import math
import runpy
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from tests.kernels import made_up
from tests.kernels.test_cli import EXAMPLES, kernels
from tests.runs import Script

from aeaccel import Evaluation, Outcome, Program, Sandbox, builtin_task, evaluate, run
from aeaccel_kernels import cascade
from aeaccel_kernels.adapters import direct
from aeaccel_kernels.findings import Findings, geometric_mean
from aeaccel_kernels.menus import Menu, load_menus
from aeaccel_kernels.on_demand import measure, wanted_shapes
from aeaccel_kernels.sweep import Sweep
from aeaccel_kernels.table import embedded_table
from aeaccel_kernels.timer import Timer

SCRIPTED = str(Path(__file__).with_name("scripted.py"))
WITHOUT_COMPILERS = (
    "import sys; sys.modules.update(triton=None, jax=None); from aeaccel.cli import main; main()"
)


def aeaccel(*words, cwd):
    return subprocess.check_output([sys.executable, "-c", WITHOUT_COMPILERS, *words], cwd=cwd, text=True)


def menu(family, weight=1.0, library=None):
    return Menu({"n": family}, [{"b": 1}, {"b": 2}], [2.0, 1.0], "test", str(family), weight, library)


def test_a_tune_resumes_elsewhere_and_reports_what_its_heuristic_achieves(tmp_path):
    (tmp_path / "t.csv").write_text(made_up.text())
    counts = "".join(f"{m},{n},{k},{m}\n" for m, n, k in made_up.SHAPES)
    (tmp_path / "s.csv").write_text(f"m,n,k,count\n{counts}")
    (tmp_path / "mine.py").write_text("def rank(problem, configs):\n    return configs[::-1]\n")
    options = "--table t.csv --shapes s.csv --heuristic mine.py --max-programs 1 --workers 1 --out run"
    first = json.loads(aeaccel("kernels", "tune", *options.split(), "--json", cwd=tmp_path))
    test = [each for each in load_menus(tmp_path / "t.csv").menus if each.split == "test"]

    def score(rank):
        speeds = [min(m.times) / m.times[m.configs.index(rank(m.problem, m.configs)[0])] for m in test]
        return math.exp(np.average(np.log(speeds), weights=[m.problem["M"] for m in test]))

    mine = score(lambda problem, configs: configs[::-1])
    assert first["findings"]["score"] == pytest.approx(mine)
    assert mine < 1

    aeaccel("resume", ".", "--max-programs", "3", cwd=tmp_path / "run")
    summary = json.loads(aeaccel("status", "run", "--json", cwd=tmp_path))
    found, best = summary["findings"], score(runpy.run_path(tmp_path / "run/best/heuristic.py")["rank"])
    assert summary["evaluated"] > 1
    assert (found["score"], summary["best"]["test"]["score"]) == pytest.approx((best, best))
    assert found["baselines"]["your heuristic"]["speedup"] == pytest.approx(best / mine)
    assert found["text"] in aeaccel("status", "run", cwd=tmp_path)


def test_findings_weigh_shapes_and_compare_the_library_where_it_was_timed():
    test = [menu(0, 1), menu(1, 49, library=0.5), menu(2, 50, library=2.0)]
    found = Findings(test, ["Mind this."])(
        {
            "best": Evaluation({"top3": 1.0}, cases=(0.25, 0.5, 1.0)),
            "seed": Evaluation({"top3": 0.9}, cases=(0.125, 0.25, 0.5)),
            "broken": Evaluation.failure(Outcome.CRASHED, "no"),
        }
    )
    assert (found["score"], found["p5"], found["interval"]) == (pytest.approx(0.5**0.51), 0.5, None)
    assert [(miss["problem"], miss["fastest"]) for miss in found["worst"]] == [
        ({"n": n}, {"b": 2}) for n in (0, 1)
    ]
    assert {name: each["speedup"] for name, each in found["baselines"].items()} == {"seed": pytest.approx(2)}
    assert found["library"]["speedup"] == pytest.approx((0.25**49 * 2**50) ** (1 / 99))
    assert "library (2 shapes)" in found["text"]
    assert "Note: Mind this." in found["text"]


def test_the_interval_covers_the_truth_though_related_shapes_move_together(monkeypatch):
    monkeypatch.setattr("aeaccel_kernels.findings.RESAMPLES", 300)
    rng, menus = np.random.default_rng(0), [menu(family) for family in range(12) for _ in range(10)]
    trials = [np.exp(rng.normal(0, 0.1, 12).repeat(10) + rng.normal(0, 0.01, 120)) for _ in range(300)]
    intervals = [geometric_mean(menus, ratios)[1] for ratios in trials]
    assert 0.91 < np.mean([low < 1 < high for low, high in intervals]) < 0.99


def test_measuring_on_demand_reuses_cells_and_leaves_earlier_tables_alone(tmp_path):
    def table(text):
        (tmp_path / "s.csv").write_text(text)
        with closing(Sweep(SCRIPTED, timer, tmp_path / "cache.csv.gz")) as sweep:
            return measure(sweep, wanted_shapes(SCRIPTED, tmp_path / "s.csv", None))

    with (
        Sandbox(cascade.profile(SCRIPTED, [], unsafe=False)) as sandbox,
        closing(Timer(sandbox, SCRIPTED, timeout=30, bench="scripted.py")) as timer,
    ):
        first = table("n\n2\n3\n")
        before = load_menus(first).menus
        after = load_menus(table("n,split\n3,test\n4,train\n5,train\n")).menus
        assert table("n\n2\n3\n") == first
    assert load_menus(first).menus == before
    assert {each.split for each in before} == {"train", "test"}
    assert [(each.problem["n"], each.split) for each in after] == [(3, "test"), (4, "train"), (5, "train")]
    assert after[0].times == before[1].times  # The stand-in never gives a time twice.


def test_dtypes_multiply_shapes_that_have_none_and_filter_the_rest(tmp_path):
    def dtypes(text, wanted):
        (tmp_path / "s.csv").write_text(text)
        return [shape.problem["dtype"] for shape in wanted_shapes("gemm", tmp_path / "s.csv", wanted)]

    assert dtypes("m,n,k\n8,64,64\n", "float16,bfloat16") == ["float16", "bfloat16"]
    assert dtypes("m,n,k,dtype\n8,64,64,float16\n8,64,64,bfloat16\n", "float16") == ["float16"]


def test_with_no_gpu_a_live_tune_names_what_can_run():
    result = kernels("tune", "--kernel", EXAMPLES / "softmax.py", "--shapes", EXAMPLES / "shapes.csv")
    assert result.returncode == 2
    assert "needs an NVIDIA GPU" in result.stderr
    assert "tune --table" in result.stderr


def test_a_candidate_cannot_read_an_embedded_table_or_rank_only_some_configs():
    task = builtin_task("tiling", embedded="pallas-gemm")
    peek = f"len(functools.__builtins__['open']({str(embedded_table('pallas-gemm'))!r}, 'rb').read())"

    def result(returned):
        text = f"import functools\ndef rank(problem, configs):\n    return {returned}\n"
        return evaluate(task, Program.parse({"heuristic.py": text}, strict=False), workers=1)

    assert result("configs").ok
    assert "PermissionError" in result(f"{peek} and configs").insights["error"]
    assert result("configs[:1]").outcome == "incorrect"


def test_the_heuristic_knows_a_dtype_by_the_name_that_the_adapters_pass(tmp_path):
    """Whatever the table calls the column, or its values."""
    best = {"fp16": 1, "torch.bfloat16": 8}
    rows = [f"{100 * n},{d},{w},{1 + (w != best[d])}\n" for n in range(1, 30) for d in best for w in (1, 8)]
    (tmp_path / "t.csv").write_text("n,Precision,num_warps,time\n" + "".join(rows))
    task = builtin_task("tiling", table=tmp_path / "t.csv", problem_columns="n,precision")
    run(task, tmp_path / "run", max_programs=2, workers=1)
    rank = runpy.run_path(tmp_path / "run/best/heuristic.py")["rank"]
    launch = direct(rank, [{"num_warps": 1}, {"num_warps": 8}], lambda problem, config: config["num_warps"])
    assert [launch({"n": 450, "Precision": dtype}) for dtype in ("float16", "bfloat16")] == [1, 8]


def test_a_table_of_one_shape_gives_no_traceback(tmp_path, capfd):
    (tmp_path / "t.csv").write_text(
        "split,m,n,k,block_m,block_n,time\ntrain,64,64,64,16,16,2\ntrain,64,64,64,32,32,1\n"
    )
    summary = run(
        builtin_task("tiling", table=tmp_path / "t.csv"), tmp_path / "run", max_programs=2, workers=1
    )
    assert summary.best.score == 1
    assert "Traceback" not in capfd.readouterr().err


def test_a_model_joins_the_search_only_if_one_is_named(tmp_path):
    (tmp_path / "t.csv").write_text(made_up.text())
    task, options = builtin_task("tiling", table=tmp_path / "t.csv"), {"max_programs": 2, "workers": 1}
    assert set(run(task, tmp_path / "a", **options).proposers) == {"terms"}
    assert set(run(task, tmp_path / "b", models=[Script(tmp_path).spec], **options).proposers) == {"model"}


@pytest.mark.parametrize("split", ["", "train"])
def test_a_note_is_printed_once_with_or_without_a_test_half(tmp_path, split):
    head, *rows = made_up.text().splitlines()
    lines = [f"{head},split", *(f"{row},{split}" for row in rows)] if split else [head, *rows]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    result = kernels("tune", "--table", tmp_path / "t.csv", "--max-programs", "1", "--out", tmp_path / "run")
    assert (result.stdout + result.stderr).count("Note: Device facts") == 1


@pytest.mark.parametrize(("tile", "noted"), [("TILE_N", False), ("tile_cols", True)])
def test_a_note_tells_of_names_that_hide_a_gemm(tmp_path, tile, noted):
    (tmp_path / "t.csv").write_text(made_up.text().replace("BLOCK_N", tile))
    notes = builtin_task("tiling", table=tmp_path / "t.csv").findings.notes
    assert any("For a GEMM, name the columns" in note for note in notes) == noted
