import gzip
import re

import pytest

from aeaccel import InputError, read_table

CLEAN = "name,cpu_milli,share\na,1000,0.5\nb,32000,1.25\n"


def read(folder, text, name="t.csv"):
    (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_table(folder / name, ["name", "cpu_milli"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("name,cpu_milli", '"NAME", CPU Milli '),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Our fleet, by name\n\n" + CLEAN,
        CLEAN.replace("1000", "1000.0").replace("32000", "3.2E+04"),
        CLEAN + CLEAN.split("\n")[0],
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, text):
    table = read(tmp_path, text)
    assert table.columns["name"] == ["a", "b"]
    assert (table.integers("cpu_milli"), table.floats("share")) == ([1000, 32000], [0.5, 1.25])


@pytest.mark.parametrize("cells", [["29.31", "1,234.56", "2,048"], ["29,31", "1.234,56", "2.048"]])
def test_thousands_are_read_where_a_cell_has_both_separators(tmp_path, cells):
    text = "name;cpu_milli;share\n" + "".join(f"a;1;{cell}\n" for cell in cells)
    assert read(tmp_path, text).floats("share") == [29.31, 1234.56, 2048]


def test_a_gzipped_file_reads_alike(tmp_path):
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz").integers("cpu_milli") == [1000, 32000]


def test_an_empty_cell_takes_the_value_given_for_it(tmp_path):
    assert read(tmp_path, CLEAN.replace("1000", "")).integers("cpu_milli", empty=7) == [7, 32000]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column named name, cpu_milli"),
        (CLEAN.replace("cpu_milli", "cpu"), "no column named cpu_milli"),
        (CLEAN.replace("share", "Name"), "line 1: two columns are named name"),
        (CLEAN.split("\n")[0], "no rows under the header"),
        (CLEAN.replace(",1.25", ""), "line 3: 2 cells, but the header has 3"),
        (CLEAN.replace("32000", "32,000"), "line 3: 4 cells"),
        (CLEAN.replace("32000", '"32,000"'), "line 3: cpu_milli is '32,000', which could be thousands"),
        (CLEAN.replace("32000", "32.000"), "line 3: .* could be thousands"),
        ("title\n\n" + CLEAN.replace("32000", "many"), "line 5: cpu_milli is 'many', not a plain number"),
        (CLEAN.replace("32000", "0.5"), "not a whole number"),
        (CLEAN.replace("32000", "1e30"), "too large"),
        (CLEAN.replace("1000", ""), "line 2: cpu_milli is empty"),
        (CLEAN.replace("0.5", "nan"), "line 2: share is 'nan', not a plain number"),
        (CLEAN.replace("0.5", '"0,5"'), "line 3: .* also has commas"),
        (CLEAN.replace("0.5", '"0,5"').replace("1.25", '"1,000.25"'), "line 2: .* do not suit the column"),
        (CLEAN.replace("0.5", '"0.5'), "line 2: a quote is never closed"),
        (
            "name;cpu_milli;share;load\na;1;512;0,5\nb;2;2.048;8\n",
            "line 3: share is '2.048', but load has commas",
        ),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"t.csv.*{cause}"):
        table = read(tmp_path, text)
        table.integers("cpu_milli")
        table.floats("share")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        read_table(tmp_path / "gone.csv", ["name"])


def test_a_header_is_found_by_pattern_and_keeps_its_spelling():
    wanted = {"the times": re.compile("time.*")}
    table = read_table("in.zip/t.csv", wanted, text="Times\nBLOCK M;Time (us)\n64;3\n")
    assert table.spelling == {"block_m": "BLOCK M", "time_(us)": "Time (us)"}
    assert (table.find("Block-M"), table.find("block_n")) == ("block_m", None)
    with pytest.raises(InputError, match=r"in\.zip/t\.csv: no column holds the times"):
        read_table("in.zip/t.csv", wanted, text="a,b\n1,2\n")
