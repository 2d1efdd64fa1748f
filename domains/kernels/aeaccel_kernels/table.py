"""The timing table: gzipped, tidy CSV under one line of JSON that says what was measured, and on what."""

from __future__ import annotations

import csv
import dataclasses
import functools
import gzip
import io
import json
import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import call
from pathlib import Path
from typing import Any

from aeaccel import InputError, Outcome, write_file
from aeaccel_kernels.device import Device
from aeaccel_kernels.kernel import Config, Problem

FORMAT = {"format": "aeaccel-timings", "version": 1}
EMBEDDED = Path(__file__).parent / "tables"
MAX_BYTES = 1 << 30


def _integer(text: str) -> int:
    if abs(number := int(text)) >= 2**63:
        raise ValueError(f"{text[:40]} is too large")
    return number


def _time(text: str) -> float:
    if not 0 < (ms := float(text)) < math.inf:
        raise ValueError(f"a time of {text[:40]} is not above 0 and finite")
    return ms


TYPES: dict[str, Any] = {
    "int": _integer,
    "float": float,
    "str": str,
    "bool": {"True": True, "False": False}.__getitem__,
}
# The columns after the config's, in the order of `Cell`'s fields, with the format of each.
_RESULTS: dict[str, tuple[Any, str]] = {
    "outcome": (Outcome, ""),
    "time_ms": (_time, ".5g"),
    "noise": (float, ".3f"),
    "samples": (int, "d"),
    "error": (float, ".1g"),
    "shared_bytes": (int, "d"),
    "registers": (int, "d"),
    "spill_bytes": (int, "d"),
    "cause": (str, ""),
}
RESERVED = {"split", "impl", *_RESULTS}

KERNEL, LIBRARY = "kernel", "library"


@dataclass(frozen=True)
class Header:
    """`problem` and `config` map each of their columns to a name in `TYPES`."""

    kernel: str
    source: str
    device: Device
    compiler: str
    problem: dict[str, str]
    config: dict[str, str]
    family: list[str] = dataclasses.field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return ["split", *self.problem, "impl", *self.config, *_RESULTS]


@dataclass(frozen=True, slots=True)
class Cell:
    """One config on one problem. `impl` is "kernel", "library" (no config), or who else chose the config."""

    problem: Problem
    config: Config | None
    impl: str = KERNEL
    split: str = ""
    outcome: Outcome = Outcome.OK
    time_ms: float | None = None
    noise: float | None = None
    samples: int | None = None
    error: float | None = None
    shared_bytes: int | None = None
    registers: int | None = None
    spill_bytes: int | None = None
    cause: str = ""

    @property
    def key(self) -> tuple[Any, ...]:
        return frozenset(self.problem.items()), self.impl, frozenset((self.config or {}).items())

    def updated(self, fields: dict[str, Any]) -> Cell:
        """This cell with what a stage of the cascade found."""
        return dataclasses.replace(
            self, **{**fields, "outcome": Outcome(fields.get("outcome", self.outcome))}
        )


@dataclass(frozen=True)
class Timings:
    header: Header
    cells: list[Cell]


def embedded_table(kernel: str) -> Path | None:
    """The H100 table that comes with a built-in kernel."""
    return {path.name.removesuffix("_h100.csv.gz"): path for path in EMBEDDED.glob("*_h100.csv.gz")}.get(
        kernel
    )


def write_timings(path: Path, timings: Timings) -> None:
    """Replace the file in one step."""
    header = timings.header
    text = f"# {json.dumps(FORMAT | dataclasses.asdict(header))}\n" + _csv([header.columns])
    write_file(path, gzip.compress((text + _rows(header, timings.cells)).encode(), mtime=0))


def append_cells(path: Path, header: Header, cells: Iterable[Cell]) -> None:
    """Add one gzip member. If the process dies meanwhile, only that member is lost."""
    with path.open("ab") as file:
        file.write(gzip.compress(_rows(header, cells).encode(), mtime=0))


def read_timings(path: str | Path) -> Timings:
    """Read a table that a sweep wrote, whether or not the sweep finished."""
    stream = io.StringIO(_complete_members(Path(path)), newline="")
    header = _header(path, stream.readline())
    reader = csv.reader(stream)
    try:
        if next(reader, None) != header.columns:
            raise ValueError("the columns are not those that line 1 describes")
        return Timings(header, list(_cells(header, reader)))
    except (ValueError, KeyError, csv.Error) as error:
        raise InputError(f"{path}, line {reader.line_num + 1}: not a row of this table: {error}") from None


def _complete_members(path: Path) -> str:
    parts, room = [], MAX_BYTES
    try:
        data = path.read_bytes()
        while data:
            member = zlib.decompressobj(wbits=31)
            part = member.decompress(data, room + 1)
            if (room := room - len(part)) < 0:
                raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
            if not member.eof:
                break
            parts.append(part)
            data = member.unused_data
        return b"".join(parts).decode()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (zlib.error, UnicodeDecodeError):
        raise InputError(
            f"{path}: damaged, or not a timing table written by `aeaccel kernels sweep`."
        ) from None


def _header(path: str | Path, line: str) -> Header:
    from pydantic import TypeAdapter

    try:
        fields = json.loads(line.removeprefix("#"))
        if (found := {name: fields.pop(name) for name in FORMAT}) != FORMAT:
            raise InputError(
                f"{path}: its format is {found}, and this aeaccel reads {FORMAT}. Upgrade aeaccel."
            )
        return TypeAdapter(Header).validate_python(fields)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path}, line 1: not a timing table written by `aeaccel kernels sweep`.") from None


def _cells(header: Header, rows: Iterable[list[str]]) -> Iterator[Cell]:
    """Problems, configs and most results repeat, so each text is parsed once and its value is shared."""

    def typed(columns: dict[str, str]) -> Callable[..., dict[str, Any]]:
        kinds = [TYPES[kind] for kind in columns.values()]
        return functools.cache(lambda *texts: dict(zip(columns, map(call, kinds, texts), strict=True)))

    def result(name: str, parse: Callable[[str], Any]) -> Callable[[str], Any]:
        default = Cell.__dataclass_fields__[name].default
        return functools.cache(lambda text: parse(text) if text else default)

    problem_of, config_of = typed(header.problem), typed(header.config)
    results = [result(name, parse) for name, (parse, _) in _RESULTS.items()]
    width, impl = len(header.columns), 1 + len(header.problem)
    first = width - len(results)
    for row in rows:
        if len(row) != width:
            raise ValueError(f"it has {len(row)} cells, not {width}")
        config = None if row[impl] == LIBRARY else config_of(*row[impl + 1 : first])
        yield Cell(problem_of(*row[1:impl]), config, row[impl], row[0], *map(call, results, row[first:]))


def _rows(header: Header, cells: Iterable[Cell]) -> str:
    return _csv(
        [
            cell.split,
            *(cell.problem[name] for name in header.problem),
            cell.impl,
            *(cell.config[name] if cell.config else "" for name in header.config),
            *(_text(getattr(cell, name), spec) for name, (_, spec) in _RESULTS.items()),
        ]
        for cell in cells
    )


def _text(value: Any, spec: str) -> str:
    return "" if value is None else format(value, spec)


def _csv(rows: Iterable[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
