"""The user's own synthesis command, as the last word on a design."""

from __future__ import annotations

import json
import math
import os
import shlex
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path

from aeaccel import InputError
from aeaccel_rtl.confined import Tools, confined, write_files
from aeaccel_rtl.design import Design

_EXAMPLE = '{"area": 512.5, "delay": 1.25, "power": 0.3}'


def command_paths(command: str) -> list[Path]:
    """The program and the files that the command names, which the sandbox must be allowed to read."""
    return [Path(word) for word in _words(command) if os.path.isabs(word) and os.path.exists(word)]  # noqa: PTH110, PTH117


def run_own_synthesis(tools: Tools, command: str, design: Design, seconds: float = 3600) -> dict[str, float]:
    """Run `command`, with no shell, in a sandboxed folder that holds a copy of the design's files.

    The word `{sources}` stands for the files to compile, and `{top}` anywhere for the top module. They are
    also in the variables `AEACCEL_SOURCES` (one to a line) and `AEACCEL_TOP`; `AEACCEL_DEFINES`,
    `AEACCEL_PARAMETERS` and `AEACCEL_INCLUDES` hold JSON. The last line that it prints must be a JSON object
    with `area`, `delay` and optionally `power`.
    """
    words: list[str] = []
    for word in _words(command, design.files):
        words += design.sources if word == "{sources}" else [word.replace("{top}", design.top)]
    variables = {
        "PATH": os.environ.get("PATH", os.defpath),
        "AEACCEL_SOURCES": "\n".join(design.sources),
        "AEACCEL_TOP": design.top,
        "AEACCEL_DEFINES": json.dumps(dict(design.defines)),
        "AEACCEL_PARAMETERS": json.dumps(dict(design.parameters)),
        "AEACCEL_INCLUDES": json.dumps(design.include_folders),
    }
    failure, last = confined(tools, _run, words, design, variables, seconds)
    if failure:
        raise InputError(f"the synthesis command {command!r} {failure}")
    return _read(last, command)


def _words(command: str, files: Collection[str] = ()) -> list[str]:
    """The command runs in another folder, so paths in it become absolute, but for the design's own."""
    try:
        first, *rest = shlex.split(command)
    except ValueError as error:
        cause = error if command.strip() else "it is empty"
        raise InputError(f"cannot read the synthesis command {command!r}: {cause}") from None
    program = shutil.which(first)
    if not program:
        raise InputError(f"the synthesis command's program {first!r} is not found, or is not executable")
    words = [str(Path(program).absolute())]
    for word in rest:
        is_path = os.path.isfile(word) or ("/" in word and os.path.exists(word))  # noqa: PTH110, PTH113 - never raise
        # Given the user's own file, the command would measure the original whatever the candidate.
        copies = [name for name in files if is_path and str(Path(word).absolute()).endswith(f"/{name}")]
        words.append(max(copies, key=len, default=str(Path(word).absolute()) if is_path else word))
    return words


def _run(words: list[str], design: Design, variables: dict[str, str], seconds: float) -> tuple[str, str]:
    """How it failed, if it did, and its last line."""
    write_files(design.files)
    try:
        done = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={**os.environ, **variables},
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        return f"did not finish in {seconds:g} s", ""
    except OSError as error:
        return f"could not start in the sandbox: {error}", ""
    if done.returncode:
        return f"exited with {done.returncode}: {(done.stderr or done.stdout)[-1000:].strip()}", ""
    return "", done.stdout.strip().rpartition("\n")[2]


def _read(line: str, command: str) -> dict[str, float]:
    try:
        found = json.loads(line, parse_int=float)
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise InputError(f"{command!r} must end by printing a line such as {_EXAMPLE}, not {line[:200]!r}")
    figures = {key: found.get(key) for key in ("area", "delay", "power") if key != "power" or key in found}
    for key, value in figures.items():
        if not (isinstance(value, float) and 0 <= value < math.inf):
            raise InputError(f"{command!r} must print {key!r} as a number of 0 or more, in {line[:200]!r}")
    return {key: found[key] for key in figures}
