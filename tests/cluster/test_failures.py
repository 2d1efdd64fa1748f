"""Workers and schedulers that die, and doors that must stay shut."""

import json
import os
import signal
import socket
import ssl
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from tests.cluster.farm import Farm
from tests.runs import (
    COMMAND,
    cli,
    descendants,
    eventually,
    is_alive,
    records,
    task,
    task_folder,
    wait_for,
)

import aeaccel
from aeaccel import InputError, RunError
from aeaccel.evaluation.cluster import pool
from aeaccel.evaluation.cluster.security import checked_address, make_keys
from aeaccel.store.store import Store

SEARCH = {"proposers": ["syntax"], "max_programs": 12}
STOCK = """
import asyncio, distributed
async def main():
    quiet = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    scheduler = await distributed.Scheduler(port=0, **quiet)
    worker = await distributed.Worker(scheduler.address, nthreads=3, **quiet)
    print(scheduler.address, flush=True)
    await worker.finished()
asyncio.run(main())
"""


def gated(folder):
    """Each case notes the Dask worker that it is on. Those of children then wait for the file `open`."""
    seed = task(body="return 3 * 4 + 5").program

    def evaluate(candidate, case):
        if candidate.program.key != seed.key:
            (folder / f"on-{os.getppid()}").touch()
            while not (folder / "open").exists():
                time.sleep(0.01)
        return float(len(candidate.call("os:getcwd")) > 0)

    return task(evaluate, "return 3 * 4 + 5", train=[0, 1])


def busy(folder):
    return [int(path.name.removeprefix("on-")) for path in folder.glob("on-*")]


@pytest.fixture
def own_farm(tmp_path, monkeypatch):
    with Farm(tmp_path) as farm, ThreadPoolExecutor(1) as farm.thread:
        monkeypatch.setenv("AEACCEL_CLUSTER_KEYS", str(farm.keys))
        yield farm
        (farm.scratch / "open").touch()


def test_workers_may_die_and_join_and_every_program_counts_once(own_farm, tmp_path):
    farm, gate, out = own_farm, own_farm.scratch, tmp_path / "run"
    farm.workers(2, "--cpu", "--slots", "2")
    running = farm.thread.submit(aeaccel.run, gated(gate), out, cluster=farm.address, **SEARCH)
    wait_for(lambda: len(busy(gate)) == 2)
    victim, other = busy(gate)
    children = descendants(victim)
    os.kill(victim, signal.SIGKILL)
    farm.workers(2, "--cpu", "--slots", "2")
    wait_for(lambda: len(busy(gate)) >= 3)
    for pid in descendants(other)[::-1]:  # As when a machine shuts down, and the worker is the last to go.
        os.kill(pid, signal.SIGKILL)
    time.sleep(0.2)
    os.kill(other, signal.SIGKILL)
    (gate / "open").touch()
    assert +Counter(running.result(60).outcomes) == {"ok": 12}
    assert [record.id for record in records(out)] == list(range(12))
    assert children and not any(map(is_alive, children))


def test_losing_the_cluster_is_an_error_and_the_run_resumes_without_it(own_farm, tmp_path, monkeypatch):
    farm, gate, out = own_farm, own_farm.scratch, tmp_path / "run"
    monkeypatch.setattr(pool, "EMPTY_SECONDS", 0.1)
    with pytest.raises(RunError, match="has no worker"):
        aeaccel.run(gated(gate), out, cluster=farm.address)
    farm.workers(1, "--cpu", "--slots", "1")
    running = farm.thread.submit(aeaccel.run, gated(gate), out, cluster=farm.address, workers=500, **SEARCH)
    wait_for(lambda: busy(gate))
    os.kill(busy(gate)[0], signal.SIGKILL)
    with pytest.raises(RunError, match="no worker that can take task task is left"):
        running.result(60)
    with Store.open(out) as store:  # Neither the address nor its size may bind a later sitting.
        assert "cluster" not in store.fact("settings") and store.fact("settings")["workers"] <= 8
    farm.workers(1, "--cpu", "--slots", "1")
    running = farm.thread.submit(aeaccel.resume, out, gated(gate), cluster=farm.address)
    wait_for(lambda: len(busy(gate)) == 2)
    os.kill(descendants(farm.scheduler.pid)[0], signal.SIGKILL)
    with pytest.raises(RunError, match=r"the Dask scheduler at \S+ has gone"):
        running.result(60)
    (gate / "open").touch()
    assert +Counter(aeaccel.resume(out, gated(gate), workers=1).outcomes) == {"ok": 12}


def test_a_stock_cluster_gives_its_threads_and_refuses_a_gpu_task_at_once(tmp_path):
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", STOCK], stdout=subprocess.PIPE, text=True, env=env) as stock:
        try:
            address = stock.stdout.readline().strip()
            with pytest.raises(RunError, match="can take task task: it needs an NVIDIA GPU"):
                aeaccel.evaluate(task(gpu=True), cluster=address)
            with aeaccel.Cluster(address) as cluster:
                assert cluster.size == len(Counter(cluster.map(lambda _: os.getpid(), range(9)))) == 3
                with pytest.raises(ZeroDivisionError):
                    cluster.submit(divmod, 1, 0).result()
        finally:
            stock.kill()


def test_a_local_cluster_is_private_and_ctrl_c_leaves_nothing_behind(tmp_path):
    evaluator = "def evaluate(candidate):\n    open('begun', 'w').close()\n    candidate.call('value')\n"
    folder = task_folder(tmp_path / "task", evaluator, "import time\ntime.sleep(60)")
    (scratch := tmp_path / "scratch").mkdir()
    words = [*COMMAND, "run", folder, "--cluster", "local", "--workers", "1"]
    with subprocess.Popen(words, cwd=tmp_path, env={**os.environ, "TMPDIR": str(scratch)}) as run:
        try:
            wait_for((tmp_path / "begun").exists)
            family = descendants(run.pid)
            sockets = [each for pid in family[:2] for each in psutil.Process(pid).net_connections()]
            doors = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
            assert [door.ip for door in doors] == ["127.0.0.1"] * 4  # Dask's own, and an HTTP port, twice.
            assert Counter(map(knock, doors)) == {"refused": 2, "404": 2}
        finally:
            run.send_signal(signal.SIGINT)
    assert run.returncode == 130
    assert eventually(lambda: not any(map(is_alive, family)) and not any(scratch.iterdir()), 10)


def knock(door):
    """What one of our own ports gives a client that has no certificate."""
    with socket.create_connection(door, 10) as plain:
        plain.sendall(b"GET /json/identity.json HTTP/1.0\r\n\r\n")
        try:
            if (answer := plain.recv(12)).startswith(b"HTTP"):
                return answer[9:].decode()
        except ConnectionError:
            pass
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        with socket.create_connection(door, 10) as plain, context.wrap_socket(plain) as secure:
            return secure.recv(1) or "refused"
    except (ssl.SSLError, ConnectionError):
        return "refused"


def test_another_clusters_key_is_refused(farm, tmp_path, monkeypatch):
    monkeypatch.setenv("AEACCEL_CLUSTER_KEYS", str(tmp_path))
    with pytest.raises(InputError, match="needs mutual TLS"):
        aeaccel.evaluate(task(), cluster=farm.address)
    make_keys(tmp_path)
    with pytest.raises(RunError, match="the same certificate"):
        aeaccel.evaluate(task(), cluster=farm.address)


@pytest.mark.parametrize(
    ("text", "full"),
    [
        ("localhost:8786", "tcp://localhost:8786"),
        ("tcp://[::1]:1/", "tcp://[::1]:1"),
        ("head.invalid:8786", "tls://head.invalid:8786"),
        ("tcp://head.invalid:8786", None),
        ("tcp://127.0.0.1.invalid:8786", None),
        ("tcp://head.invalid@127.0.0.1:8786", None),
        ("inproc://a/1/1", None),
        ("127.0.0.1", None),
        ("127.0.0.1:port", None),
    ],
)
def test_only_loopback_goes_without_tls(text, full):
    if full:
        assert checked_address(text) == full
    else:
        with pytest.raises(InputError):
            checked_address(text)


def test_a_wildcard_is_no_host():
    assert "name the one address" in cli("cluster", "scheduler", "--host", "0.0.0.0", code=2).stderr


@pytest.mark.parametrize("workers", [0, -1])
def test_an_executor_needs_a_worker(workers):
    with pytest.raises(InputError, match="workers"):
        aeaccel.Cluster("local", workers)


def test_a_worker_whose_scheduler_never_answers_says_so(tmp_path):
    boot = "from aeaccel.evaluation.cluster import nodes; nodes.DEATH_SECONDS = 0.5; nodes.main()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with socket.socket() as silent, subprocess.Popen([sys.executable, "-c", boot], **pipes) as node:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        orders = {"scheduler": address, "host": "127.0.0.1", "threads": 1, "keys": None, "log_level": 50}
        print(json.dumps(orders | {"scratch": str(tmp_path / "scratch")}), file=node.stdin, flush=True)
        assert f"no scheduler answered at {address}" in node.stdout.readline()
