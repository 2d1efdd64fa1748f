"""The logs of PyTorch's AutoHeuristic: a line of JSON, then CSV that ends in `choice` and `feedback`."""

from __future__ import annotations

import dataclasses
import itertools
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aeaccel import InputError, Table, read_table
from aeaccel_kernels.readers import cells, delimited
from aeaccel_kernels.readers.rows import Columns, Rows, first_line
from aeaccel_kernels.table import MAX_BYTES

MARK = '"numerical_features"'

_RENAMED = {"mat1_dtype": "dtype", "mat2_dtype": "b_dtype"} | {
    f"mat{number}_stride_{axis}": f"{letter}_stride{axis}"
    for number, letter in ((1, "a"), (2, "b"))
    for axis in (0, 1)
}
# The strides imply the first two, and the third goes into the dtype.
_DROPPED = ("mat1_iscontig", "mat2_iscontig", "using_tf32", "choice", "feedback")
_CONFIG = ("block_m", "block_k", "block_n", "num_stages", "num_warps")
_CHOICE = re.compile(
    r"type=triton_BLOCK-M=(-?\d+)_BLOCK-K=(-?\d+)_BLOCK-N=(-?\d+)_numstages=(\d+)_numwarps=(\d+)|extern.*"
)


def read(path: Path, columns: Columns) -> Rows:
    """One log, or a zip file of logs of one operation on one device."""
    texts = _members(path) if path.suffix.lower() == ".zip" else [(path, None)]
    logs = [_log(name, text, columns) for name, text in texts]
    if not logs:
        raise InputError(f"{path}: it holds no AutoHeuristic log. Unzip any other table first.")
    if len({repr((log.problem_columns, log.config_columns, log.device)) for log in logs}) > 1:
        raise InputError(f"{path}: its logs differ in their columns or device. Unzip it, and name one.")
    return dataclasses.replace(logs[0], rows=itertools.chain.from_iterable(log.rows for log in logs))


def _members(path: Path) -> Iterator[tuple[Path, str | None]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB")
            for member in archive.infolist():
                data = archive.read(member)
                if MARK.encode() in data[: data.find(b"\n")]:
                    yield Path(f"{path}/{member.filename}"), data.decode("utf-8-sig")
    except (OSError, RuntimeError, EOFError, UnicodeDecodeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _log(path: Path, text: str | None, given: Columns) -> Rows:
    device = _device(path, first_line(path) if text is None else text[: text.find("\n")])
    log = read_table(path, ["choice", "feedback"], text)
    problem, config = _problem(log), _config(log)
    impl = cells.mapped(log, "choice", lambda choice: "extern" if choice.startswith("extern") else "triton")
    columns = {**problem, **config, "impl": impl, "time_ms": log.columns["feedback"]}
    tidy = Table(path, columns, log.lines, {name: name for name in columns})
    rows = delimited.rows_of(tidy, Columns(given.problem or list(problem), given.config or list(config)))
    return dataclasses.replace(rows, device=device)


def _device(path: Path, line: str) -> dict[str, Any]:
    try:
        facts = json.loads(line)
        major, minor = facts["device_capa"]
        return {"arch": 10 * int(major) + int(minor), "shared_bytes": int(facts["shared_memory"])}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}, line 1: not the JSON that starts an AutoHeuristic log") from None


def _problem(log: Table) -> dict[str, list[str]]:
    columns = {
        _RENAMED.get(name, name): cells.mapped(log, name, lambda cell: cell.removeprefix("torch."))
        for name in log.columns
        if name not in _DROPPED
    }
    if "using_tf32" in log.columns and "dtype" in columns:
        pairs = zip(columns["dtype"], log.columns["using_tf32"], strict=True)
        columns["dtype"] = ["tf32" if tf32 == "True" else dtype for dtype, tf32 in pairs]
    return columns


def _config(log: Table) -> dict[str, list[str]]:
    """A size that the operation lacks is logged as -1 throughout."""
    choices = cells.mapped(log, "choice", _CHOICE.fullmatch)
    if None in choices:
        row = choices.index(None)
        raise log.error(
            row, f"the choice {log.columns['choice'][row][:80]!r} is no Triton config or library call"
        )
    columns = {name: cells.mapped(log, "choice", _part(at)) for at, name in enumerate(_CONFIG, 1)}
    return {name: column for name, column in columns.items() if set(column) - {"-1", ""}}


def _part(group: int) -> Any:
    return lambda choice: _CHOICE.sub(rf"\{group}", choice)
