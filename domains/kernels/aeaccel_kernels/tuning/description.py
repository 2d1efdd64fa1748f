"""What a model is told of a table: the kernel, the device, and the values in the train shapes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aeaccel_kernels.menus import Menu, Menus
from aeaccel_kernels.table import EMBEDDED
from aeaccel_kernels.tuning.columns import is_numeric
from aeaccel_kernels.tuning.features import PROGRAMS

BANDS = 5
MAX_LISTED = 12
MAX_CONFIGS = 128


def description(menus: Menus, train: Sequence[Menu], max_lines: int) -> str:
    facts = [f"{name} {value}" for name, value in menus.device.items() if name not in menus.guessed]
    embedded = menus.path.resolve().parent == EMBEDDED.resolve()
    configs = {tuple(config.values()): config for menu in train for config in menu.configs}
    parts = [
        (PROGRAMS / "description.md").read_text().format(max_lines=max_lines, bands=BANDS),
        (EMBEDDED / f"{menus.name}.md").read_text() if embedded else "",
        f"The device: {', '.join(facts)}." if facts else "",
        menus.method,
        "\n".join([f"The {len(train)} train problems:", *_values([menu.problem for menu in train])]),
        "\n".join([f"The {len(configs)} configs:", *_configs(list(configs.values()))]),
        f"A problem: {train[0].problem}\nA config: {train[0].configs[0]}",
    ]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _configs(configs: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Which of them compete matters, so a short menu is given whole."""
    if len(configs) > MAX_CONFIGS:
        yield from _values(configs)
    else:
        yield ",".join(configs[0])
        yield from (",".join(repr(config[knob]) for knob in configs[0]) for config in configs)


def _values(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for name in rows[0]:
        counts = Counter(row[name] for row in rows)
        numeric, many = is_numeric(counts), len(counts) > MAX_LISTED
        if numeric and many:
            seen = sorted(counts.elements())
            yield f"- {name!r}: {seen[0]} to {seen[-1]}, median {seen[len(seen) // 2]}"
        else:
            listed = sorted(counts) if numeric else [value for value, _ in counts.most_common(MAX_LISTED)]
            yield f"- {name!r}: {', '.join(map(repr, listed))}{' and others' * many}"
