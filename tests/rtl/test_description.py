from aeaccel_rtl.search.description import gate_table
from aeaccel_rtl.synthesis import read_library


def test_a_model_is_told_the_smallest_gate_of_each_function_with_its_area_and_delay():
    library = read_library(None)
    rows = dict(row.split(": ") for row in gate_table(library).splitlines())
    assert rows["NAND2_X1"].startswith(f"(~(a & b)), area {library.areas['NAND2_X1']:.3g}, delay")
    assert float(rows["XOR2_X1"].split()[-1]) > float(rows["INV_X1"].split()[-1]) > 0
    assert not any(name.startswith("DFF") or name.endswith("_X2") for name in rows)
