"""Every program of a run, with its result on train, as CSV or JSON Lines."""

from __future__ import annotations

import csv
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, TextIO

from aeaccel.errors import InputError
from aeaccel.files import replacing
from aeaccel.models.secrets import redact
from aeaccel.store.database import FILE as RUN_FILE
from aeaccel.store.store import Store

_ROWS = """
SELECT p.id, x.model, r.at AS seconds, r.outcome, r.size, x.input_tokens, x.output_tokens
FROM programs p LEFT JOIN results r ON r.program = p.id LEFT JOIN exchanges x ON p.exchange = x.id
ORDER BY p.id
"""
_NAMES = "SELECT DISTINCT key FROM results, json_each(results.evaluation, ?)"
_COLUMNS = (
    "id parents proposer model island seconds outcome score stages size gain cost "
    "input_tokens output_tokens description"
)
_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def export_programs(
    folder: str | Path, out: str | Path, kind: Literal["csv", "jsonl"] | None = None, *, force: bool = False
) -> Path:
    """`kind` defaults to the file's suffix. An existing file is replaced only with `force`."""
    path = Path(out)
    write = {"csv": _csv, "jsonl": _jsonl}.get(kind or path.suffix.lower().lstrip("."))
    if not write:
        raise InputError(f"{path}: programs export as .csv or .jsonl")
    if path.name.startswith(RUN_FILE):
        raise InputError(f"{path}: that name belongs to a run's store. Choose another.")
    if os.path.lexists(path) and (path.is_symlink() or not path.is_file()):
        raise InputError(f"{path} is not a plain file, and an export would replace it. Name a file.")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists. Choose another name, or pass --force.")
    with Store.open(folder) as store, replacing(path) as draft:
        store.db.execute("BEGIN")  # One snapshot, though the run goes on.
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            write(store, file)
    return path


def _programs(store: Store) -> Iterator[dict[str, Any]]:
    for row in store.db.execute(_ROWS):
        record = store.record(row["id"])
        assert record
        evaluation = record.evaluation
        yield {
            **dict(row),
            **{name: getattr(record, name) for name in ("parents", "proposer", "island", "gain", "cost")},
            "description": record.description,
            "score": evaluation.score,
            "stages": len(evaluation.stages),
            **{name: getattr(evaluation, name) for name in ("scores", "features", "cases", "insights")},
            "files": dict(record.program.files) if record.program else {},
        }


def _jsonl(store: Store, file: TextIO) -> None:
    file.writelines(redact(json.dumps(_masked(program))) + "\n" for program in _programs(store))


def _masked(value: Any) -> Any:
    """Texts are masked before they are encoded too, since JSON's escapes would disguise a secret."""
    if isinstance(value, Mapping):
        return {name: _masked(item) for name, item in value.items()}
    return redact(value) if isinstance(value, str) and len(value) >= 8 else value


def _csv(store: Store, file: TextIO) -> None:
    named = [
        (group, row[0])
        for group in ("scores", "features")
        for row in store.db.execute(_NAMES, (f"$.{group}",))
    ]
    columns, writer = _COLUMNS.split(), csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*columns, *(f"{group}.{name}" for group, name in named), "error", "code"])
    for program in _programs(store):
        files, program["parents"] = program["files"], " ".join(map(str, program["parents"]))
        titled = (text if len(files) == 1 else f"----- {path} -----\n{text}" for path, text in files.items())
        cells = [*map(program.get, columns), *(program[group].get(name) for group, name in named)]
        writer.writerow(map(_inert, [*cells, program["insights"].get("error"), "\n".join(titled)]))


def _inert(cell: object) -> object:
    """A spreadsheet runs text that begins as a formula does, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    text = _masked(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA) or text.startswith(("\t", "\r")) else text
