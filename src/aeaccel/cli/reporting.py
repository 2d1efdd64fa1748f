"""The `report` command."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from aeaccel.cli.inspecting import Folder
from aeaccel.cli.options import Json
from aeaccel.cli.output import complain, print_json, say
from aeaccel.errors import InputError


def report(
    folder: Folder,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: DIR/report.html.")] = None,
    live: Annotated[bool, Option("--live", help="Serve it on 127.0.0.1, refreshing, until Ctrl-C.")] = False,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="For --live; 0 takes a free one.")] = 0,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Export the programs as CSV instead.")] = None,
    jsonl: Annotated[Path | None, Option(metavar="FILE", help="Export them as JSON Lines instead.")] = None,
    force: Annotated[bool, Option("--force", help="Let an export replace an existing file.")] = False,
    as_json: Json = False,
) -> None:
    """Write a run's report as one HTML file, serve it live, or export its programs."""
    from aeaccel.report.export import export_programs
    from aeaccel.report.writing import write_report

    if live and (out or csv or jsonl):
        raise InputError("--live writes no file. Leave out --out, --csv and --jsonl.")
    if port and not live:
        raise InputError("--port goes with --live")
    if live:
        return _serve(folder, port, as_json)
    written = {
        "csv": csv and export_programs(folder, csv, "csv", force=force),
        "jsonl": jsonl and export_programs(folder, jsonl, "jsonl", force=force),
        "report": write_report(folder, out) if out or not (csv or jsonl) else None,
    }
    paths = {kind: str(path) for kind, path in written.items() if path}
    print_json(paths) if as_json else say("\n".join(paths.values()))


def _serve(folder: Path, port: int, as_json: bool) -> None:
    import sys

    from aeaccel.report.live import LiveReport

    with LiveReport(folder, port) as server, suppress(KeyboardInterrupt):
        print_json({"url": server.url}) if as_json else say(server.url)
        sys.stdout.flush()
        complain("Open that address in a browser. Ctrl-C stops the page, and not the run.")
        server.serve_forever()
