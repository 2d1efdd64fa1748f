"""Writes experiments' reports in a process of its own.

A large report takes seconds. In a thread it would hold the GIL, which each of the loop's queries gives up.
"""

from __future__ import annotations

import logging
import os
import subprocess
import sys
from pathlib import Path

from aeaccel.report.writing import leave_report

log = logging.getLogger("aeaccel")


class Reporter:
    """Its process starts with the first report, and ends when its input does, however the server ends."""

    def __init__(self, folder: Path) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, str(folder)]
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, id: str) -> None:
        try:
            if not self._process or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    self._command, 0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0
                )
            assert self._process.stdin
            self._process.stdin.write(f"{id}\n".encode())
        except OSError as error:
            log.warning("Experiment %s gets no report: %s", id, error)

    def close(self) -> None:
        """Waits for the reports that were asked for."""
        if self._process:
            self._process.communicate()


def _write(run: Path) -> None:
    """A deletion renames the folder first, so a report under way fails to land, and that is no news."""
    log.filters = [lambda _: run.exists()]
    leave_report(run)


def _main(folder: Path) -> None:
    os.nice(10)
    # One read empties the pipe, so a run that changed often meanwhile is written once.
    while asked := os.read(0, 1 << 20):
        for id in dict.fromkeys(asked.decode().split()):
            _write(folder / id)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
