"""Work in forked processes, which share all that the parent has loaded and need no semaphore or socket."""

from __future__ import annotations

import json
import os
import resource
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

T = TypeVar("T")


def fork_map(function: Callable[[T], Any], items: Sequence[T], jobs: int) -> list[Any]:
    """Each call has an empty folder below the current one, and returns what JSON can hold."""
    with TemporaryDirectory(dir=os.curdir) as name:
        folder, running = Path(name).absolute(), set[int]()
        for index, item in enumerate(items):
            while len(running) >= max(jobs, 1):
                running.discard(os.wait()[0])
            if not (child := os.fork()):
                try:
                    with TemporaryDirectory(dir=Path.cwd()) as own:
                        os.chdir(own)
                        (folder / str(index)).write_text(json.dumps({"result": function(item)}))
                except Exception:  # noqa: BLE001 - raised again in the parent
                    (folder / str(index)).write_text(json.dumps({"error": traceback.format_exc()}))
                finally:
                    os._exit(0)
            running.add(child)
        for child in running:
            os.waitpid(child, 0)
        replies = [json.loads((folder / str(index)).read_text()) for index in range(len(items))]
    if errors := [reply["error"] for reply in replies if "error" in reply]:
        raise RuntimeError(errors[0])
    return [reply["result"] for reply in replies]


def limit_cpu(seconds: int) -> None:
    """For this process and each that it starts. Unlike wall time, it does not depend on other work."""
    _, hard = resource.getrlimit(resource.RLIMIT_CPU)
    limit = seconds if hard == resource.RLIM_INFINITY else min(seconds, hard)
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
