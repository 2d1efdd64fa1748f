"""Regenerates the figures of docs/benchmarks.md, for `make bench`.

    python benchmarks/page.py [NAME]...

In each section, the `sh` block is run, and what it prints replaces the text between the two `figures`
comments. A section whose command names an unset variable, such as a peer's Python, is left as it is.
`$OUT` is a new folder.
"""

import datetime
import itertools
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/benchmarks.md"
SECTION = re.compile(r"```sh\n([^`]*)```\n+<!-- figures: ([\w-]+) -->\n(.*?)<!-- figures end -->", re.DOTALL)


def hardware():
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = named[1] if named else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {cpu}, with Python {platform.python_version()}"


def markdown(output):
    """Tables stay tables, and the rest is fenced."""
    parts = []
    for is_table, lines in itertools.groupby(output.splitlines(), lambda line: line.startswith("|")):
        if text := "\n".join(lines).strip("\n"):
            parts.append(text if is_table else f"```text\n{text}\n```")
    return "\n\n".join(parts)


def measure(command):
    """The exit status and the text. A benchmark that misses its target fails, and that is recorded too."""
    began, load = time.monotonic(), os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as out:
        env = {**os.environ, "OUT": out, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        done = subprocess.run(["bash", "-euc", command], cwd=ROOT, env=env, text=True, stdout=subprocess.PIPE)
    ending = f" **It ended with status {done.returncode}.**" if done.returncode else ""
    return done.returncode, (
        f"\n{markdown(done.stdout.replace(out, '$OUT'))}\n\nMeasured on {datetime.date.today()} in "
        f"{time.monotonic() - began:.0f} s, on {hardware()}. "
        f"The load average before it was {load:.1f}.{ending}\n\n"
    )


def sections():
    return {found[2]: found for found in SECTION.finditer(PAGE.read_text())}


def main(names):
    if unknown := set(names) - sections().keys():
        sys.exit(f"no benchmark is named {min(unknown)}; choose from {', '.join(sections())}")
    failed = []
    for name in names or sections():
        command = sections()[name][1]
        if unset := set(re.findall(r"\$([A-Z_]+)", command)) - {"OUT", *os.environ}:
            print(f"{name}: skipped; set {', '.join(sorted(unset))}", flush=True)
            continue
        print(f"{name}: running", flush=True)
        status, figures = measure(command)
        failed += [name] if status else []
        found = sections()[name]
        PAGE.write_text(found.string[: found.start(3)] + figures + found.string[found.end(3) :])
    sys.exit(f"These failed, or missed a target: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
