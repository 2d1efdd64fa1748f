import gzip
import random

import pytest

from aeaccel import InputError, Outcome, read_table
from aeaccel_kernels import load_kernel
from aeaccel_kernels.device import H100, roofline_ms
from aeaccel_kernels.loading import source_digest
from aeaccel_kernels.shapes import Shape, read_shapes, sample_shapes
from aeaccel_kernels.table import Cell, Header, Timings, embedded_table, read_timings, write_timings

NUMBERS = ["time_ms", "noise", "samples", "error", "shared_bytes", "registers", "spill_bytes"]

HEADER = Header("k", "0", H100, "triton 1", {"n": "int", "causal": "bool"}, {"order": "str"})
CELLS = [
    Cell({"n": 1, "causal": False}, {"order": "a,b"}, split="test", time_ms=0.012345, samples=9, noise=0.01),
    Cell({"n": 1, "causal": False}, None, "library", "test", Outcome.CRASHED, cause='it said "no",\ntwice'),
]


@pytest.fixture
def table(tmp_path):
    write_timings(tmp_path / "t.csv.gz", Timings(HEADER, CELLS))
    return tmp_path / "t.csv.gz"


def shapes(tmp_path, text, dtype=None):
    (tmp_path / "shapes.csv").write_bytes(text.encode())
    return read_shapes(tmp_path / "shapes.csv", load_kernel("gemm"), dtype)


def test_a_table_reads_back_and_is_plain_csv_to_other_readers(table):
    assert read_timings(table) == Timings(HEADER, CELLS)
    assert read_table(table, ["time_ms"]).columns["time_ms"] == ["0.012345", ""]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 1', b'"version": 2', "Upgrade"),
        (b"0.012345", b"fast", "line 3"),
        (b"0.012345", b"0", "line 3: .* not above 0"),
        (b"# {", b"", "line 1"),
        (b'"arch": 90', b'"arch": []', "line 1"),
    ],
)
def test_a_damaged_or_newer_table_is_refused(table, old, new, message):
    table.write_bytes(gzip.compress(gzip.decompress(table.read_bytes()).replace(old, new)))
    with pytest.raises(InputError, match=message):
        read_timings(table)


@pytest.mark.parametrize("name", ["gemm", "attention", "pallas-gemm"])
def test_an_embedded_table_is_whole_and_keeps_families_on_one_side(name):
    kernel, timings = load_kernel(name), read_timings(embedded_table(name))
    assert (timings.header.device, timings.header.source) == (H100, source_digest(name))
    ours = [cell.key for cell in timings.cells if cell.impl == "kernel"]
    assert len(set(ours)) == len(ours) == len({key[0] for key in ours}) * len({key[2] for key in ours})
    sides = {}
    for cell in timings.cells:
        assert (
            sides.setdefault(tuple(cell.problem[column] for column in kernel.family), cell.split)
            == cell.split
        )
        assert cell.cause or cell.time_ms > roofline_ms(kernel, cell.problem, H100)
    assert set(sides.values()) == {"train", "test"}


def test_shapes_saved_from_a_spreadsheet_read_like_clean_ones(tmp_path):
    clean = shapes(tmp_path, "m,n,k\n1,64,128\n8,64,128\n", "float16")
    messy = "\ufeffOur shapes\r\nModel;M;N;K;DType\r\na;1;64;128;Float16\r\n"
    messy += ";;;;\r\nb;1;64;128;float16\r\nb;8.0;64;128;float16"
    assert shapes(tmp_path, messy) == clean
    assert clean[1].problem == {"m": 8, "n": 64, "k": 128, "dtype": "float16"}


def test_shapes_of_one_weight_share_a_side_unless_the_file_says_otherwise(tmp_path):
    rows = [(m, *sizes) for n in range(64, 104) for m in (1, 9) for sizes in ((n, 512), (512, n))]
    found = shapes(tmp_path, "m,n,k\n" + "".join(f"{m},{n},{k}\n" for m, n, k in rows))
    assert all(len({shape.split for shape in found[at : at + 4]}) == 1 for at in range(0, 160, 4))
    assert {shape.split for shape in found} == {"train", "test"}
    assert [s.split for s in shapes(tmp_path, "m,n,k,split\n1,8,8,Test\n2,8,8,train\n")] == ["test", "train"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m,n\n1,2\n", "no column named k"),
        ("m,n,k\n1,8,8\n0,8,8\n", "line 3: every size must be at least 1"),
        ("m,n,k,dtype\n1,8,8,fp8\n", "line 2: dtype is 'fp8'"),
        ("m,n,k,dtype\n1,8,8,float32\n", "line 2: no config is legal"),
        ("m,n,k,split\n1,8,8,dev\n", "line 2: split is 'dev'"),
        ("m,n,k,split\n1,8,8,test\n1,8,8,train\n", "line 3: this shape is on the other side"),
    ],
)
def test_bad_shapes_are_refused_with_the_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        shapes(tmp_path, text)


def test_a_sample_is_seeded_balanced_and_extends_a_smaller_one():
    pool = [Shape({"n": n}, "test" if n < 10 else "train") for n in range(100)]
    assert sample_shapes(pool, 8, 0)[:4] == sample_shapes(pool, 4, 0) != sample_shapes(pool, 4, 1)
    assert [shape.split for shape in sample_shapes(pool, 8, 0)].count("test") == 4
    assert len(sample_shapes(pool, 500, 0)) == 100


def test_a_shape_list_spells_dtypes_as_a_timing_table_may(tmp_path):
    (tmp_path / "s.csv").write_text("m,n,k,dtype\n8,64,64,torch.float16\n8,64,64,FP16\n8,64,64,bf16\n")
    shapes = read_shapes(tmp_path / "s.csv", load_kernel("gemm"))
    assert [shape.problem["dtype"] for shape in shapes] == ["float16", "bfloat16"]


@pytest.mark.parametrize("seed", range(20))
def test_any_cells_read_back_as_they_were_written(tmp_path, seed):
    rng = random.Random(seed)
    texts = ["", "a", "1", 'a,"b"\n', "é"]
    header = Header("k", "0", H100, "c", {"n": "int", "kind": "str"}, {"on": "bool", "share": "float"})
    cells = [
        Cell(
            {"n": rng.randrange(3), "kind": rng.choice(texts)},
            None if impl == "library" else {"on": rng.random() < 0.5, "share": rng.choice([0.5, 1.0])},
            impl,
            rng.choice(["train", "test", ""]),
            rng.choice(list(Outcome)),
            cause=rng.choice(texts),
            **{name: rng.randint(1, 9) for name in rng.sample(NUMBERS, 4)},
        )
        for impl in rng.choices(["kernel", "library", "other"], k=30)
    ]
    write_timings(tmp_path / "t.csv.gz", Timings(header, cells))
    assert read_timings(tmp_path / "t.csv.gz") == Timings(header, cells)
