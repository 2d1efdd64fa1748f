"""`aeaccel tensor verify`, `convert` and `export`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import aeaccel

if TYPE_CHECKING:
    from aeaccel_tensor.formats import Entry
    from aeaccel_tensor.scheme import Ring, Scheme, Shape

File = Annotated[
    Path, Argument(metavar="FILE", help=".json, .npz, .exp, .txt, .m, .mpl, or the L file of .sms.")
]
Key = Annotated[str | None, Option(metavar="K", help="Which of an npz's schemes.")]
RingName = Annotated[
    str | None, Option("--ring", metavar="R", help="Z2, Z, Q or C. Default: as the file says.")
]
Order = Annotated[
    str | None,
    Option("--shape", metavar="MxNxP", help="The order of the dimensions; also picks from an npz."),
]
Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def verify(
    file: File,
    shape: Annotated[
        str | None, Option(metavar="MxNxP", help="The shape it must have; also picks from an npz.")
    ] = None,
    rank: Annotated[int | None, Option(metavar="N", help="The number of products it must have.")] = None,
    ring: RingName = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Check a scheme exactly. Exits with 0 if it is right, 1 if not, and 2 if the file is unreadable."""
    from aeaccel_tensor import formats

    wanted, claimed = _parsed(shape, ring)
    found = formats.entries(file, key)
    picked = formats.with_shape(found, wanted) if wanted else found
    reports = [_report(entry, wanted, rank, claimed, alone=len(picked) == 1) for entry in picked]
    if not picked:
        reports = [_blank(None, False, f"none of its {len(found)} schemes has the shape {shape}")]
    verdicts = [report["valid"] for report in reports]
    if as_json:
        aeaccel.print_json(reports[0] if len(reports) == 1 else {"valid": all(verdicts), "schemes": reports})
    else:
        for source, report in zip([*map(str, picked)] or [str(file)], reports, strict=True):
            aeaccel.say(_line(source, report))
    raise typer.Exit(1 if False in verdicts else 2 if None in verdicts else 0)


def convert(
    file: File,
    out: Annotated[Path, Argument(metavar="OUT", help="Its suffix gives the format: .json, .npz or .exp.")],
    shape: Order = None,
    ring: RingName = None,
    key: Key = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Verify a scheme, and write it in another format or for another order of its dimensions."""
    from aeaccel_tensor import formats

    formats.writer(out)
    _check_output(file, out, force)
    scheme = _verified(file, shape, ring, key)
    formats.write(scheme, out)
    if as_json:
        aeaccel.print_json(summary(scheme) | {"out": str(out)})
    else:
        aeaccel.say(f"{out}: {_words(summary(scheme))}")


def export(
    file: File,
    out: Annotated[Path, Option(metavar="F.py", help="The module to write.")],
    to: Annotated[str, Option(metavar="numpy|jax", help="The library that it runs on.")] = "numpy",
    shape: Order = None,
    ring: RingName = None,
    key: Key = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a scheme as a stand-alone Python module with a function matmul(a, b, levels=1)."""
    from aeaccel_tensor import export as exporter

    _check_output(file, out, force)
    scheme = _verified(file, shape, ring, key)
    module = exporter.export(scheme, to.lower())
    aeaccel.write_file(out, module.source)
    counts = {"products": module.products, "additions": module.additions, "scalings": module.scalings}
    if as_json:
        aeaccel.print_json(summary(scheme) | counts | {"out": str(out)})
    else:
        listed = ", ".join(f"{count} {what}" for what, count in counts.items())
        aeaccel.say(f"{out}: {_words(summary(scheme))}; one level takes {listed}")


def _parsed(shape: str | None, ring: str | None) -> "tuple[Shape | None, Ring | None]":
    from aeaccel_tensor.scheme import parse_ring, parse_shape

    return None if shape is None else parse_shape(shape), None if ring is None else parse_ring(ring)


def _report(
    entry: "Entry", shape: "Shape | None", rank: int | None, ring: "Ring | None", alone: bool
) -> dict[str, Any]:
    """One unreadable member of an archive does not hide the verdicts on the others."""
    from aeaccel_tensor.formats import check

    try:
        verdict = check(entry, shape, rank, ring)
    except aeaccel.InputError as error:
        if alone:
            raise
        return _blank(entry.key, None, str(error))
    return _blank(entry.key, verdict.cause is None, verdict.cause) | summary(verdict.scheme)


def _blank(key: str | None, valid: bool | None, cause: str | None) -> dict[str, Any]:
    return {"shape": None, "rank": None, "ring": None, "valid": valid, "cause": cause, "key": key}


def summary(scheme: "Scheme") -> dict[str, Any]:
    return {"shape": list(scheme.shape), "rank": scheme.rank, "ring": scheme.ring.value}


def _words(summary: dict[str, Any]) -> str:
    from aeaccel_tensor.scheme import name

    return f"{name(summary['shape'])} in {summary['rank']} products over {summary['ring']}"


def _line(source: str, report: dict[str, Any]) -> str:
    if report["valid"] is None:
        return f"unreadable: {report['cause']}"
    if report["valid"]:
        return f"exact: {source}: {_words(report)}"
    return f"REFUSED: {source}: {report['cause']}"


def _verified(file: Path, shape: str | None, ring: str | None, key: str | None) -> "Scheme":
    from aeaccel_tensor.formats import check, pick
    from aeaccel_tensor.transforms import oriented

    order, claimed = _parsed(shape, ring)
    entry = pick(file, order, key)
    verdict = check(entry, ring=claimed)
    if verdict.cause:
        raise aeaccel.RunError(f"{entry} is refused, and nothing was written: {verdict.cause}")
    return oriented(verdict.scheme, order) if order else verdict.scheme


def _check_output(file: Path, out: Path, force: bool) -> None:
    if out.exists() and file.exists() and out.samefile(file):
        raise aeaccel.InputError(f"{out} is the input. Choose another name for the output.")
    check_new(out, force)


def check_new(out: Path, force: bool) -> None:
    """Refuse a name that could not be written, before any work is done."""
    if out.is_dir() or not can_hold_files(out.parent):
        raise aeaccel.InputError(f"{out} cannot be written. Name a file in a folder that you may write to.")
    if out.exists() and not force:
        raise aeaccel.InputError(f"{out} exists. Pass --force to replace it.")


def can_hold_files(folder: Path) -> bool:
    """Whether it is a folder that may be written to, or could be made as one."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
