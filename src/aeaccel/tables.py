"""Tables as people save them: any usual separator, a title above the header, empty rows."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from aeaccel.errors import InputError
from aeaccel.files import read_text

LIMIT_MB = 1024
HEADER_WITHIN = 50
SEPARATORS = ",;\t|"
_TOTAL = re.compile(r"\s*(grand |sub ?)?(totals?|sum|average):?\s*", re.IGNORECASE)
_GROUPED_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SWAP = str.maketrans(",.", ".,")

T = TypeVar("T")
Required = Sequence[str] | Mapping[str, re.Pattern[str]]


@dataclass(frozen=True)
class Table:
    """Cells by column, as stripped text. Names are lower case, with `_` for spaces and dashes."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]
    """The line in the file of each row."""
    spelling: dict[str, str]
    """Each name as the file writes it."""
    separator: str = ","

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, cause: str) -> InputError:
        """An error that names the file and the line of a row."""
        return InputError(f"{self.path}, line {self.lines[row]}: {cause}")

    def find(self, name: str) -> str | None:
        """The key in `columns` for a name in any spelling."""
        return _name(name) if _name(name) in self.columns else None

    def integers(self, name: str, empty: int | None = None) -> list[int]:
        """A column of whole numbers. `empty` stands for an empty cell, which is otherwise an error."""
        return self._convert(name, _integer, empty)

    def floats(self, name: str, empty: float | None = None) -> list[float]:
        """A column of numbers, with decimal points or, if the column shows it, decimal commas."""
        with_commas = [cell for cell in self.columns[name] if "," in cell]
        if both := next((cell for cell in with_commas if "." in cell), None):  # 1,234.5 has one reading.
            marks = _SWAP if both.rindex(",") > both.rindex(".") else {}
            return self._convert(name, lambda cell: _grouped_float(cell.translate(marks)), empty)
        commas = not all(map(_GROUPED_OR_DECIMAL.fullmatch, with_commas))
        if not commas and self.separator != ",":
            self._refuse_grouping_points(name)
        return self._convert(name, _comma_float if commas else _point_float, empty)

    def _refuse_grouping_points(self, name: str) -> None:
        """Where another column has decimal commas, 2.048 may well be 2048."""
        pointed = [cell for cell in dict.fromkeys(self.columns[name]) if "." in cell]
        if not pointed or not all(map(_GROUPED_OR_DECIMAL.fullmatch, pointed)):
            return
        for other, cells in self.columns.items():
            if any(map(_DECIMAL_COMMA.fullmatch, set(cells))):
                cause = (
                    f"is {pointed[0]!r}, but {other} has commas in numbers. Save numbers without grouping."
                )
                raise self.error(self.columns[name].index(pointed[0]), f"{name} {cause}")

    def _convert(self, name: str, parse: Callable[[str], T], empty: T | None) -> list[T]:
        cells = self.columns[name]
        values: dict[str, T] = {} if empty is None else {"": empty}
        for cell in dict.fromkeys(cells):
            try:
                if cell not in values:
                    values[cell] = parse(cell)
            except ValueError as error:
                cause = f"is {cell[:40]!r}, {error}" if cell else "is empty"
                raise self.error(cells.index(cell), f"{self.spelling[name]} {cause}") from None
        return [values[cell] for cell in cells]


def read_table(path: str | Path, required: Required, text: str | None = None) -> Table:
    """Read a delimited file, plain or gzipped. The header is the first row with every required name.

    Where names vary, `required` maps a description of each column to a pattern for its name. `text` stands
    for the file's content, as for a member of an archive.
    """
    path = Path(path)
    stream = io.StringIO(read_text(path, LIMIT_MB) if text is None else text, newline=None)
    skipped, separator, names = _find_header(path, list(itertools.islice(stream, HEADER_WITHIN)), required)
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    reader = csv.reader(itertools.islice(stream, skipped, None), delimiter=separator, skipinitialspace=True)
    header, ended = next(reader), skipped + 1
    width = max(index for index, name in enumerate(names) if name) + 1
    cells: list[list[str]] = [[] for _ in range(width)]
    lines: list[int] = []
    try:
        for row in reader:
            line, ended, joined = ended + 1, skipped + reader.line_num, "".join(row)
            # The header comes again where files were joined.
            if not joined.strip() or row == header:
                continue
            if joined.endswith("\n") and stream.tell() == size:
                raise InputError(f"{path}, line {line}: a quote is never closed")
            if len(row) < width or "".join(row[len(names) :]).strip():
                raise InputError(f"{path}, line {line}: {len(row)} cells, but the header has {len(names)}")
            if _TOTAL.fullmatch(row[0]):
                raise InputError(f"{path}, line {line}: this row of totals would count as data. Remove it.")
            lines.append(line)
            for column, cell in zip(cells, row, strict=False):
                column.append(sys.intern(cell.strip()))  # Most cells repeat.
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + reader.line_num}: {error}") from None
    if not lines:
        raise InputError(f"{path}: no rows under the header")
    spelling = {name: cell.strip() for name, cell in zip(names, header, strict=False) if name}
    return Table(path, {n: c for n, c in zip(names, cells, strict=False) if n}, lines, spelling, separator)


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _lacking(names: list[str], required: Required, one_column: bool) -> list[str]:
    if not isinstance(required, Mapping):
        return [name for name in required if _name(name) not in names]
    # A pattern may well match a title, but a title has one cell.
    names = names if one_column or sum(map(bool, names)) > 1 else []
    return [wanted for wanted, pattern in required.items() if not any(map(pattern.fullmatch, names))]


def _find_header(path: Path, lines: list[str], required: Required) -> tuple[int, str, list[str]]:
    """The count of lines above the header, the separator, and the column names."""
    missing, one_column = list(required), set(SEPARATORS).isdisjoint("".join(lines))
    for (number, line), separator in itertools.product(enumerate(lines), SEPARATORS):
        row = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
        names = [_name(cell) for cell in row]
        lacks = _lacking(names, required, one_column)
        if not lacks and any(names):
            if twice := [name for name in names if name and names.count(name) > 1]:
                raise InputError(f"{path}, line {number + 1}: two columns are named {twice[0]}")
            return number, separator, names
        missing = min(missing, lacks, key=len)
    if isinstance(required, Mapping):
        raise InputError(f"{path}: no column holds {', '.join(missing)}.")
    raise InputError(f"{path}: no column named {', '.join(missing)}. The header needs {', '.join(required)}.")


def _point_float(cell: str) -> float:
    if "," in cell and _GROUPED_OR_DECIMAL.fullmatch(cell):
        raise ValueError("which could be thousands or decimals. Save numbers without grouping.")
    with suppress(ValueError):
        if math.isfinite(value := float(cell)):
            return value
    raise ValueError("not a plain number")


def _grouped_float(cell: str) -> float:
    if "," in cell and not _GROUPED.fullmatch(cell):
        raise ValueError("whose separators do not suit the column. Save numbers without grouping.")
    return _point_float(cell.replace(",", ""))


def _comma_float(cell: str) -> float:
    if "." in cell:
        raise ValueError("but the column also has commas in numbers. Save numbers without grouping.")
    return _point_float(cell.replace(",", "."))


def _integer(cell: str) -> int:
    if cell.isascii() and cell.isdigit() and len(cell) < 19:
        return int(cell)
    if _GROUPED_OR_DECIMAL.fullmatch(cell):
        raise ValueError("which could be thousands or decimals. Save numbers without grouping.")
    value = _point_float(cell.replace(",", "."))
    if value != int(value):
        raise ValueError("not a whole number")
    if abs(value) > 2**53:
        raise ValueError("which is too large")
    return int(value)
