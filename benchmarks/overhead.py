"""What aeaccel itself costs per candidate, beside OpenEvolve on the same task.

    python benchmarks/overhead.py --openevolve PYTHON [--parts cost,scale,latency,help]

PYTHON is the interpreter of a separate environment that has OpenEvolve from PyPI. The model is a loopback
server in this process, whose CPU time is not counted. Run it on an otherwise idle machine.
"""

import argparse
import ctypes
import os
import random
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import yaml

from aeaccel.store.store import SEED_ID, Store

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.models.server import ModelServer, Say  # noqa: E402

TASK = ROOT / "benchmarks" / "overhead_task"
AEACCEL = str(Path(sys.executable).with_name("aeaccel"))
ROWS = {
    "aeaccel": "aeaccel, the task in OpenEvolve's format",
    "native": "aeaccel, as a task folder",
    "openevolve": "OpenEvolve",
    "scale": "aeaccel, a tenfold run",
    "latency": "aeaccel, 1 s of model latency, `concurrency=30`",
}
COLUMNS = {
    "candidates": "Candidates",
    "cpu_ms_each": "CPU for each, ms",
    "machine_cpu_ms_each": "The whole machine's, ms",
    "per_second": "A second",
    "disk_mb": "Disk, MB",
    "prompt_characters": "Prompt, characters",
    "controller_peak_mb": "Controller's memory, MB",
}
PARTS = ("cost", "scale", "latency", "help")
WEIGHT = re.compile(r"^    result \+= (\d+)  # weight .*", re.MULTILINE)
PR_SET_CHILD_SUBREAPER = 36


class ScriptedModel:
    """Gives one weight of the prompt's parent a value never used before, and works out the child's score."""

    def __init__(self, delay):
        self.delay, self.rng = delay, random.Random(0)
        self.count = len(WEIGHT.findall((TASK / "initial_program.py").read_text()))
        self.scores, self.prompt_sizes = Counter(), []

    def __call__(self, prompt):
        if "<advice>" in prompt:
            return Say(f"<advice>Raise weight {self.rng.randrange(self.count)}.</advice>", delay=self.delay)
        self.prompt_sizes.append(len(prompt))
        weights = list(WEIGHT.finditer(re.split("# Current [Pp]rogram\n", prompt)[1]))[: self.count]
        old, new = self.rng.choice(weights), self.rng.randrange(100, 1000) * 100_000 + len(self.prompt_sizes)
        self.scores[sum(int(weight[1]) for weight in weights) - int(old[1]) + new] += 1
        edit = f"<<<<<<< SEARCH\n{old[0]}\n=======\n{old[0].replace(old[1], str(new))}\n>>>>>>> REPLACE\n"
        return Say(f"Try another value for one weight.\n\n{edit}", delay=self.delay)


def measure(command, folder):
    """Run `command` and all that it starts to their end. As a subreaper, we inherit the orphans' CPU time."""
    env = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TMPDIR") if name in os.environ}
    before, started, peak = cpu_seconds(), time.monotonic(), 0
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
    while process.poll() is None:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1])
        time.sleep(0.05)
    seconds = time.monotonic() - started
    with suppress(ChildProcessError):
        while True:
            os.wait()
    if process.returncode:
        sys.exit(f"{command[0]} exited with {process.returncode}:\n{(folder / 'log').read_text()[-2000:]}")
    tree, machine = (after - start for start, after in zip(before, cpu_seconds(), strict=True))
    return seconds, tree, machine, peak * 1024


def cpu_seconds():
    """Of our ended descendants, and of all on this machine but ourselves. On an idle machine they agree."""
    ours, theirs = (
        sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    ticks = sum(map(int, Path("/proc/stat").read_text().split()[1:4]))
    return theirs, ticks / os.sysconf("SC_CLK_TCK") - ours


def command_for(tool, peer, server, count):
    if tool == "openevolve":
        script = "import sys; from openevolve.cli import main; sys.exit(main())"
        return [peer, "-c", script, "initial_program.py", "evaluator.py", "-c", "config.yaml", "-o", "../out"]
    task = ["initial_program.py", "--evaluator", "evaluator.py", "--config", "config.yaml"]
    if tool == "native":
        task = [".", "--model", server.spec, "--max-programs", str(count + 1)]  # The seed counts as one.
    return [AEACCEL, "run", *task, "--out", "../out"]


def reported_scores(tool, folder):
    """The scores of the candidates that the tool says it evaluated without failure."""
    if tool == "openevolve":
        log = (folder / "task" / "log").read_text()
        return [float(score) for score in re.findall(r"- Metrics: combined_score=([\d.]+)", log)]
    with Store.open(folder / "out") as store:
        return [r.evaluation.score for r in store.finished() if r.id != SEED_ID and r.evaluation.ok]


def run(tool, count, peer=None, delay=0.0, options=()):
    """One search, with every score checked against the one that the scripted model worked out."""
    model = ScriptedModel(delay)
    with tempfile.TemporaryDirectory() as name, ModelServer(model, keep_requests=False) as server:
        folder = Path(name)
        task = shutil.copytree(TASK, folder / "task")
        config = yaml.safe_load((task / "config.yaml").read_text())
        config["llm"]["api_base"], config["max_iterations"] = f"{server.url}/v1", count
        (task / "config.yaml").write_text(yaml.safe_dump(config))
        seconds, cpu, machine, peak = measure([*command_for(tool, peer, server, count), *options], task)
        scores = Counter(reported_scores(tool, folder))
        disk = sum(path.lstat().st_blocks for path in (folder / "out").rglob("*")) * 512
    right = (scores & model.scores).total()
    if right != count or scores.total() != count:
        sys.exit(f"{tool}: {scores.total()} sound candidates, {right} with the right score; expected {count}")
    return {
        "candidates": count,
        "cpu_ms_each": round(1000 * cpu / count, 2),
        "machine_cpu_ms_each": round(1000 * machine / count, 2),
        "per_second": round(count / seconds, 1),
        "disk_mb": round(disk / 1e6, 1),
        "prompt_characters": round(statistics.fmean(model.prompt_sizes)),
        "controller_peak_mb": round(peak / 1e6),
    }


def help_seconds():
    started = time.monotonic()
    subprocess.run([AEACCEL, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


def compile_bytecode(python, package):
    code = f"import compileall, {package}; compileall.compile_dir({package}.__path__[0], quiet=1)"
    subprocess.run([python, "-c", code], check=True)


def experiments(args):
    """Each result by name, as it comes. A short run first warms the file cache for each tool."""
    compile_bytecode(sys.executable, "aeaccel")
    if {"cost", "scale"} & args.parts:
        run("aeaccel", 10)
        yield "aeaccel", run("aeaccel", args.candidates)
    if "cost" in args.parts:
        yield "native", run("native", args.candidates)
        compile_bytecode(args.openevolve, "openevolve")
        run("openevolve", 10, args.openevolve)
        yield "openevolve", run("openevolve", args.candidates, args.openevolve)
    if "scale" in args.parts:
        yield "scale", run("aeaccel", 10 * args.candidates)
    if "latency" in args.parts:
        yield "latency", run("aeaccel", args.candidates // 2, delay=1.0, options=("--set", "concurrency=30"))
    if "help" in args.parts:
        yield "help", {"seconds": round(statistics.median(help_seconds() for _ in range(9)), 3)}


def targets(results):
    """Rows of (what, figure, least, most)."""

    def ratio(first, second, name):
        return results[first][name] / results[second][name]

    if "openevolve" in results:
        yield "CPU, as a share of OpenEvolve's", ratio("aeaccel", "openevolve", "cpu_ms_each"), 0, 1 / 3
        yield (
            "prompt, as a share of OpenEvolve's",
            ratio("aeaccel", "openevolve", "prompt_characters"),
            0,
            1 / 3,
        )
        yield "disk, MB", results["aeaccel"]["disk_mb"], 0, 20
    if "scale" in results:
        yield (
            "CPU per candidate in a tenfold run, as a ratio",
            ratio("scale", "aeaccel", "cpu_ms_each"),
            0,
            1.2,
        )
        yield "controller's peak memory in that run, MB", results["scale"]["controller_peak_mb"], 0, 300
    if "latency" in results:
        yield "candidates a second at 1 s of latency", results["latency"]["per_second"], 25, float("inf")
    if "help" in results:
        yield "aeaccel --help, seconds", results["help"]["seconds"], 0, 0.3


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--openevolve", metavar="PYTHON", type=os.path.abspath)
    parser.add_argument("--parts", default=",".join(PARTS), type=lambda text: set(text.split(",")))
    parser.add_argument("--candidates", type=int, default=2000, help="the targets are for the default, 2000")
    args = parser.parse_args()
    if not args.parts <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if "cost" in args.parts and not args.openevolve:
        parser.error("the cost part needs --openevolve")
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit("cannot become a subreaper, so orphans would go uncounted")
    results, missed = {}, False
    print("| |", " | ".join(COLUMNS.values()), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for name, result in experiments(args):
        results[name] = result
        if name in ROWS:
            print(f"| {ROWS[name]} |", " | ".join(f"{result[key]:,}" for key in COLUMNS), "|", flush=True)
    for what, figure, least, most in targets(results):
        met = least <= figure <= most
        bound = f"at least {least}" if least else f"at most {most:.3g}"
        print(f"{'met' if met else 'MISSED':10} {what}: {figure:.3g} ({bound})")
        missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
