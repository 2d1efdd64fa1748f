"""The command line. Its modules import the rest of the package late, so that it starts quickly."""

from __future__ import annotations

import io
import signal
import sys

from aeaccel.errors import InputError, RunError


def main() -> None:
    from aeaccel.cli.app import build_app
    from aeaccel.cli.output import complain

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A batch system's SIGTERM, or a closed terminal, leaves a run as tidy as Ctrl-C does.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        build_app(sys.argv[1:2])()
    except (InputError, RunError) as error:
        complain(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
