import gzip

import pytest

from aeaccel import InputError
from aeaccel_scheduling.trace import read_trace

NODES = "sn,cpu_milli,memory_mib,gpu,model\na,64000,262144,2,T4\nb,32000,1024,0,\nc,96000,4096,8,A10\n"
PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\np,500,0,1,460,t4|H100\nq,8000,64,0,0,\n"


def read(folder, nodes=NODES, pods=PODS):
    (folder / "nodes.csv").write_text(nodes)
    (folder / "pods.csv.gz").write_bytes(gzip.compress(pods.encode()))
    return read_trace(folder / "nodes.csv", folder / "pods.csv.gz")


def test_models_are_matched_whatever_their_case(tmp_path):
    trace = read(tmp_path)
    assert trace.nodes.tolist() == [(64000, 262144, 2, 2), (32000, 1024, 0, 0), (96000, 4096, 8, 1)]
    assert trace.pods.tolist() == [(500, 0, 1, 460, 1 << 2, 0), (8000, 64, 0, 0, -1, 1)]


def test_without_gpu_spec_any_model_will_do(tmp_path):
    trace = read(tmp_path, pods="cpu_milli,memory_mib,num_gpu,gpu_milli\n1,1,2,1000\n")
    assert trace.pods["models"].tolist() == [-1]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"nodes": PODS}, "nodes.csv: no column named gpu"),
        ({"nodes": NODES.replace(",8,", ",72,")}, "nodes.csv, line 4: gpu is 72; it must be from 0 to 16"),
        ({"nodes": NODES.replace(",8,", ",0,").replace(",2,", ",0,")}, "no node has a GPU"),
        ({"nodes": NODES + "Total,192000,267264,10,\n"}, "line 5: this row of totals"),
        ({"nodes": NODES.replace("T4", "L4")}, "no gpu_spec names a model"),
        ({"pods": PODS.replace("8000", "-8")}, "pods.csv.gz, line 3: cpu_milli is -8"),
        ({"pods": PODS.replace("500", "")}, "line 2: cpu_milli is empty"),
        ({"pods": PODS.replace("1,460", "2,460")}, "line 2: num_gpu is 2 but gpu_milli is 460"),
        ({"pods": PODS.replace("1,460", "1,")}, "line 2: num_gpu is 1 but gpu_milli is 0"),
        ({"pods": PODS.replace("1,460", "0,0")}, "no pod asks for a GPU"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, **files)


def test_allowed_models_may_be_joined_by_commas(tmp_path):
    with_commas = read(tmp_path, pods=PODS.replace("t4|H100", '"t4, H100"'))
    assert with_commas.pods.tolist() == read(tmp_path).pods.tolist()
