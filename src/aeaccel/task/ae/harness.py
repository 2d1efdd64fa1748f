"""Runs an `ae` evaluator inside the sandbox, since it imports the candidate itself.

It runs in a fork, so that it may end as a script may, and need not wait for a fresh interpreter's imports.
"""

from __future__ import annotations

import atexit
import gc
import os
import shutil
import sys
import threading
import traceback
from contextlib import suppress
from typing import NoReturn

from aeaccel.evaluation.sandbox.imports import seed_generators
from aeaccel.task.scripts import run_script

VARIABLE = "AEACCEL_EVALUATOR"
SCRIPT, SCORES = "evaluator.py", ".eval_scores.json"
DIRECTORY, FILE, OUTPUT = "--program-dir", "--input-program-file", "--output-file"
MAX_COPIED = 1 << 20
"""A copy may be overwritten, as the log of an earlier run is. Larger files are linked."""


def call(files: list[str] | None, lent: list[str]) -> int:
    """Returns the evaluator's exit status. It is given the `files` one by one, or else their folder.

    `lent` are paths from the evaluator's own folder, which it finds here too.
    """
    home = os.getcwd()  # noqa: PTH109
    shutil.copyfile(os.environ[VARIABLE], SCRIPT)
    for name in lent:
        source = f"{os.environ[VARIABLE].rpartition('/')[0]}/{name}"
        os.makedirs(name.rpartition("/")[0] or ".", exist_ok=True)  # noqa: PTH103
        (shutil.copy if os.stat(source).st_size <= MAX_COPIED else os.symlink)(source, name)  # noqa: PTH116
    program = [word for name in files for word in (FILE, f"{home}/{name}")] if files else [DIRECTORY, home]
    if not (child := os.fork()):
        _be_script([OUTPUT, f"{home}/{SCORES}", *program])
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _be_script(arguments: list[str]) -> NoReturn:
    status = 1
    try:
        gc.freeze()
        atexit._clear()
        seed_generators()
        status = _status(arguments)
        # As when an interpreter ends: threads finish, and files left open are flushed as they are collected.
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        vars(sys.modules["__main__"]).clear()
        gc.collect()
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()
        os._exit(status)


def _status(arguments: list[str]) -> int:
    try:
        run_script(SCRIPT, arguments)
    except SystemExit as leaving:
        if isinstance(leaving.code, int | None):
            return (leaving.code or 0) & 0xFF
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException:  # noqa: BLE001 - reported as the interpreter would
        traceback.print_exc()
        return 1
    return 0
