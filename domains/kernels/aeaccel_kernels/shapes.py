"""The problems to sweep: a user's file of shapes, and the side of the train/test split that each is on."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aeaccel import InputError, Table, read_table
from aeaccel_kernels.kernel import ITEM_BYTES, Kernel, Problem
from aeaccel_kernels.loading import load_kernel
from aeaccel_kernels.readers.cells import plain
from aeaccel_kernels.splits import SPLITS, family_name, side
from aeaccel_kernels.table import RESERVED, TYPES, embedded_table, read_timings

MAX_SHAPES = 100_000


@dataclass(frozen=True)
class Shape:
    problem: Problem
    split: str


def column_types(kernel: Kernel, rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """The type of each column of a kernel's examples or configs."""
    types = {}
    for name in rows[0]:
        kinds = {type(row[name]).__name__ for row in rows}
        if len(kinds) > 1 or not kinds <= TYPES.keys():
            raise InputError(
                f"{kernel.name}: every value of {name} must have one type, of: {', '.join(TYPES)}."
            )
        if name in RESERVED or (name in kernel.examples[0] and name in kernel.configs[0]):
            raise InputError(f"{kernel.name}: the column name {name!r} is taken. Choose another.")
        types[name] = kinds.pop()
    return types


def family_columns(kernel: Kernel) -> list[str]:
    return list(kernel.family) or [
        name for name, value in kernel.examples[0].items() if isinstance(value, int)
    ]


def split_of(kernel: Kernel, problem: Problem) -> str:
    return side(family_name(problem[name] for name in family_columns(kernel)))


def read_shapes(path: str | Path, kernel: Kernel, dtype: str | None = None) -> list[Shape]:
    """The distinct problems in a delimited file. Its own `split` column wins; other columns are ignored.

    `dtype` serves a file without that column. The default is bfloat16.
    """
    types = column_types(kernel, kernel.examples)
    table = read_table(path, [name.lower() for name in types if name != "dtype"])
    if dtype and ("dtype" in table.columns or "dtype" not in types):
        raise InputError(f"{path}: --dtype needs a kernel that has a dtype, and a file without that column.")
    columns = {name: _column(table, name.lower(), kind, dtype or "bfloat16") for name, kind in types.items()}
    shapes: dict[tuple[Any, ...], Shape] = {}
    for row, values in enumerate(zip(*columns.values(), strict=True)):
        problem = dict(zip(types, values, strict=True))
        split = table.columns["split"][row].lower() if "split" in table.columns else split_of(kernel, problem)
        if split not in SPLITS:
            raise table.error(row, f"split is {split[:40]!r}, not train or test")
        if values not in shapes and (cause := _fault(kernel, problem)):
            raise table.error(row, cause)
        if shapes.setdefault(values, Shape(problem, split)).split != split:
            raise table.error(row, "this shape is on the other side of the split in an earlier row")
        if len(shapes) > MAX_SHAPES:
            raise InputError(f"{path}: more than the limit of {MAX_SHAPES} distinct shapes")
    return list(shapes.values())


def embedded_shapes(kernel: str, dtype: str | None = None) -> list[Shape]:
    """The problems of a built-in kernel's H100 table, in another dtype if one is given."""
    if (path := embedded_table(kernel)) is None:
        columns = ", ".join(load_kernel(kernel).examples[0])
        raise InputError(
            f"{kernel} comes with no shapes. Pass --shapes, a CSV file with the columns: {columns}."
        )
    changes = {"dtype": plain(dtype)} if dtype else {}
    cells = {tuple(cell.problem.values()): cell for cell in read_timings(path).cells}
    shapes = [Shape({**cell.problem, **changes}, cell.split) for cell in cells.values()]
    if dtype and (cause := _fault(load_kernel(kernel), shapes[0].problem)):
        raise InputError(f"--dtype: {cause}")
    return shapes


def sample_shapes(shapes: Sequence[Shape], count: int, seed: int) -> list[Shape]:
    """A seeded choice that alternates between the splits. A larger count extends a smaller one."""
    shuffled = random.Random(seed).sample(list(shapes), len(shapes))
    sides = [[shape for shape in shuffled if shape.split == split] for split in SPLITS]
    return [side[at] for at in range(max(map(len, sides))) for side in sides if at < len(side)][:count]


def _column(table: Table, name: str, kind: str, dtype: str) -> list[Any]:
    if name == "dtype":
        return [plain(cell) for cell in table.columns.get(name, [dtype] * len(table))]
    if kind == "bool":
        words = {"0": False, "false": False, "1": True, "true": True}
        for row, cell in enumerate(table.columns[name]):
            if cell.lower() not in words:
                raise table.error(row, f"{name} is {cell[:40]!r}, not true or false")
        return [words[cell.lower()] for cell in table.columns[name]]
    if kind == "str":
        return table.columns[name]
    return table.integers(name) if kind == "int" else table.floats(name)


def _fault(kernel: Kernel, problem: Problem) -> str | None:
    if problem.get("dtype", "float32") not in ITEM_BYTES:
        return f"dtype is {problem['dtype'][:40]!r}, not one of: {', '.join(ITEM_BYTES)}"
    if any(size < 1 for array in (*kernel.inputs(problem), kernel.output(problem)) for size in array.shape):
        return "every size must be at least 1"
    if all(kernel.legal(problem, config) for config in kernel.configs):
        return f"no config is legal: {kernel.legal(problem, kernel.configs[0])}"
    return None
