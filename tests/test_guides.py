"""Runs each guide's commands, in order, in one shell in an empty folder.

A fenced block's first line says what to do with it. `sh` is run, and so is `python run`. `LANGUAGE file=NAME`
is written to that file. A block with `needs=...` (a key, a GPU, a download, other machines) is left out, as
is any other. Only the time budgets are changed. tests/server/ runs the server's guide, on a free port.
"""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
GUIDES = [
    "kernel-engineer",
    "hardware-engineer",
    "scheduling",
    "tensor",
    "tasks",
    "models",
    "clusters",
]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def steps(text):
    for language, flags, body in FENCE.findall(text):
        if "needs=" in flags:
            continue
        if file := re.search(r"file=(\S+)", flags):
            yield f"mkdir -p $(dirname {file[1]}); cat > {file[1]} <<'END_OF_BLOCK'\n{body}END_OF_BLOCK\n"
        elif language == "python" and "run" in flags.split():
            yield f"python - <<'END_OF_BLOCK'\n{body}END_OF_BLOCK\n"
        elif language == "sh":
            yield re.sub(r"--max-time \S+", "--max-time 3s", body)


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_works_as_written(guide, tmp_path):
    script = "".join(steps((ROOT / f"docs/{guide}.md").read_text()))
    assert "aeaccel " in script
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "XDG_CONFIG_HOME": str(tmp_path / ".config"),
    }
    with (tmp_path / ".log").open("w+") as log:
        shell = subprocess.Popen(
            ["bash", "-euxo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            shell.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGTERM)
        log.seek(0)
        assert shell.returncode == 0, log.read()[-4000:]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_docs_leads_somewhere():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]:
        prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
