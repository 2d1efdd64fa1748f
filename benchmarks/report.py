"""Time and size of `aeaccel report` on large stored runs, and what the report adds to a small run.

python benchmarks/report.py [--programs 20000]

The runs are synthetic, and written straight into a store. Times include the command's start-up.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from aeaccel import Evaluation, Outcome, Program, Record, table_text
from aeaccel.records import Exchange
from aeaccel.settings import Settings
from aeaccel.store.store import Store

SMALL_RUN = """
import sys, time, aeaccel, aeaccel.report.writing as writing
write = writing.write_report
def timed(*arguments):
    start = time.process_time()
    write(*arguments)
    print(time.process_time() - start)
writing.write_report = timed
aeaccel.run(sys.argv[1], sys.argv[2], max_programs=20, workers=1)
"""


@dataclass(frozen=True)
class Kind:
    name: str
    lines: int = 60
    cases: int = 24
    chain: bool = False
    """Each program is the child of the last, and better."""
    edits: int = 2
    versions: int = 1001
    """So many texts are used in turn, which keeps the store small and the report's work the same."""


KINDS = (
    Kind("60 lines"),
    Kind("one lineage of all", chain=True),
    Kind("that, with 5,000 lines", lines=5000, chain=True, edits=20, versions=101),
    Kind("that, half rewritten each step", lines=5000, chain=True, edits=2500, versions=101),
    Kind("300 cases each", cases=300),
)


def mutated(lines: list[str], edits: int, rng: random.Random) -> list[str]:
    lines = list(lines)
    for at in rng.sample(range(len(lines)), edits):
        lines[at] = (
            f"    x{at} = max(x{rng.randrange(at + 1)}, {rng.random():.6f}) * (y < {rng.random():.4f})"
        )
    return lines


def as_program(lines: list[str]) -> Program:
    return Program.parse({"program.py": "\n".join(["# EVOLVE-BLOCK-START", *lines, "# EVOLVE-BLOCK-END\n"])})


def evaluation(score: float, cases: int, rng: random.Random) -> Evaluation:
    return Evaluation(
        {"score": score, "speed": rng.random(), "memory": -score + rng.random()},
        insights={"worst case": f"case {rng.randrange(cases)} was slow"},
        features={"depth": rng.randrange(50), "width": rng.random()},
        cases=tuple(score + rng.random() for _ in range(cases)),
        stages=(score,),
    )


def build(folder: Path, kind: Kind, count: int) -> None:
    rng = random.Random(0)
    lines = mutated([""] * kind.lines, kind.lines, rng)
    versions = [as_program(lines := mutated(lines, kind.edits, rng)) for _ in range(kind.versions)]
    task = {"name": kind.name, "metric": "score"}
    facts = {
        "task": task,
        "settings": Settings().model_dump(mode="json"),
        "state": "interrupted",
        "seconds": 3e4,
    }
    top = [(0.0, 0)]
    with Store.create(folder, facts, as_program(lines)) as store:
        for id in range(count):
            score, parent = top[0] if kind.chain else rng.choice(top)
            score += rng.random() if kind.chain else rng.gauss(-1, 1)
            program = versions[id % len(versions)]
            proposer = rng.choice(["model", "syntax", "constants"])
            result = evaluation(score, kind.cases, rng)
            record = Record(id, program, result, proposer, (parent,), id % 4, "change two lines")
            if id and not kind.chain and rng.random() < 0.3:
                cause = f"NameError: name 'x{rng.randrange(5000)}' is not defined"
                record = replace(record, evaluation=Evaluation.failure(Outcome.CRASHED, cause))
            else:
                record = replace(record, advance=max(0.0, score - top[0][0]))
                top = sorted([*top, (score, id)], reverse=True)[:20]
            if id:
                call = Exchange("fast", "program", "", "", "", "complete", "", 3000, 400, 0, 4.0)
                store.add(record, call if proposer == "model" else None)
            lease = store.acquire()
            assert lease
            store.submit(lease, record, None, 0.0, 3e4 * id / count)


def timed(*words: object) -> str:
    start, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, "-m", "aeaccel", *map(str, words)], check=True, capture_output=True)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return f"{time.perf_counter() - start:.2f} ({cpu:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=20_000)
    parser.add_argument("--kinds", type=int, default=len(KINDS), help="only the first so many")
    arguments = parser.parse_args()
    rows = [[f"{arguments.programs:,} programs", "report, s (CPU)", "MB", "CSV, s (CPU)"]]
    for kind in KINDS[: arguments.kinds]:
        with tempfile.TemporaryDirectory() as name:
            build(folder := Path(name), kind, arguments.programs)
            seconds, size = timed("report", folder), (folder / "report.html").stat().st_size
            export = "" if kind.lines > 1000 else timed("report", folder, "--csv", folder / "programs.csv")
        rows.append([kind.name, seconds, f"{size / 1e6:.1f}", export])
    print(table_text(rows))
    for task in ("tanh", "tiling"):
        with tempfile.TemporaryDirectory() as name:
            words = [sys.executable, "-c", SMALL_RUN, task, name]
            cpu = float(subprocess.run(words, check=True, capture_output=True).stdout)
        print(f"CPU that the report adds to a run of {task}: {cpu:.3f} s")


if __name__ == "__main__":
    main()
