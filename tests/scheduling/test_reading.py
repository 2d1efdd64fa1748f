import gzip
from math import inf

import pytest

from aeaccel import InputError
from aeaccel_scheduling.reading import read_trace

NODES = "sn,cpu_milli,memory_mib,gpu,model\na,64000,262144,2,T4\nb,32000,1024,0,\nc,96000,4096,8,A10\n"
PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\np,500,0,1,460,t4|H100\nq,8000,64,0,0,\n"
MACHINES = "id,Cores,memory_gb,Disk TB,zone,price,count\n1,32,128,1.5,7,0.8,2\n2,64,256,0,7,1.9,1\n"
JOBS = "id,cpu,memory_mib,disk tb,zone,start,end\n1,0.25,512,0.1,7,-5,20\n2,8,1024,0,7,3,\n"


def read(folder, nodes=NODES, pods=PODS, **options):
    (folder / "nodes.csv").write_text(nodes)
    (folder / "pods.csv.gz").write_bytes(gzip.compress(pods.encode()))
    return read_trace(folder / "nodes.csv", folder / "pods.csv.gz", **options)


def amounts(trace):
    """As a policy sees them."""
    units = [resource.unit for resource in trace.resources]
    return (trace.nodes["total"][:, : len(units)] / units).tolist(), (
        trace.requests[trace.pods] / units
    ).tolist()


def test_models_are_matched_whatever_their_case(tmp_path):
    trace = read(tmp_path)
    assert amounts(trace) == ([[64, 256, 2], [32, 1, 0], [96, 4, 8]], [[0.5, 0, 0.46], [8, 1 / 16, 0]])
    assert (trace.nodes["model"].tolist(), trace.shapes["models"][trace.pods].tolist()) == (
        [2, 0, 1],
        [4, -1],
    )


def test_allowed_models_may_be_joined_by_commas(tmp_path):
    assert 4 in read(tmp_path, pods=PODS.replace("t4|H100", '"t4, H100"')).shapes["models"]


def test_gpus_may_be_a_decimal_and_any_model_will_do(tmp_path):
    trace = read(tmp_path, pods="cpu,memory_gib,gpus\n1,1,0.07\n1,1,2\n")
    assert trace.shapes[["gpus", "milli", "models"]].tolist() == [(1, 70, -1), (2, 1000, -1)]


def test_resources_are_the_amounts_in_both_files_in_any_unit(tmp_path):
    trace = read(tmp_path, MACHINES, JOBS)
    assert [resource.name for resource in trace.resources] == ["cpu", "memory", "disk_tb"]
    assert amounts(trace) == ([[32, 128, 1.5]] * 2 + [[64, 256, 0]], [[0.25, 0.5, 0.1], [8, 1, 0]])
    assert trace.times.tolist() == [[-5, 20], [3, inf]]


def test_resources_may_be_chosen(tmp_path):
    assert amounts(read(tmp_path, MACHINES, JOBS, resources=["disk tb", "cores"]))[1] == [[0.1, 0.25], [0, 8]]
    assert amounts(read(tmp_path, "slots\n10\n", "slots\n3\n", resources=["slots"])) == ([[10]], [[3]])


@pytest.mark.parametrize(
    "times",
    [
        "start,duration\n1,0,60\n1,30,",
        "arrival,departure\n1,1970-01-01,1970-01-01 00:01\n1,1970-01-01T01:00:30+01:00,",
    ],
)
def test_times_may_be_durations_or_dates(tmp_path, times):
    assert read(tmp_path, "id,cpu\na,4\n", f"cpu,{times}\n").times.tolist() == [[0, 60], [30, inf]]


@pytest.mark.parametrize(
    ("nodes", "pods", "cause"),
    [
        (NODES.replace(",8,", ",72,"), PODS, "nodes.csv, line 4: gpu is 72; it must be from 0 to 16"),
        (NODES.replace(",8,", ",0,").replace(",2,", ",0,"), PODS, "no node has a GPU"),
        (NODES + "Total,192000,267264,10,\n", PODS, "line 5: this row of totals"),
        (NODES.replace("T4", "L4"), PODS, "no gpu_spec names a model"),
        (NODES, PODS.replace("8000", "-8"), "pods.csv.gz, line 3: cpu_milli is -8"),
        (NODES, PODS.replace("500", ""), "line 2: cpu_milli is empty"),
        (NODES, PODS.replace("1,460", "2,460"), "line 2: gpu_milli is 460; it must be"),
        (NODES, PODS.replace("1,460", "1,"), "line 2: gpu_milli is empty; it must be"),
        (NODES, "cpu,memory_gib,gpu\n1,1,1.5\n", "part of one GPU, or whole ones"),
        (MACHINES, PODS, "nodes.csv: no column named gpu"),
        (MACHINES, JOBS.replace("memory_mib", "memory"), "memory has no unit"),
        (MACHINES, JOBS.replace("memory_mib", "space"), "no column named memory"),
        (MACHINES, JOBS.replace("-5,20", "25,20"), "line 2: end is 20; that is before its start"),
        (MACHINES, JOBS.replace("start", "begun"), "it has end, but no column named start"),
        (MACHINES.replace("price", "cpu"), JOBS, "cpu and cores mean the same"),
        (MACHINES.replace(",2\n", ",200000\n"), JOBS, "200,001 nodes"),
        (MACHINES, JOBS.replace("disk tb", "disk_gb"), "has disk_tb, but .* has disk_gb"),
        (MACHINES.replace("1.5", "N/A"), JOBS, "line 2: Disk TB is 'N/A'"),
        (MACHINES, JOBS.replace(",end", ",until"), "no column named end or duration. Rename until"),
        (MACHINES, JOBS.replace("-5,20", "-5,2026-01-01"), "both be numbers, or both dates"),
        (MACHINES, JOBS.replace("-5,20", "01/03/2026,20"), "line 2: start is .* ISO dates such as"),
        ("cpu,cpu%\n1,1\n", "cpu,cpu%\n1,1\n", "would share a name"),
        ("a,b\n1,2\n", JOBS, "--resources"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, nodes, pods, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, nodes, pods)


def test_a_note_says_how_the_files_were_understood(tmp_path):
    assert read(tmp_path, MACHINES, JOBS.replace("start,end", "StartTime,stop")).notes == (
        "pods.csv.gz: its resources are cpu, memory, disk_tb; times are from starttime and stop; "
        "1 of 2 rows leave; these columns are ignored: price",
    )


@pytest.mark.parametrize(("total", "request_"), [(1, 1 / 6), (6 * 2**38, 2**38), (0.42, 0.07)])
def test_six_sixths_fit_exactly(tmp_path, total, request_):
    trace = read(tmp_path, f"size\n{total}\n", f"size\n{request_}\n")
    assert trace.capacity[0] // trace.requests[0, 0] == 6
    assert amounts(trace)[1][0] == pytest.approx([request_])


def test_decimal_durations_end_on_time(tmp_path):
    assert read(tmp_path, "cpu\n1\n", "cpu,start,duration\n1,0.1,0.2\n").times[0, 1] == 0.3


@pytest.mark.parametrize(("cell", "models"), [("T4", 4), ("resnet", -1)])
def test_a_pods_model_counts_only_if_it_names_a_gpu(tmp_path, cell, models):
    assert read(tmp_path, pods=f"cpu,memory_gb,gpu,model\n1,1,1,{cell}\n").shapes["models"] == [models]
