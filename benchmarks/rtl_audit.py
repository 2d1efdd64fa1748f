"""Whether `aeaccel rtl equiv` agrees with the audit of RTL-OPT that Yosys and ABC made.

    AEACCEL_DATA=FOLDER python benchmarks/rtl_audit.py PATH [--seconds 20] [--only TEXT]

PATH is a checkout of github.com/hkust-zhiyao/RTL-OPT. FOLDER/rtl holds the audit: pair_audit.csv, of each
original against its expert's rewrite, and llm_audit.csv, against the published rewrites by models. Each
verdict is checked under its own assumptions, and each of our counterexamples is replayed in Icarus. It exits
with 1 if a decided verdict is neither confirmed nor shown wrong.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from aeaccel import InputError
from aeaccel_rtl.checks import equiv
from aeaccel_rtl.confined import confined, open_tools
from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.simulation import find_simulators
from aeaccel_rtl.sources import read_design

DIVISOR = "B"
RESETS = {"fsm": "!rst_n", "fsm_encode": "!rst_n", "ticket_machine": "clear"}


@dataclass(frozen=True)
class Claim:
    design: str
    rewrite: Path
    expected: str | None
    """None where the audit did not decide."""
    condition: str = ""
    intent: Intent = Intent()  # noqa: RUF009 (it is frozen)


def claims(audit, checkout):
    def rows(name):
        return csv.DictReader((audit / name).read_text().splitlines())

    for row in rows("pair_audit.csv"):
        name, verdict = row["design"], row["verdict"]
        expert = checkout / "benchmark" / f"{name}_ref"
        if "differs from an all-zero state" in verdict:
            yield Claim(name, expert, "refuted", "zero start", Intent(start="zero"))
            yield Claim(name, expert, None, "after reset", Intent(reset=RESETS[name]))
        elif "zero initial state" in verdict:
            yield Claim(name, expert, "proved", "zero start", Intent(start="zero"))
        else:
            yield Claim(name, expert, {"proved": "proved", "NOT": "refuted"}.get(verdict.split()[0]))
        if "only at divisor 0" in verdict:
            yield Claim(name, expert, "proved", "divisor not 0", Intent(assume=(f"{DIVISOR} != 0",)))
    for row in rows("llm_audit.csv"):
        if row["model"] not in ("orig", "expert"):  # The experts' are above.
            folder = checkout / "Results/LLM_Test_result/Code" / f"{row['design']}_{row['model']}"
            yield Claim(row["design"], folder, {"EQ": "proved", "NEQ": "refuted"}.get(row["verdict"]))


def read(folder):
    """The top module is named for the folder, where there is such a module."""
    paths = sorted(folder.glob("*.*v"))
    named = any(re.search(rf"\bmodule\s+{folder.name}\b", path.read_text(errors="replace")) for path in paths)
    return read_design(paths, folder.name if named else None)


def simulate(tools, design, verdict, zero_start):
    """What Icarus prints for the outputs, in each row of the counterexample."""
    netlist = elaborate(tools, design).netlist
    edge, _, clock = (verdict.clock or "").partition(" ")
    idle = int(edge == "negedge")
    lines = [*design.files.values(), "module replay;"]
    lines += [f"reg [{len(bits) - 1}:0] {name};" for name, bits in netlist.inputs.items()]
    lines += [f"wire [{len(bits) - 1}:0] {name};" for name, bits in netlist.outputs.items()]
    pins = ", ".join(f".{name}({name})" for name in (*netlist.inputs, *netlist.outputs))
    lines += [f"{design.top} dut({pins});", "initial begin #1;", f"{clock} = {idle}; #1;" * bool(clock)]
    if zero_start:
        registers = {cell.name.removeprefix("$driver$") for cell in netlist.cells if "Q" in cell.outputs}
        lines += [f"dut.{name} = 0;" for name in sorted(registers)]
    for row in verdict.counterexample:
        lines += [f"{name} = {len(netlist.inputs[name])}'d{value};" for name, value in row.items()]
        lines.append(f'#1 $display("row %b", {{{", ".join(sorted(netlist.outputs))}}});')
        lines.append(f"{clock} = {1 - idle}; #1 {clock} = {idle}; #1;" * bool(clock))
    script = (
        "cat > replay.v && iverilog -g2012 -s replay -o replay replay.v && timeout 20 vvp -n replay; true"
    )
    text = "\n".join([*lines, "end endmodule"])
    printed = confined(tools, subprocess.check_output, ["sh", "-c", script], input=text, text=True)
    return re.findall(r"^row (\w+)$", printed, re.MULTILINE)


def replays(tools, designs, verdict, intent):
    """Whether, in the last row, the original gives a 0 or a 1 that the rewrite does not."""
    # Where the difference holds from every start, Icarus needs one that is not x to show it.
    zero_start = intent.start == "zero" or verdict.detail.startswith("whatever they hold")
    ours, theirs = (simulate(tools, design, verdict, zero_start) for design in designs)
    if not len(ours) == len(theirs) == len(verdict.counterexample):
        return False
    return any(a in "01" and a != b for a, b in zip(ours[-1], theirs[-1], strict=True))


def judge(tools, checkout, claim, seconds):
    """Our verdict, how it was reached, and how it stands to the audit's."""
    try:
        designs = read(checkout / "benchmark" / claim.design), read(claim.rewrite)
        verdict = equiv(*designs, claim.intent, seconds).verdict
    except InputError as error:
        status, how = "rejected", str(error).splitlines()[0]
    else:
        status, how = verdict.status, verdict.method
    if status == "refuted" and not replays(tools, designs, verdict, claim.intent):
        # The replay cannot drive ports that are unpacked arrays, which only an unaudited pair has.
        return (
            status,
            how,
            "FAILED: no replay" if claim.expected else "not decided by the audit, and not replayed",
        )
    if claim.expected is None:
        return status, how, "not decided by the audit"
    if status == claim.expected:
        return status, how, "agrees"
    if (status, claim.expected) == ("rejected", "refuted"):
        return status, how, "agrees, by rejecting it"
    return status, how, "shows the audit wrong" if status == "refuted" else f"FAILED: {status}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path, metavar="PATH")
    parser.add_argument("--seconds", type=float, default=20, help="for each proof")
    parser.add_argument("--only", default="", help="the rewrites whose names match this pattern")
    options, tally, simulators = parser.parse_args(), Counter(), find_simulators()
    simulators.program("icarus")
    print("| Rewrite | Assuming | Audit | Ours | How | Seconds | Result |\n" + "|---" * 7 + "|")
    with open_tools(read=simulators.read, env=simulators.env) as tools:
        for claim in claims(Path(os.environ["AEACCEL_DATA"], "rtl"), options.checkout):
            if re.search(options.only, claim.rewrite.name):
                start = time.monotonic()
                status, how, result = judge(tools, options.checkout, claim, options.seconds)
                cells = claim.rewrite.name, claim.condition, claim.expected or "", status, how
                print("|", " | ".join(cells), f"| {time.monotonic() - start:.1f} | {result} |", flush=True)
                tally[result, status] += 1
    print(
        "", *(f"{count:4} {status}: {result}" for (result, status), count in sorted(tally.items())), sep="\n"
    )
    return any(result.startswith("FAILED") for result, _ in tally)


if __name__ == "__main__":
    sys.exit(main())
