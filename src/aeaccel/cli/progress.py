"""Live progress on standard error: a status line in a terminal, and plain lines in a log."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from aeaccel.cli.output import complain, number
from aeaccel.records import Progress

LOG_SECONDS = 30


def describe(progress: Progress) -> str:
    minutes, seconds = divmod(int(progress.seconds), 60)
    parts = [f"{minutes}:{seconds:02}", f"programs {sum(progress.outcomes.values())}"]
    if failed := [f"{count} {outcome}" for outcome, count in progress.outcomes.items() if outcome != "ok"]:
        parts[-1] += f" ({', '.join(failed)})"
    if progress.tokens:
        parts.append(f"tokens {progress.tokens:,}")
    if best := progress.best:
        parts.append(f"best on train {number(best.evaluation.score)} (#{best.id}, {best.proposer})")
    if progress.phase != "search":
        parts.append("scoring finalists")
    return "  ".join(parts)


@contextmanager
def progress_display(folder: Path) -> Iterator[Callable[[Progress], None]]:
    """Each new best gets a line that stays."""
    shown: Progress | None = None

    def log(progress: Progress, every: float = LOG_SECONDS) -> None:
        nonlocal shown
        if not shown:
            complain(f"Running in {folder}")
        if not shown or progress.best is not shown.best or progress.seconds >= shown.seconds + every:
            shown = progress
            if progress.outcomes:
                complain(describe(progress))

    if not sys.stderr.isatty():
        yield log
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", "starting workers")

    def update(progress: Progress) -> None:
        log(progress, float("inf"))
        spinner.update(text=Text(describe(progress)))

    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield update
