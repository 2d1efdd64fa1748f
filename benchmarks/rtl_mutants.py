"""Whether the provers accept any wrong design.

    python benchmarks/rtl_mutants.py [--count 1000] [--seed 0] [--seconds 1] [--jobs 2]

Each mutant is one edit of a design's text: an operator, a constant, a clock edge, or a fault that only one
planted input sets off. It counts once Icarus shows it to differ from the reference, which owes nothing to our
elaboration, gates or provers. Each design is also proved unedited, as a control. It exits with 1 if a mutant
is proved or a control is not.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

from aeaccel import CandidateError
from aeaccel_rtl.confined import open_tools
from aeaccel_rtl.design import Design
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.proof import Prover
from aeaccel_rtl.rewrite import arithmetic
from aeaccel_rtl.simulation import find_simulators
from aeaccel_rtl.sums import Word

SWAPS = {
    **{"+": "-", "-": "+", "*": "+", "&": "|", "|": "^", "^": "|", "~": "", "!": "", "&&": "||", "||": "&&"},
    **{"==": "!=", "!=": "==", ">": "<", "<": ">", ">=": "<", ">>": "<<", "<<": ">>", "posedge": "negedge"},
    "negedge": "posedge",
}
TOKEN = re.compile(r"\[[^\]]*\]|\d*'\w+|[\w$]+|[<>=!]=|&&|\|\||<<<?|>>>?|@\(?\*|\S")
ASSIGNED = re.compile(r"^\s*(?:assign |wire |(?:else )?(?:if \(\w+\) )?)[^=;(]*?<?= ([^;]+);", re.MULTILINE)
RARE_SHARE = 0.35
RANDOM_ROWS = 96


@dataclass(frozen=True)
class Subject:
    name: str
    reference: str
    rewrite: str
    """Equal to the reference. The mutants are edits of this."""


@dataclass(frozen=True)
class Mutant:
    text: str
    witness: tuple[dict[str, int], ...] = ()
    """For a planted fault, the inputs that set it off."""


def subjects(rng):
    def shipped(name):
        return re.sub(r"//.*", "", (files("aeaccel_hardware") / "designs" / f"{name}.v").read_text())

    text = Path(__file__).with_suffix(".v").read_text()
    own = {found[1]: found[0] for found in re.finditer(r"^module (\w+).*?endmodule", text, re.S | re.M)}
    for name in ("adder32", "mac_int8", "dot4_int8", "fma_fp8", "fma_bf16", "systolic_cell"):
        yield Subject(name, shipped(name), shipped(name))
    for name in ("queue", "phases"):
        yield Subject(name, own[name], own[name])
    yield Subject("lock, one-hot", own["lock"], own["lock_rewritten"])
    yield Subject("filter, retimed", own["filter"], own["filter_rewritten"])
    yield restructured("MAC, restructured", rng, "area", 1, 8, 32)
    yield restructured("unsigned MAC, restructured", rng, "delay", 1, 6, 16, signed=False)
    yield restructured("dot product, restructured", rng, "adp", 2, 8, 20)
    yield restructured("registered MAC, restructured", rng, "adp", 1, 8, 24, clocked=True)


def restructured(name, rng, objective, pairs, size, width, signed=True, clocked=False):
    widths = {f"{side}{at}": size for at in range(pairs) for side in "ab"} | {"y" if clocked else "c": width}
    nets = iter(range(2, 1000))
    ports = {port: tuple(next(nets) for _ in range(bits)) for port, bits in widths.items()}
    factors = [(f"a{at}", f"b{at}") for at in range(pairs)] + [("y" if clocked else "c",)]
    terms = {tuple(Word(ports[port], signed) for port in term): 1 for term in factors}
    problem = arithmetic.Problem(terms, width, ports)
    genes = arithmetic.mutate(problem, rng.choice(arithmetic.first(problem, objective)), rng)
    kind = "signed " * signed
    inputs = "".join(f"input {kind}[{bits - 1}:0] {port}, " for port, bits in widths.items() if port != "y")
    head = f"module sum({'input clk, input rst, ' * clocked}{inputs}output {'reg ' * clocked}{kind}"
    head += f"[{width - 1}:0] y);\nwire [{width - 1}:0] total;\n"
    tail = "always @(posedge clk)\nif (rst) y <= 0;\nelse y <= total;" if clocked else "assign y = total;"
    plain = [f"assign total = {' + '.join(map(' * '.join, factors))};"]
    bodies = plain, arithmetic.build(problem, genes, "total", "n_")
    return Subject(name, *(head + "\n".join([*body, tail, "endmodule"]) for body in bodies))


def edits(text):
    """Every edit of one token, outside ranges, loops and the ports."""
    start = text.index(");")
    for line in re.finditer(r"^(?!.*\b(for|localparam|parameter)\b).*?(?=//|$)", text[start:], re.MULTILINE):
        for token in TOKEN.finditer(line[0]):
            new = str(int(token[0]) + 1) if token[0].isdigit() else SWAPS.get(token[0])
            if new is not None:
                at = start + line.start()
                yield Mutant(text[: at + token.start()] + new + text[at + token.end() :])


def plant(text, inputs, rng):
    """Invert one assignment for one value of all the inputs; with a clock, perhaps only in one late cycle."""
    values = {name: rng.getrandbits(bits) for name, bits in inputs.items() if name not in ("clk", "rst")}
    # A plain comparison gives its constant away to the test vectors. A Gray-coded one reaches the provers.
    plain, terms = rng.random() < 0.5, []
    for name, value in values.items():
        word = f"{{{name}}}" if plain else f"({{{name}}} ^ {{{name}}} >> 1)"
        terms.append(f"{word} == {inputs[name]}'d{value if plain else value ^ value >> 1}")
    trigger = " && ".join(terms)
    start, age, counter = text.index(");") + 2, 0, ""
    if "clk" in inputs and rng.random() < 0.5:
        age = rng.randrange(2, 14)
        trigger += f" && age == {age}"
        counter = "\nreg [7:0] age; always @(posedge clk) age <= rst ? 0 : age + 1;"
    found = rng.choice(list(ASSIGNED.finditer(text, start)))
    faulty = f"({trigger}) ? ~({found[1]}) : ({found[1]})"
    edited = text[:start] + counter + text[start : found.start(1)] + faulty + text[found.end(1) :]
    return Mutant(edited, ({"rst": 1}, *[values] * (age + 5)) if "clk" in inputs else (values,))


def top(text):
    return re.search(r"\bmodule (\w+)", text)[1]


def shown_to_differ(reference, netlist, mutants, rng):
    """One run of Icarus for all. A mutant's inputs stop changing once it has differed, to save time."""
    inputs = {name: len(bits) for name, bits in netlist.inputs.items() if name != "clk"}
    outputs = {name: len(bits) for name, bits in netlist.outputs.items()}
    rows = [{"rst": 1}] * 2 if "clk" in netlist.inputs else []
    for _ in range(RANDOM_ROWS):
        rows.append(
            {name: rng.getrandbits(bits) for name, bits in inputs.items()} | {"rst": rng.random() < 0.02}
        )
    rows += [row for mutant in mutants for row in mutant.witness]
    sources, bench, drive, check = [], [], [], []
    for at, text in enumerate([reference, *(mutant.text for mutant in mutants)]):
        sources.append(text.replace(f"module {top(text)}", f"module m{at}"))
        bench += [f"reg [{bits - 1}:0] {name}_{at};" for name, bits in inputs.items()]
        bench += [f"wire [{bits - 1}:0] {name}_{at};" for name, bits in outputs.items()]
        pins = [f".{name}({name}_{at})" for name in (*inputs, *outputs)] + [".clk(clk)"] * (
            "clk" in netlist.inputs
        )
        bench.append(f"m{at} u{at}({', '.join(pins)});")
        drive.append(f"if (!differs[{at}]) {{{', '.join(f'{name}_{at}' for name in inputs)}}} = row;")
        check += [f"if ((|({name}_0 ^ {name}_{at})) === 1) differs[{at}] = 1;" for name in outputs]
    words = (
        "{" + ", ".join(f"{bits}'d{row.get(name, 0):d}" for name, bits in inputs.items()) + "}"
        for row in rows
    )
    lines = [
        *sources,
        f"module bench; reg clk = 0; reg [{len(mutants)}:0] differs = 0;",
        *bench,
        *("task check; begin", *check, "end endtask"),
        f"task apply(input counted, input [{sum(inputs.values()) - 1}:0] row); begin",
        *drive,
        "#1 if (counted) check; clk = 1; #1 if (counted) check; clk = 0; #1; end endtask initial begin",
        *(f"apply({int(at >= 2)}, {word});" for at, word in enumerate(words)),
        '$display("%b", differs); end endmodule',
    ]
    compiler = find_simulators().program("icarus")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bench.v").write_text("\n".join(lines))
        subprocess.run([compiler, "-g2012", "-o", "bench", "bench.v"], cwd=folder, check=True)
        digits = subprocess.check_output(
            [compiler.with_name("vvp"), "bench"], cwd=folder, text=True, timeout=300
        )
    return [mutant for mutant, digit in zip(mutants, digits.strip()[-2::-1], strict=True) if digit == "1"]


def examine(subject, count, seed, seconds):
    """The control's verdict and the mutants', counted by (kind, status)."""
    rng, tally, circuits = random.Random(f"{seed} {subject.name}"), Counter(), {}
    with open_tools() as tools:

        def read(text):
            return elaborate(tools, Design({"design.v": text}, ("design.v",), top(text)))

        reference = read(subject.reference)
        inputs = {name: len(bits) for name, bits in reference.netlist.inputs.items()}
        intent = Intent(reset="rst" if "clk" in inputs else None)
        tally["control", Prover(tools, reference, intent).prove(read(subject.rewrite), 60).status] += 1
        waiting, wrong = list(edits(subject.rewrite)), []
        rng.shuffle(waiting)
        while len(wrong) < count:
            batch = []
            for _ in range(count - len(wrong) + 1):
                rare = not waiting or rng.random() < RARE_SHARE
                mutant = plant(subject.rewrite, inputs, rng) if rare else waiting.pop()
                with suppress(CandidateError):
                    if mutant.text not in circuits:
                        circuits[mutant.text] = read(mutant.text)
                        batch.append(mutant)
            wrong += shown_to_differ(subject.reference, reference.netlist, batch, rng)
        for mutant in wrong[:count]:
            # A new prover each time, so that no mutant is caught by another's counterexample.
            verdict = Prover(tools, reference, intent).prove(circuits[mutant.text], seconds)
            tally["rare" if mutant.witness else "edit", verdict.status] += 1
            if verdict.status == "proved":
                print(f"{verdict.text}\n{mutant.text}", file=sys.stderr)
    return tally


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for option, default in (("count", 1000), ("seed", 0), ("seconds", 1.0), ("jobs", 2)):
        parser.add_argument(f"--{option}", type=type(default), default=default)
    options, start, total = parser.parse_args(), time.monotonic(), Counter()
    chosen = list(subjects(random.Random(options.seed)))
    each = partial(
        examine, count=-(-options.count // len(chosen)), seed=options.seed, seconds=options.seconds
    )

    def report(name, tally):
        counts = [tally["edit", s] + tally["rare", s] for s in ("proved", "refuted", "undecided")]
        rare = sum(number for (kind, _), number in tally.items() if kind == "rare")
        controls = f"{tally['control', 'proved']} of {tally.total() - sum(counts)}"
        print("|", " | ".join(map(str, (name, sum(counts), rare, *counts, controls))), "|", flush=True)

    print("| Design | Mutants | Of which rare | Proved | Refuted | Undecided | Controls proved |")
    print("|---" * 7 + "|")
    with ProcessPoolExecutor(options.jobs) as pool:
        for subject, tally in zip(chosen, pool.map(each, chosen), strict=True):
            report(subject.name, tally)
            total += tally
    report("All", total)
    print(f"\n{time.monotonic() - start:.0f} s")
    return bool(total["edit", "proved"] + total["rare", "proved"] or total["control", "proved"] < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
