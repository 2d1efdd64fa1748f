"""How fast `aeaccel serve` hands out programs and lists them, over real HTTP on loopback.

    python benchmarks/server.py

A pair is one acquire and one submit, and includes the syntax mutation that made the program. A page is timed
from the request to its last byte, on a server started anew on a stored experiment. CPU time is the server's.
"""

import argparse
import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from aeaccel.server.listing import PACK, Listing
from aeaccel.store.store import Store

ENGINE = "projects/1/locations/global/collections/default_collection/engines/e"
FIXED = "".join(f"def helper_{n}(x):\n    return x * {n} + 1\n\n\n" for n in range(50))
SEED = FIXED + (
    "# EVOLVE-BLOCK-START\ndef priority(size, free):\n    gap = free - size\n"
    "    return 0.5 * size - 1.5 * gap + 0.1 * gap * gap\n# EVOLVE-BLOCK-END\n"
)
QUERIES = {
    "newest first": ({}, lambda s: 0),
    "one metric": ({"orderBy": "score desc"}, lambda s: -s["score"]),
    "a tied metric, then another": ({"orderBy": "passed desc,cost"}, lambda s: (-s["passed"], s["cost"])),
    "an unknown metric, two states": (
        {"orderBy": "x", "stateFilter": "COMPLETED OR EVALUATING"},
        lambda s: 0,
    ),
}
PROGRAMS = 100_000
PAIRS_TARGET, PAGE_TARGET_MS = 200, 100


class Client:
    def __init__(self, port, token):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {"Authorization": f"Bearer {token}"}

    def raw(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        self._connection.request("POST" if data else "GET", f"/v1alpha/{path}", data, self._headers)
        response = self._connection.getresponse()
        text = response.read()
        assert response.status == 200, text
        return text

    def __call__(self, path, body=None):
        return json.loads(self.raw(path, body))


@contextmanager
def serving(folder):
    """Gives a maker of clients, and a reader of the server's CPU seconds."""
    command = [sys.executable, "-m", "aeaccel", "serve", "--out", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            port = int(process.stdout.readline().split()[2].rpartition(":")[2])
            token = (folder / "token").read_text().strip()
            clock = (~process.pid << 3) | 2  # Linux's clock_getcpuclockid.
            Client(port, token)(f"{ENGINE}/sessions")
            yield lambda: Client(port, token), lambda: time.clock_gettime(clock)
        finally:
            process.terminate()


def evaluation(rng):
    scores = {"score": rng.random(), "passed": rng.randrange(3) / 2, "cost": -rng.randrange(1000)}
    return {
        "scores": {"scores": [{"metric": name, "score": score} for name, score in scores.items()]},
        "insights": {"insights": [{"label": "note", "text": "ran to the end"}]},
    }


def create(call, count):
    session = call(f"{ENGINE}/sessions", {})["name"]
    config = {"title": "t", "problemDescription": "d", "programLanguage": "python"}
    config["runSettings"] = {"maxPrograms": count, "concurrency": 30}
    name = call(f"{session}/alphaEvolveExperiments", {"config": config})["name"]
    content = {"files": [{"path": "program.py", "content": SEED}]}
    call(f"{name}/alphaEvolvePrograms", {"content": content, "evaluation": evaluation(random.Random(0))})
    return name


def pairs(connect, cpu, count, clients):
    call = connect()
    name = create(call, count + 1)

    def work(number):
        call, rng, done = connect(), random.Random(number), 0
        while (found := call(f"{name}:acquirePrograms", {})) or call(name)["state"] == "RUNNING":
            for held in found.get("programs", []):
                result = {
                    "program": held["name"],
                    "lockToken": held["lockToken"],
                    "evaluation": evaluation(rng),
                }
                call(f"{name}:submitProgramsEvaluations", {"evaluationSubmissions": [result]})
                done += 1
        return done

    began, used = time.perf_counter(), cpu()
    call(f"{name}:start", {})
    with ThreadPoolExecutor(clients) as threads:
        done = sum(threads.map(work, range(clients)))
    assert done == count, done
    return {"per_second": done / (time.perf_counter() - began), "cpu_ms": 1000 * (cpu() - used) / done}


def fill(folder, count):
    """Distinct programs of 2 KB, written directly: the API would take minutes. Returns their scores."""
    rng, scores = random.Random(0), {}
    with Store.open(folder, write=True, served=True) as store, store.db as db:
        scores[0] = store.evaluation(0).scores
        for id in range(1, count):
            shown = evaluation(rng)
            scores[id] = {entry["metric"]: entry["score"] for entry in shown["scores"]["scores"]}
            files = json.dumps({"program.py": store._put_text(SEED.replace("0.5", f"0.5{id}"))})
            row = id, time.time(), "syntax", "[0]", 0, "a change", "{}", 1.0, files
            db.execute("INSERT INTO programs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)", row)
            db.execute("INSERT INTO reported VALUES (?, ?)", (id, json.dumps(shown)))
            db.execute(
                "INSERT INTO results SELECT NULL, ?, at, outcome, depth, score, fitness, size, gain, "
                "advance, artifacts, evaluation FROM results WHERE program = 0",
                (id,),
            )
            if id % PACK == 0:
                Listing(store)  # Stores its columns, as a server does on the way.
    return scores


def timed_pages(call, cpu, path, query, count):
    """The wall and CPU milliseconds of each of `count` pages in a row."""
    for _ in range(count):
        began, used = time.perf_counter(), cpu()
        text = call.raw(f"{path}?{urlencode(query)}")
        yield 1000 * (time.perf_counter() - began), 1000 * (cpu() - used)
        query = query | {"pageToken": json.loads(text)["nextPageToken"]}


def deep(call, path, query, order):
    """The query with a real token, moved on to nine tenths of the way down the list."""
    token = call(f"{path}?{urlencode(query | {'pageSize': 1})}")["nextPageToken"].split("-")
    at = len(order) * 9 // 10
    query = query | {"pageToken": "-".join([*token[:2], str(order[at]), token[3]])}
    first = call(f"{path}?{urlencode(query)}")["alphaEvolvePrograms"][0]
    assert first["name"].endswith(f"-{order[at + 1]}")
    return query


def pages(call, cpu, name, scores):
    path, results = f"{name}/alphaEvolvePrograms", {}
    ((wall, used),) = timed_pages(call, cpu, path, {"orderBy": "score desc"}, 1)
    results["the first page of 1000, which opens the run"] = {"worst_ms": wall, "cpu_ms": used}
    for label, (asked, key) in QUERIES.items():
        order = sorted(scores, key=lambda id, key=key: (key(scores[id]), -id))
        for size in (100, 0):
            query = asked | {"pageSize": size}
            times = list(timed_pages(call, cpu, path, query, 5))
            times += timed_pages(call, cpu, path, deep(call, path, query, order), 5)
            wall, used = zip(*times, strict=True)
            results[f"page of {size or '1000 (the default)'}, {label}"] = {
                "median_ms": statistics.median(wall),
                "worst_ms": max(wall),
                "cpu_ms": statistics.median(used),
            }
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=2000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with serving(folder) as (connect, cpu):
            rates = {f"pairs, {n} at once": pairs(connect, cpu, args.pairs, n) for n in (1, 30)}
            name = create(connect(), PROGRAMS)
        scores = fill(folder / name.rpartition("/")[2], PROGRAMS)
        with serving(folder) as (connect, cpu):
            lists = pages(connect(), cpu, name, scores)
    for label, figures in (rates | lists).items():
        print(f"{label:60}", "  ".join(f"{key} {value:.4g}" for key, value in figures.items()))
    slowest, worst = min(r["per_second"] for r in rates.values()), max(r["worst_ms"] for r in lists.values())
    print(f"At least {PAIRS_TARGET} pairs a second: {'met' if slowest >= PAIRS_TARGET else 'MISSED'}")
    print(f"Every page under {PAGE_TARGET_MS} ms: {'met' if worst < PAGE_TARGET_MS else 'MISSED'}")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} cores")
    sys.exit(slowest < PAIRS_TARGET or worst >= PAGE_TARGET_MS)


if __name__ == "__main__":
    main()
