"""Which columns of a user's table describe the problem, which the config, and which holds the time."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from aeaccel import InputError, Table
from aeaccel_kernels.readers.rows import Columns

# Milliseconds in each unit.
UNITS = {"ms": 1.0, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "ns": 1e-6, "s": 1e3}
UNITS |= {"msec": 1.0, "usec": 1e-3, "nsec": 1e-6, "sec": 1e3, "seconds": 1e3}
_UNIT = "|".join(UNITS)
_AVERAGE = "median|mean|avg|p50"
_CLOCK = "time|latency|duration|runtime|elapsed"

TIME = re.compile(
    rf"(?:(?:(?:kernel|gpu|exec|{_AVERAGE})\.?_)*(?:{_CLOCK})(?:_(?:{_AVERAGE}))?|{_AVERAGE})"
    rf"(?:_?[(\[]?(?:{_UNIT})[)\]]?)?|ms|us|ns"
)
UNIT_IN_NAME = re.compile(rf"(?:^|[_(\[])({_UNIT})[)\]]?$")
THROUGHPUT = re.compile(r".*(flops|gbps|gb/s|bandwidth|throughput|speedup).*")

_CONFIG = re.compile(
    r"(block|tile|group)_?(size_?)?([a-z]{0,2}\d?|rows|cols|dmodel)|b[mnk]"
    r"|(num_?)?(warps|stages|ctas|threads|splits)"
    r"|split_?(k|kv)|(use_)?tma|maxnreg|waves_per_eu|kpack|matrix_instr_nonkdim|unroll.*|swizzle|[xyzr]block"
)
_PROBLEM = re.compile(
    r"[bdhkmn]|batch(_size)?|.*heads|head_(dim|size)|seq(_?len)?(_[a-z]{1,2})?|n_ctx|(n_|num_)?(rows|cols)"
    r"|(n_|num_)?(elements|tokens|experts)|hidden(_size|_dim)?|.*dtype|.*stride_?\w{0,2}|(is_)?causal|layout"
    r"|trans(pose)?_?[ab]|subgraph_\w+"
)
_DTYPE = re.compile(r"(torch\.)?(b?float|u?int|[bt]f|fp?)\d+\w*", re.IGNORECASE)
_LARGEST_KNOB = 512
# A paged cache's block and a quantised weight's group are part of the problem. Triton's tiles are capitals.
_EITHER = ("block_size", "group_size")
_RESULTS = re.compile(
    r"suite|t_(min|max)|noise|error|shared_bytes|registers|spill_bytes|cause|notes?|comments?"
    rf"|(time_)?(min|max|std|stddev|p\d\d)(_time)?(_({_UNIT}))?|run|rep|repeat|trial|timestamp|date|id|index"
    rf"|unnamed:_\d+|{THROUGHPUT.pattern}|{TIME.pattern}"
)
# These count measurements only beside the column named. Elsewhere they may well be a problem's size.
_COUNTS = {"n_rows": "t_min", "samples": "noise"}
# Columns with a meaning of their own, by the names that each goes under.
SPECIAL = {
    "split": ("split",),
    "weight": ("weight",),
    "impl": ("impl", "provider"),
    "outcome": ("outcome", "status", "correct"),
    "unit": ("unit", "time_unit"),
    "name": ("gpu", "device", "gpu_name", "device_name"),
    "sm_count": ("sm_count", "num_sms"),
}


@dataclass(frozen=True)
class Roles:
    """Keys of the table's columns."""

    problem: list[str]
    config: list[str]
    time: str
    special: dict[str, list[str]]
    ignored: list[str]
    """Those with no role, though they vary."""


def roles(table: Table, given: Columns) -> Roles:
    """A column that varies and has no known name is refused: a wrong guess would merge or split problems."""
    problem, config = _find(table, given.problem), _find(table, given.config)
    time = _find(table, [given.time])[0] if given.time else _time(table)
    if THROUGHPUT.fullmatch(time):
        raise InputError(f"{table.path}: {table.spelling[time]} is a rate. --time-column needs a time.")
    named = [*problem, *config, time]
    if twice := [name for name in named if named.count(name) > 1]:
        raise InputError(f"{table.path}: the options name the column {table.spelling[twice[0]]} twice.")
    rest = [name for name in table.columns if name not in named]
    special = {role: [name for name in rest if name in names] for role, names in SPECIAL.items()}
    free = [name for name in rest if not any(name in names for names in SPECIAL.values())]
    rest = [name for name in free if not _RESULTS.fullmatch(name) and _COUNTS.get(name) not in table.columns]
    problem = problem or [name for name in rest if _PROBLEM.fullmatch(name)]
    config = config or [n for n in rest if _CONFIG.fullmatch(n) and table.spelling[n] not in _EITHER]
    unclear = [name for name in rest if name not in problem + config and len(set(table.columns[name])) > 1]
    if not (given.problem and given.config) and (unclear or not problem or not config):
        raise InputError(_ask(table, problem, config, unclear))
    ignored = [name for name in free if name not in problem + config and len(set(table.columns[name])) > 1]
    return Roles(problem, config, time, special, ignored)


def _find(table: Table, names: Sequence[str]) -> list[str]:
    if absent := [name for name in names if not table.find(name)]:
        raise InputError(f"{table.path}: no column named {absent[0]}. It has: {_header(table)}.")
    return [key for name in names if (key := table.find(name))]


def _header(table: Table) -> str:
    return ", ".join(table.spelling.values())[:1000]


def _time(table: Table) -> str:
    times = [name for name in table.columns if TIME.fullmatch(name)]
    if not times:
        raise InputError(
            f"{table.path}: no column has a time's name, such as time_ms. Name one with --time-column. "
            f"It has: {_header(table)}."
        )
    chosen = [name for name in times if "median" in name] or times
    if len(chosen) > 1:
        names = " and ".join(table.spelling[name] for name in chosen)
        raise InputError(f"{table.path}: {names} could each be the time. Name one with --time-column.")
    return chosen[0]


def _ask(table: Table, problem: list[str], config: list[str], unclear: list[str]) -> str:
    def spelt(names: list[str]) -> str:
        return ",".join(table.spelling[name] for name in names)

    shapes, knobs = _guess(table, problem, config, unclear)
    cause = (
        f"it is not clear whether these columns describe the problem or the config: {spelt(unclear)}"
        if unclear
        else f"no column is known to describe the {'config' if problem else 'problem'}"
    )
    return (
        f"{table.path}: {cause}. Give both lists, and other columns are ignored. For example: "
        f"--problem-columns {shlex.quote(spelt(shapes) or 'A,B')} "
        f"--config-columns {shlex.quote(spelt(knobs) or 'C,D')}"
    )


def _guess(
    table: Table, problem: list[str], config: list[str], unclear: list[str]
) -> tuple[list[str], list[str]]:
    """Both lists in full. A sweep crosses problems with configs, so a column moves with its own side."""

    def distinct(names: list[str]) -> int:
        return len(set(zip(*(table.columns[name] for name in names), strict=True))) or 1

    def of_problem(name: str) -> bool:
        per_problem, per_config = (distinct([*known, name]) / distinct(known) for known in (problem, config))
        if max(per_problem, per_config) > 1.25 * min(per_problem, per_config):
            return per_problem < per_config
        cells = set(table.columns[name])
        large = any(cell.isdecimal() and float(cell) > _LARGEST_KNOB for cell in cells)
        return large or any(map(_DTYPE.fullmatch, cells))

    def is_label(name: str) -> bool:
        """A layer's name, say: text that the sizes determine, and that a caller would not have."""
        if any(_DTYPE.fullmatch(cell) or cell.isdecimal() for cell in set(table.columns[name])):
            return False
        others = [other for other in shapes if other != name]
        return distinct(others) == distinct(shapes)

    shapes = problem + [name for name in unclear if _PROBLEM.fullmatch(name) or of_problem(name)]
    shapes += [n for n in unclear if n not in shapes and distinct([*shapes, n]) == distinct(shapes)]
    knobs = config + [name for name in unclear if name not in shapes]
    for name in unclear:
        if name in shapes and is_label(name):
            shapes.remove(name)
    # One dtype throughout still tells the size of an element.
    steady = [name for name in table.columns if len(set(table.columns[name])) == 1]
    shapes += [n for n in steady if n not in shapes + knobs and _DTYPE.fullmatch(table.columns[n][0])]
    return shapes, knobs
