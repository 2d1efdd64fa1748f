"""Against a stand-in for nvidia-smi, so no GPU is needed."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.runs import eventually, task

import aeaccel
from aeaccel.errors import InputError, RunError
from aeaccel.evaluation import gpu, pool
from aeaccel.evaluation.gpu import Gpu, gpu_lease, gpus
from aeaccel.evaluation.sandbox import Profile, Sandbox

LISTING = """GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-aaaa-1)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-bbbb-2)
  MIG 3g.20gb     Device  0: (UUID: MIG-cccc-3)
"""
LOCKS_IN = "import aeaccel.evaluation.gpu as gpu; gpu.LOCK_FOLDER = gpu.Path(%r)"
HOLDER = """
import pathlib, sys
from aeaccel.evaluation import gpu
gpu.LOCK_FOLDER = pathlib.Path(sys.argv[1])
with gpu.gpu_lease(0):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def two_gpus(tmp_path, monkeypatch):
    tool = tmp_path / "nvidia-smi"
    tool.write_text(f"#!/bin/sh\necho '{LISTING}'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(gpu, "LOCK_FOLDER", tmp_path)


def test_devices_are_listed_with_their_names():
    assert gpus() == [
        Gpu(0, "GPU-aaaa-1", "NVIDIA H100 80GB HBM3"),
        Gpu(1, "GPU-bbbb-2", "NVIDIA A100-SXM4-40GB"),
    ]


@pytest.mark.parametrize(
    ("setting", "expected"),
    [("", ""), ("-1", ""), ("1", "2"), ("1, 0", "21"), ("0,7,1", "1"), ("GPU-bb", "2"), ("MIG-cccc-3", "3")],
)
def test_cuda_visible_devices_is_honoured(monkeypatch, setting, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", setting)
    assert "".join(device.uuid[-1] for device in gpus()) == expected


def test_a_missing_gpu_is_named(monkeypatch, tmp_path):
    with pytest.raises(InputError, match="no GPU 2"), gpu_lease(2):
        pass
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    with pytest.raises(InputError, match="no NVIDIA GPU"), gpu_lease():
        pass


def test_leases_take_free_gpus_until_none_is_left():
    with gpu_lease() as first, gpu_lease() as second:
        assert (first, second) == (0, 1)
        with pytest.raises(RunError, match="every GPU"), gpu_lease(wait=False):
            pass
    with gpu_lease(wait=False) as again:
        assert again == 0


def test_the_lease_follows_the_hardware_not_the_index(monkeypatch):
    with gpu_lease(1):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
        with pytest.raises(RunError), gpu_lease(0, wait=False):
            pass


def test_a_waiting_lease_starts_when_the_holder_is_killed(tmp_path):
    argv = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(RunError), gpu_lease(0, wait=False):
            pass
        threading.Timer(0.1, holder.kill).start()
        with gpu_lease(0):
            assert holder.wait(5) == -9


def test_a_run_says_that_it_waits_for_a_gpu_and_starts_with_the_first(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(pool, "STRAGGLER_SECONDS", 0.1)
    monkeypatch.setattr(
        pool, "_BOOT", pool._BOOT.replace("w.main()", f"{LOCKS_IN % str(tmp_path)}; w.main()")
    )
    made = task(lambda *_: 7, train=[0, 1], gpu=True)
    with ThreadPoolExecutor(1) as thread, gpu_lease(0):
        with gpu_lease(1):
            running = thread.submit(aeaccel.evaluate, made, workers=2)
            said = eventually(lambda: "Waiting for a GPU" in caplog.text, 10)
        assert running.result(30).score == 7 and said
    assert "1 of 2 GPUs" in caplog.text


def test_the_gpu_profile_shows_one_device_and_allows_only_an_unconnected_socket():
    source = """
import os, socket
def look():
    own = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    own.bind("own")
    own.listen()
    with open(f"/proc/self/task/{os.getpid()}/comm", "w") as name:
        name.write("cuda")
    return os.environ["CUDA_VISIBLE_DEVICES"], socket.socket(socket.AF_UNIX, own.type).connect_ex("own") != 0
"""
    with Sandbox(Profile(gpu=1)) as sandbox, sandbox.spawn({"a.py": source}) as process:
        assert process.call("a.py:look") == ("GPU-bbbb-2", True)
