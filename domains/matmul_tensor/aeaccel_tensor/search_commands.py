"""`aeaccel tensor search` and `table`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import aeaccel
from aeaccel_tensor.scheme_commands import Force, Json, can_hold_files, check_new, summary

if TYPE_CHECKING:
    from aeaccel_tensor.library import Find
    from aeaccel_tensor.scheme import Scheme
    from aeaccel_tensor.searching import Options, Result

SPARES = Path("runs")

RingName = Annotated[str, Option("--ring", metavar="R", help="Z2, Z, Q or C (Gaussian rationals).")]
MaxTime = Annotated[str, Option(metavar="TIME", help="Such as 90s, 5m or 1h.")]
Seed = Annotated[int, Option(metavar="N")]
Workers = Annotated[int | None, Option(metavar="N", help="Default: one for each core.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Search on a Dask cluster; `local` starts one here.")
]
Methods = Annotated[str, Option(metavar="LIST", help="Any of flips, solver and growth.")]
StrategyFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="The solver's strategy, from `tensor evolve`. It runs with no sandbox."),
]


def search(
    shape: Annotated[str, Argument(metavar="MxNxP", help="An M x N matrix times an N x P one.")],
    rank: Annotated[
        int | None, Option(metavar="N", help="Stop at this many products. Default: at the best known.")
    ] = None,
    ring: RingName = "Q",
    out: Annotated[
        Path | None, Option(metavar="FILE", help=".json, .npz or .exp. Default: a new file in runs/.")
    ] = None,
    max_time: MaxTime = "60s",
    seed: Seed = 0,
    workers: Workers = None,
    cluster: Cluster = None,
    methods: Methods = "flips,solver,growth",
    strategy: StrategyFile = None,
    keep: Annotated[
        Path | None, Option(metavar="DIR", help="Keep every find in this folder, and resume from it.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find an exact scheme from nothing. Exits with 1 if it does not reach the rank."""
    from aeaccel_tensor import formats, searching
    from aeaccel_tensor.scheme import name

    if out:
        formats.writer(out)
        check_new(out, force)
    if out and keep:
        from aeaccel_tensor.archive import check_outside

        check_outside(out, keep)
    # Without a folder to write to, a search's only result would be lost at its end.
    spares = SPARES if not out or can_hold_files(SPARES) else out.parent
    if not can_hold_files(spares):
        raise aeaccel.InputError(f"{spares.absolute()} cannot be written to. Name a file with --out.")
    result = searching.search(
        shape, rank, ring, _options(max_time, seed, workers, methods, strategy, cluster), keep
    )
    # A scheme that misses the rank is kept too, but not under the name that stands for success.
    path = _saved(result.scheme, out if result.found else None, force, spares)
    row = _row(result, ring) | {"found": result.found, "seconds": result.seconds, "out": str(path)}
    if as_json:
        aeaccel.print_json(row)
    else:
        aeaccel.say(
            ("" if result.found else f"Rank {rank} was not found. The best is ")
            + f"{name(result.scheme.shape)} in {row['rank']} products, exact over {row['ring']} "
            + f"({result.method}, {result.seconds:.1f} s): {path}"
        )
        if row["best_known"]:
            aeaccel.say(f"AlphaEvolve: {row['alphaevolve']}. Best known over {ring}: {row['best_known']}.")
    raise typer.Exit(0 if result.found else 1)


def table(
    out: Annotated[
        Path, Option(metavar="DIR", help="The campaign's folder. If it exists, the campaign goes on.")
    ] = Path("runs/tensor-table"),
    ring: RingName = "C",
    max_time: MaxTime = "5m",
    seed: Seed = 0,
    workers: Workers = None,
    cluster: Cluster = None,
    methods: Methods = "flips,solver,growth",
    strategy: StrategyFile = None,
    as_json: Json = False,
) -> None:
    """Search the paper's 54 shapes, and print our ranks beside AlphaEvolve's and the best known."""
    from aeaccel_tensor import searching
    from aeaccel_tensor.scheme import name

    results = searching.table(
        out, ring, _options(max_time, seed, workers, methods, strategy, cluster)
    ).values()
    rows = [_row(result, ring) for result in results]
    totals = {
        "matched": sum(row["rank"] <= row["alphaevolve"] for row in rows),
        "beaten": sum(row["rank"] < row["alphaevolve"] for row in rows),
        "at_best_known": sum(row["rank"] <= row["best_known"] for row in rows),
        "seconds": max(result.seconds for result in results),
    }
    if as_json:
        return aeaccel.print_json({**totals, "out": str(out), "shapes": rows})
    columns = {"ours": "rank", "AlphaEvolve": "alphaevolve", "best known": "best_known", "ring": "ring"}
    lines = [
        [name(row["shape"]), *(str(row[key]) for key in columns.values()), row["method"]] for row in rows
    ]
    aeaccel.say_table([["shape", *columns, "from"], *lines])
    aeaccel.say(
        f"After {totals['seconds']:.0f} s: AlphaEvolve's rank or lower on {totals['matched']} of {len(rows)} "
        f"shapes (lower on {totals['beaten']}), and the best known on {totals['at_best_known']}. "
        f"The schemes are in {out / 'best'}."
    )


def _options(
    max_time: str, seed: int, workers: int | None, methods: str, strategy: Path | None, cluster: str | None
) -> "Options":
    from aeaccel_tensor.searching import Options

    return Options(max_time, seed, workers, methods.replace(",", " ").split(), strategy, _progress, cluster)


def _progress(find: "Find") -> None:
    from aeaccel_tensor.scheme import name

    aeaccel.complain(f"{find.seconds:7.1f} s  {name(find.scheme.shape)}:{find.scheme.rank}  {find.method}")


def _row(result: "Result", ring: str) -> dict[str, Any]:
    from aeaccel_tensor.known import ALPHAEVOLVE, BEST_KNOWN
    from aeaccel_tensor.scheme import ordered, parse_ring

    key = ordered(result.scheme.shape)
    known = {"alphaevolve": ALPHAEVOLVE.get(key), "best_known": BEST_KNOWN[parse_ring(ring)].get(key)}
    return summary(result.scheme) | known | {"method": result.method}


def _saved(scheme: "Scheme", out: Path | None, force: bool, spares: Path) -> Path:
    """Write to `out`, or with none to a new file. A name that fails by now must not cost the scheme."""
    from aeaccel_tensor import formats
    from aeaccel_tensor.archive import file_name

    if out:
        try:
            check_new(out, force)  # another search may have taken the name meanwhile
            formats.write(scheme, out)
        except aeaccel.InputError as error:
            spare = _saved(scheme, None, force, spares)
            raise aeaccel.InputError(f"{str(error).rstrip('.')}. The scheme is in {spare}.") from None
        return out
    path = first = spares / file_name(scheme)
    number = 1
    while path.exists():
        path = first.with_stem(f"{first.stem}-{(number := number + 1)}")
    formats.write(scheme, path)
    return path
