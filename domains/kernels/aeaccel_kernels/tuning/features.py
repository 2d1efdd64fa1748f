"""The named quantities from which a cost is built, as lines of Python that suit one table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from aeaccel_kernels.menus import Menu
from aeaccel_kernels.readers.cells import plain
from aeaccel_kernels.tuning import columns
from aeaccel_kernels.tuning.columns import identifier, is_numeric, literal, squashed

PROGRAMS = Path(__file__).with_name("programs")
REACH = 32
"""A size is followed up to this factor beyond its trained range, and held there."""
MAX_LABELS = 12
MAX_PAIRS = 24
_RESERVED = {"problem", "config", "configs", "cost", "costs", "ceil", "gcd", "log2", "timed", "rank"}
_RAW = {"tiles", "steps", "tile", "load", "shared", "work", "registers", "group", "rounds", "fit", "batches"}
_RAW |= {"busy", "stalled"}
"""Steps on the way, whose range is too wide for a term."""
_STRINGS = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|#.*""")


@dataclass(frozen=True)
class Line:
    """`name = code`. Terms may use it if it is a feature."""

    name: str
    code: str
    feature: bool = True

    @cached_property
    def uses(self) -> frozenset[str]:
        return frozenset(re.findall(r"[A-Za-z_]\w*", _STRINGS.sub("", self.code)))


@dataclass(frozen=True)
class Vocabulary:
    """All that a program for one table may say. It holds no timing."""

    lines: tuple[Line, ...]
    problem_columns: tuple[str, ...]
    knobs: Mapping[str, tuple[str, float, float]]
    """By variable: a numeric config column, and its range."""
    labels: Mapping[str, tuple[Any, ...]]
    """The values of each other config column."""
    sizes: Mapping[str, tuple[float, float]]
    """The problem columns that take many positive values, with the range over which they are followed."""
    sms: int
    shared_bytes: int
    most_shared: float = 0.0
    """Configs whose `shared` is estimated at more than this go last."""
    widths: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """By variable: the sizes in bytes of the dtypes that were timed."""

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(line.name for line in self.lines)

    @cached_property
    def per_config(self) -> frozenset[str]:
        names = {"config", *self.knobs}
        for line in self.lines:
            if line.uses & names:
                names.add(line.name)
        return frozenset(names)

    def needed(self, names: Iterable[str]) -> list[Line]:
        """The lines that compute `names`, in order."""
        wanted, found = set(names), []
        for line in reversed(self.lines):
            if line.name in wanted:
                wanted |= line.uses
                found.append(line)
        return found[::-1]


def describe(menus: Sequence[Menu], sms: int, shared_bytes: int) -> Vocabulary:
    problem = {name: [menu.problem[name] for menu in menus] for name in menus[0].problem}
    config = {
        name: list(dict.fromkeys(config[name] for menu in menus for config in menu.configs))
        for name in menus[0].configs[0]
    }
    return _Writer(problem, config).vocabulary(sms, shared_bytes)


def _positive(values: Mapping[str, list[Any]]) -> list[str]:
    return [name for name, seen in values.items() if is_numeric(seen) and min(seen) > 0]


class _Writer:
    """Collects the lines: the columns that have a role, their physics, then every column on its own."""

    def __init__(self, problem: Mapping[str, list[Any]], config: Mapping[str, list[Any]]) -> None:
        self.problem, self.config = problem, config
        self.strides = [c for c in problem if is_numeric(problem[c]) and columns.is_stride(c)]
        self.amounts = [c for c in _positive(problem) if c not in self.strides]
        self.sizes = {
            c: (-(-min(seen) // REACH) if min(seen) >= 1 else min(seen), max(seen) * REACH)
            for c in self.amounts
            if len(set(seen := problem[c])) > 5
        }
        self.lines: list[Line] = []
        self.taken = set(_RESERVED)
        self.inputs: dict[str, str] = {}
        self.knobs: dict[str, str] = {}

    def vocabulary(self, sms: int, shared_bytes: int) -> Vocabulary:
        known = any(self._physics(kind) for kind in columns.NEEDED)
        for column in self.problem:
            self._problem_column(column)
        for column in self.config:
            self._config_column(column)
        if not known:
            self._pairs()
        if self.strides:
            strides = ", ".join(f"problem[{literal(column)}]" for column in self.strides[:8])
            self._add("unaligned", f"sum(s != 1 and s % 8 != 0 for s in [{strides}])")
        knobs = {name: (c, min(self.config[c]), max(self.config[c])) for c, name in self.knobs.items()}
        labels = {c: tuple(seen) for c, seen in self.config.items() if c not in self.knobs}
        return Vocabulary(
            tuple(self.lines), tuple(self.problem), knobs, labels, self.sizes, sms, shared_bytes
        )

    def _fresh(self, text: str) -> str:
        name = identifier(text, self.taken)
        self.taken.add(name)
        return name

    def _add(self, text: str, code: str, feature: bool = True) -> str:
        self.lines.append(Line(self._fresh(text), code, feature))
        return self.lines[-1].name

    def _read(self, column: str, name: str, feature: bool = False) -> None:
        low, high = self.sizes.get(column) or (min(self.problem[column]), max(self.problem[column]))
        code = f"min(max(problem[{literal(column)}], {literal(low)}), {literal(high)})"
        self.inputs[column] = self._add(name, code, feature)

    def _physics(self, kind: str) -> bool:
        inputs = columns.find_roles(columns.PROBLEM_ROLES[kind], self.amounts)
        knobs = columns.find_roles(columns.CONFIG_ROLES[kind], _positive(self.config))
        if not columns.NEEDED[kind] <= {*inputs, *knobs}:
            return False
        for role, column in inputs.items():
            self._read(column, role)
        self.knobs = {column: self._fresh(role) for role, column in knobs.items()}
        absent = {role: code for role, code in columns.DEFAULTS[kind].items() if role not in self.taken}
        dtypes = [c for c in self.problem if "type" in squashed(c) and not is_numeric(self.problem[c])]
        dtypes = dtypes or [c for c, seen in self.problem.items() if columns.holds_dtypes(seen)]
        second = [c for c in dtypes if re.fullmatch("(b|w|weight|rhs|mat2)d?type|d?typeb", squashed(c))]
        first = [c for c in dtypes if c not in second]
        for name, found, usual in (("a_bytes", first, "2"), ("b_bytes", second, "a_bytes" if first else "2")):
            if found:
                self._add(name, _width(found[0]), feature=False)
            else:
                absent[name] = usual
        text = "".join((PROGRAMS / f"{part}.txt").read_text() for part in (kind, "tiled"))
        for role, code in absent.items():
            text = re.sub(rf"(?<![a-z] )\b{role}\b", code, text)  # Not in a comment's prose.
        text = re.sub(r"\((\w+) \* 1\)", r"\1", text)
        for line in re.sub(r" \* 1\b", "", text).splitlines():
            name, _, code = line.partition(" = ")
            # Whether a config fits depends on the true head size, however far outside the table it lies.
            code = code.replace("$head_dim", f"problem[{literal(inputs.get('head_dim'))}]")
            self._add(name, code, name not in _RAW)
        return True

    def _problem_column(self, column: str) -> None:
        seen, value = self.problem[column], f"problem[{literal(column)}]"
        if not is_numeric(seen):
            self._labels("problem", column, seen)
        elif column in self.strides:
            self._add(f"unit_{column}", f"{value} == 1")
            self._add(f"even_{column}", f"{value} % 16 == 0")
        elif column not in self.amounts:
            self._read(column, column, feature=True)
        else:
            if column not in self.inputs:
                self._read(column, column)
            name = self.inputs[column]
            self._add(f"log_{name}", f"log2({name})")
            if column in self.sizes and min(seen) >= 1:
                self._add(f"align_{name}", f"log2(gcd(int({value}), 16))")

    def _config_column(self, column: str) -> None:
        seen = self.config[column]
        if not is_numeric(seen):
            self._labels("config", column, seen)
            return
        name = self.knobs[column] = self.knobs.get(column) or self._fresh(column)
        if min(seen) > 0 and max(seen) > 8 * min(seen) - 1:
            self._add(f"log_{name}".replace("block_", "b"), f"log2({name})")
        else:
            self.lines.append(Line(name, ""))

    def _labels(self, owner: str, column: str, seen: Sequence[Any]) -> None:
        of_dtypes = owner == "problem" and ("type" in squashed(column) or columns.holds_dtypes(seen))
        for value, _ in Counter(seen).most_common(MAX_LABELS):
            given = f"{owner}.get({literal(column)})"
            code = f"{given} == {literal(value)}"
            if of_dtypes and isinstance(value, str):
                # The table may say torch.float16 or fp16 where a caller says float16.
                code = code if value == plain(value) else f"str({given}) in {literal((value, plain(value)))}"
            self._add(f"{column[:11]}_{value}", code)

    def _pairs(self) -> None:
        """With no known kernel, any knob may tile any size. Names that go together come first."""
        knobs = [c for c in _positive(self.config) if len(self.config[c]) > 1]
        pairs = [(c, p) for p in self.amounts for c in knobs if len(set(self.problem[p])) > 1]
        pairs.sort(key=lambda pair: (not columns.tiles_it(*pair), -max(self.config[pair[0]])))
        counts = []
        for c, p in pairs[:MAX_PAIRS]:
            knob, size = self.knobs[c], self.inputs[p]
            self._add(f"{size[:10]}_per_{knob}", f"log2({size} / {knob})")
            self._add(f"pad_{size[:10]}_{knob}", f"log2(ceil({size} / {knob}) * {knob} / {size})")
            if columns.tiles_it(c, p):
                counts.append((f"ceil({size} / {knob})", knob))
        if len(self.sizes) > 1:
            self._add("volume", " + ".join(f"log2({self.inputs[p]})" for p in list(self.sizes)[:6]))
        if counts and not {"tiles", "estimate"} & self.taken:
            self._add("tiles", " * ".join(count for count, _ in counts), feature=False)
            self._add("waves", "log2(tiles / SMS)")
            self._add(
                "tail", "1 - tiles / (ceil(tiles / SMS) * SMS)  # the idle share of the multiprocessors"
            )
            self._add("estimate", f"log2(ceil(tiles / SMS) * ({' * '.join(k for _, k in counts)} + 1024))")


def _width(column: str) -> str:
    return f"next((size for bits, size in BYTES if bits in str(problem[{literal(column)}])), 2)"
