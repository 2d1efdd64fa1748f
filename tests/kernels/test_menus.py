import csv
import gzip
import os
import random
import shlex
import statistics
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from tests.kernels import made_up

from aeaccel import InputError
from aeaccel_kernels.menus import load_menus
from aeaccel_kernels.readers import Columns
from aeaccel_kernels.table import embedded_table

CLEAN = made_up.text()
DATA = Path(os.environ.get("AEACCEL_DATA", "absent"), "kernels")
needs_data = pytest.mark.skipif(not (DATA / "upstream").is_dir(), reason="needs AEACCEL_DATA")
LOG = (
    '{"shared_memory": 166912, "device_capa": [8, 0], "name": "mm", "numerical_features": ["m"]}\n'
    "m,k,n,mat1_dtype,mat1_stride_0,mat1_iscontig,using_tf32,choice,feedback\n"
) + "".join(
    f"8,16,32,torch.float32,16,True,True,{choice},{time}\n"
    for choice, time in [
        ("extern_mm", 0.5),
        ("type=triton_BLOCK-M=16_BLOCK-K=-1_BLOCK-N=32_numstages=3_numwarps=2", 0.75),
        ("type=triton_BLOCK-M=64_BLOCK-K=-1_BLOCK-N=32_numstages=3_numwarps=4", 0.25),
        ("type=triton_BLOCK-M=128_BLOCK-K=-1_BLOCK-N=32_numstages=3_numwarps=4", "inf"),
    ]
)


@pytest.fixture
def load(tmp_path):
    def load(text, *dtype, name="t.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return load_menus(tmp_path / name, *dtype, **options)

    return load


def with_column(name, value, text=CLEAN):
    head, *rows = text.splitlines()
    return "\n".join([f"{head},{name}", *(f"{row},{value(at, row)}" for at, row in enumerate(rows))]) + "\n"


def test_a_users_table_keeps_its_spelling_and_its_times(load):
    menus = load(CLEAN)
    assert menus.problem_columns == ["M", "N", "K", "dtype"]
    assert menus.config_columns == ["BLOCK_M", "BLOCK_N", "num_warps"]
    assert [tuple(menu.problem.values())[:3] for menu in menus.menus] == made_up.SHAPES
    for shape, menu in zip(made_up.SHAPES, menus.menus, strict=True):
        assert menu.times == [made_up.time_ms(*shape, *config.values()) for config in menu.configs]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffKernel time\r\n\r\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",4,", ",4.0,").replace("time_ms", "Latency (ms)"),
        CLEAN + CLEAN,
        "\n".join([made_up.HEADER, *random.Random(0).sample(CLEAN.splitlines()[1:], 96)]),
        with_column("TFLOPS,gpu,triton", lambda at, row: f"{at},H100,3.6"),
    ],
)
def test_spreadsheet_habits_and_extra_columns_change_nothing(load, text):
    assert load(text).menus == load(CLEAN).menus


@pytest.mark.parametrize(
    ("header", "cells"),
    [("time_us", ["2000", "3000"]), ("time", ["2 ms", "3000us"]), ("time,unit", ["0.002,s", "3e6,ns"])],
)
def test_times_become_milliseconds(load, header, cells):
    (menu,) = load(f"n,block,{header}\n1,16,{cells[0]}\n1,32,{cells[1]}\n").menus
    assert menu.times == pytest.approx([2, 3])


def test_repeats_give_their_median_and_failures_no_time(load):
    rows = ["16,5,ok", "16,1,ok", "16,90,ok", "16,inf,ok", "32,2,OK", "64,0.1,wrong", "65,-1,crashed"]
    rows += [f"{block},{time},ok" for block, time in enumerate(["", "NaN", "#N/A", "OOM", "Infinity"])]
    menus = load("n,block,time_ms,status\n" + "".join(f"1,{row}\n" for row in rows) + "2,16,3,ok\n")
    (menu,) = menus.menus
    assert (menu.configs, menu.times) == ([{"block": 16}, {"block": 32}], [5, 2])
    assert "1 problems with fewer than two timed configs" in menus.notes[-2] + menus.notes[-1]


def test_the_library_is_beside_the_menu_not_in_it(load):
    (menu,) = load("n,impl,block,ms\n1,cuBLAS,,1\n1,triton,16,2\n1,triton,32,3\n").menus
    assert (menu.times, menu.library_time) == ([2, 3], 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,2,3,float16,16,32,4,0\n", "line 98: a time of 0 is not above 0"),
        (CLEAN + "1,2,3,float16,16,32,4,-1\n", "line 98: a time of -1"),
        (CLEAN + "1,2,3,float16,16,32,4,fast\n", "line 98: time_ms is 'fast'"),
        (CLEAN + "1,,3,float16,16,32,4,1\n", "line 98: N is empty"),
        ("n,block,ms\n4k,16,1\n4k,32,2\n", "line 2: n is '4k'"),
        (CLEAN + "1,big,3,float16,16,32,4,1\n", "line 98: N is 'big'"),
        (CLEAN + "1,1.024,3,float16,16,32,4,1\n", "line 98: .* thousands or decimals"),
        ("n,block,time\n1,16,2 us\n1,32,3\n", "line 3: .* needs a unit"),
        (CLEAN.replace("time_ms", "cost"), "--time-column. It has: M, N, .*, num_warps, cost"),
        ("Messung\n\nn;block;Laufzeit [µs]\n1;16;2,5\n", "--time-column. It has: n, block, Laufzeit"),
        (with_column("mean_us", lambda at, row: 1), "time_ms and mean_us could each be the time"),
        (with_column("split", lambda at, row: ["train", "test"][at % 2]), "line 3: .* another split"),
        (with_column("split", lambda at, row: "later"), "line 2: split is 'later'"),
        (with_column("weight", lambda at, row: at), "line 3: .* another weight"),
        (with_column("weight", lambda at, row: -1), "line 2: weight is below 0"),
        (with_column("gpu", lambda at, row: ["H100", "A100"][at // 48]), "line 50: gpu changes"),
        (with_column("impl", lambda at, row: f"v{at % 2}"), "must name one kernel"),
        (CLEAN.replace("BLOCK_N", "group_size"), "not clear .*: group_size"),
        ("n,block,time_ms\n1,16,1\n2,32,1\n", "no problem has times for two configs"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(load, text, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        load(text)


def test_unknown_columns_are_refused_with_the_options_that_then_work(load):
    text = CLEAN.replace("K,", "Depth,", 1).replace("BLOCK_N", "Lanes")
    with pytest.raises(
        InputError, match=r"not clear .*: Depth,Lanes.* --problem-columns .* --config-columns"
    ):
        load(text)
    columns = Columns(["m", "n", "depth"], ["block_m", "lanes"], "Cost")
    menus = load(text.replace("time_ms", "cost"), columns=columns)
    assert (menus.problem_columns, menus.config_columns) == (["M", "N", "Depth"], ["BLOCK_M", "Lanes"])
    assert [menu.times for menu in menus.menus] == [menu.times for menu in load(CLEAN).menus]
    with pytest.raises(InputError, match="is a rate"):
        load(CLEAN.replace("time_ms", "tflops"), columns=Columns(time="tflops"))


@pytest.mark.parametrize("count", [2, 3, 7, 200])
def test_the_halves_are_even_and_transposes_stay_together(load, count):
    shapes = [shape for m in range(1, count + 1) for shape in ((m, 300, 400), (400, 300, m))]
    menus = load(made_up.text(shapes)).menus
    assert len({(min(menu.problem["M"], menu.problem["K"]), menu.split) for menu in menus}) == count
    assert abs(sum(menu.split == "test" for menu in menus) / 2 - count / 2) <= max(0.5, count / 10)


def test_a_family_can_be_named_and_a_tables_own_split_wins(load):
    menus = load(CLEAN, family=["n", "k"]).menus
    assert len({(menu.problem["N"], menu.problem["K"], menu.split) for menu in menus}) == 6
    own = load(
        with_column("Split", lambda at, row: "Test" if row.startswith("8,") else "train"), family=["N"]
    )
    assert {menu.problem["M"] for menu in own.menus if menu.split == "test"} == {8}
    assert "divides 3 families" in own.notes[-1]


def test_weights_come_from_a_column_or_from_counts_of_shapes(load, tmp_path):
    menus = load(with_column("weight", lambda at, row: int(row.split(",")[0]) - 8)).menus
    assert {menu.problem["M"]: menu.weight for menu in menus} == {100: 92, 700: 692, 5000: 4992}
    (tmp_path / "s.csv").write_text("Traffic\nm;n;Calls\n8;96;10\n8;96;20\n100;640;2\n9;9;8\n")
    menus = load(CLEAN, shapes=tmp_path / "s.csv")
    assert [(menu.problem["M"], menu.weight) for menu in menus.menus] == [
        (8, 15),
        (8, 15),
        (100, 1),
        (100, 1),
    ]
    assert any("1 of the 3 shapes in s.csv (20% of the calls)" in note for note in menus.notes)


def test_a_count_under_an_unknown_name_is_noted(load, tmp_path):
    (tmp_path / "s.csv").write_text("m,hits\n8,100\n700,1\n700,1\n")
    menus = load(CLEAN, shapes=tmp_path / "s.csv")
    assert {menu.problem["M"]: 6 * menu.weight for menu in menus.menus} == {8: 1, 700: 2}
    assert any("each row counts once" in note for note in menus.notes)


def test_dtypes_are_kept_by_name_and_a_slip_is_refused(load):
    text = CLEAN + CLEAN.replace("float16", "torch.bfloat16")
    assert {menu.problem["dtype"] for menu in load(text, "BFloat16").menus} == {"torch.bfloat16"}
    assert len(load(CLEAN, "float16,bfloat16").menus) == 24
    with pytest.raises(InputError, match=r"no problem has the dtype bfloat\. It has: float16"):
        load(CLEAN, "float16,bfloat")


def test_device_facts_come_from_options_then_the_table_then_the_card(load):
    assert load(CLEAN, name="mm_a100.csv").device == {"sm_count": 108, "shared_bytes": 166_912}
    menus = load(with_column("sm_count", lambda at, row: 58), shared_bytes=101_376)
    assert (menus.device, menus.notes) == ({"sm_count": 58, "shared_bytes": 101_376}, [])


def test_an_autoheuristic_log_reads_alone_and_zipped(load, tmp_path):
    menus = load(LOG, name="log.txt")
    (menu,) = menus.menus
    assert menu.problem == {"m": 8, "k": 16, "n": 32, "dtype": "tf32", "a_stride0": 16}
    assert menu.configs[0] == {"block_m": 16, "block_n": 32, "num_stages": 3, "num_warps": 2}
    assert (menu.times, menu.library_time, menus.device["sm_count"]) == ([0.75, 0.25], 0.5, 108)
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("a/one.txt", LOG)
        archive.writestr("a/two.txt", LOG.replace("0.75", "0.25"))
        archive.writestr("README", "Two runs.\n")
    assert load_menus(tmp_path / "logs.zip").menus[0].times == [0.5, 0.25]
    with zipfile.ZipFile(tmp_path / "logs.zip", "a") as archive:
        archive.writestr("other.txt", LOG.replace("[8, 0]", "[9, 0]"))
    with pytest.raises(InputError, match="differ in their columns or device"):
        load_menus(tmp_path / "logs.zip")
    with pytest.raises(InputError, match="line 3: the choice 'pad'"):
        load(LOG.replace("extern_mm", "pad"))


@pytest.mark.parametrize("name", ["gemm", "attention"])
def test_a_sweeps_table_reads_alike_once_it_is_unzipped(load, name):
    ours = load_menus(name)
    text = gzip.decompress(embedded_table(name).read_bytes()).decode()
    assert [(m.problem, m.configs, m.times, m.split, m.library_time) for m in load(text).menus] == [
        (m.problem, m.configs, m.times, m.split, m.library_time) for m in ours.menus
    ]
    assert (ours.device["sm_count"], ours.notes) == (132, [])


@needs_data
def test_the_published_gemm_table_follows_its_protocol():
    menus = load_menus(DATA / "mm_h100.csv.gz", "float16,bfloat16")
    assert (len(menus.menus), max(len(menu.configs) for menu in menus.menus)) == (1399, 29)
    with gzip.open(DATA / "mm_h100.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["impl"] == "triton"]
    for menu in menus.menus[::200]:
        for config, time in list(zip(menu.configs, menu.times, strict=True))[:2]:
            cell = {name: str(value) for name, value in (menu.problem | config).items()}.items()
            assert time == statistics.median(float(row["time_ms"]) for row in rows if cell <= row.items())


@needs_data
@pytest.mark.parametrize(
    ("tidy", "logs"),
    [
        ("mm_h100", "h100_mm"),
        ("mixedmm_h100", "mixedmm_h100_data"),
        ("flexattn_h100", "flexattention_h100_data"),
    ],
)
def test_published_logs_give_the_menus_of_their_tidy_tables(tidy, logs):
    expected, found = load_menus(DATA / f"{tidy}.csv.gz"), load_menus(DATA / "upstream" / f"{logs}.zip")
    # A problem in two suites has a median of two medians in the tidy table.
    with gzip.open(DATA / f"{tidy}.csv.gz", "rt") as file:
        rows = Counter(tuple(row[name] for name in found.problem_columns) for row in csv.DictReader(file))
    for ours, theirs in zip(found.menus, expected.menus, strict=True):
        assert (ours.problem, ours.configs, ours.split) == (theirs.problem, theirs.configs, theirs.split)
        if rows[tuple(map(str, ours.problem.values()))] < 2 * len(ours.configs):
            assert ours.times == pytest.approx(theirs.times, rel=1e-4)


@pytest.mark.parametrize(
    ("column", "cells"),
    [("error", ["", "1e-3", "wrong result"]), ("correct", ["True", "true", ""]), ("status", ["", "", "oom"])],
)
def test_a_fast_row_that_failed_is_not_a_shapes_best(load, column, cells):
    rows = "".join(
        f"8,{block},{time},{cell}\n" for block, time, cell in zip((1, 2, 4), (5, 6, 0.1), cells, strict=True)
    )
    menus = load(f"n,block,time_ms,{column}\n{rows}")
    assert menus.menus[0].times == [5, 6]
    assert "1 of 3 rows failed or have no time." in menus.notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n,block,time_ms,status\n8,1,5,1\n8,2,6,1\n8,4,1,0\n", "passed or failed"),
        ("n,maxnreg,time_ms\n8,128,5\n8,None,6\n", "line 3: maxnreg is None. Write"),
        ("n,samples,block,time_ms\n8,1,1,5\n8,1,2,6\n8,2,1,7\n8,2,2,8\n", "not clear.*samples"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


def test_n_rows_is_a_size_dtypes_have_aliases_and_empty_problems_are_left_out(load):
    shapes = [(1, "fp16"), (2, "torch.float16"), (0, "fp16"), (3, "int8")]
    rows = "".join(f"{size},{dtype},{block},{block}\n" for size, dtype in shapes for block in (1, 2))
    menus = load(f"n_rows,dtype,block,time_ms\n{rows}", "float16", name="rtxa1000.csv")
    assert [menu.problem for menu in menus.menus] == [{"n_rows": n, "dtype": "fp16"} for n in (1, 2)]
    assert all(words in " ".join(menus.notes) for words in ("in int8 are left", "size of 0", "from an H100"))


def test_a_device_fact_counts_as_guessed_only_if_nothing_bears_it_out(load):
    assert set(load(CLEAN).guessed) == {"sm_count", "shared_bytes"}
    assert set(load(CLEAN, sm_count=80).guessed) == {"shared_bytes"}
    assert not load(CLEAN, name="a100.csv").guessed


def test_an_impossible_count_of_multiprocessors_is_refused(load):
    with pytest.raises(InputError, match="no device's sm_count is -1"):
        load("n,num_warps,sm_count,time\n8,4,-1,1\n8,8,-1,2\n")


def test_suggested_options_can_be_pasted_though_names_have_spaces(load):
    with pytest.raises(InputError) as caught:
        load("Tokens;Model Width;num_warps;Avg. runtime (µs)\n8;64;4;1\n8;64;8;2\n9;32;4;1\n")
    options = shlex.split(str(caught.value).partition("For example: ")[2])
    assert options == ["--problem-columns", "Tokens,Model Width", "--config-columns", "num_warps"]


def test_a_slip_in_the_time_columns_name_lists_the_header(load):
    with pytest.raises(InputError, match=r"no column named tme\. It has: M, N, .*, time_ms"):
        load(CLEAN, columns=Columns(time="tme"))


@pytest.mark.parametrize("first", ["Tokens", "Length"])
def test_the_suggestion_sorts_sizes_from_knobs_and_drops_labels(load, first):
    text = made_up.text().replace(made_up.HEADER, f"{first},Out,In,Precision,Tall,Wide,warps,time_ms")
    with pytest.raises(InputError) as caught:
        load(with_column("Layer", lambda at, row: "proj_" + "_".join(row.split(",")[1:3]), text))
    assert str(caught.value).endswith(
        f"--problem-columns {first},Out,In,Precision --config-columns warps,Tall,Wide"
    )
