"""Liberty's look-up tables, in nanoseconds, picofarads and picojoules whatever the library's own units."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from aeaccel_rtl.synthesis.liberty import Group

_PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_SLEWS = ("input_net_transition", "input_transition_time", "constrained_pin_transition")


@dataclass(frozen=True)
class Table:
    slews: tuple[float, ...]
    loads: tuple[float, ...]
    """In a set-up table, the clock's transition times."""
    rows: tuple[tuple[float, ...], ...]

    def at(self, slew: float, load: float) -> float:
        """Bilinear, and extrapolated beyond the edges."""
        slews, loads = self.slews, self.loads
        i, j = bisect(slews, slew, 1, len(slews) - 1), bisect(loads, load, 1, len(loads) - 1)
        across = (load - loads[j - 1]) / (loads[j] - loads[j - 1])
        below, above = self.rows[i - 1], self.rows[i]
        low = below[j - 1] + (below[j] - below[j - 1]) * across
        high = above[j - 1] + (above[j] - above[j - 1]) * across
        return low + (high - low) * (slew - slews[i - 1]) / (slews[i] - slews[i - 1])


def mean_table(tables: Sequence[Table]) -> Table:
    grid = max(tables, key=lambda table: len(table.slews) * len(table.loads))
    rows = (tuple(fmean([t.at(slew, load) for t in tables]) for load in grid.loads) for slew in grid.slews)
    return Table(grid.slews, grid.loads, tuple(rows))


class Scales:
    """A library's units, and the templates of its tables."""

    def __init__(self, library: Group) -> None:
        self.time = _unit(library.get("time_unit", "1ns"), "s") / 1e-9
        self.capacitance = _unit(library.get("capacitive_load_unit", "1pf"), "f") / 1e-12
        self.voltage = _unit(library.get("voltage_unit", "1V"), "v")
        self.leakage = _unit(library.get("leakage_power_unit", "1nW"), "w") / 1e-3
        self.energy = self.capacitance * self.voltage**2
        self._templates = {
            (group.kind == "power_lut_template", group.name): group
            for group in library.all("lu_table_template", "power_lut_template")
        }

    def table(self, group: Group) -> Table:
        """Raises `ValueError`. Of a third axis, such as another output's load, it takes the first entry."""
        power = group.kind.endswith("power")
        template = self._templates.get((power, group.name), group)
        values = group.numbers("values")
        axes: dict[bool, list[tuple[float, int]]] = {}
        stride = 1
        for axis in "321":
            if variable := template.get(f"variable_{axis}"):
                points = group.numbers(f"index_{axis}") or template.numbers(f"index_{axis}")
                if sorted(set(points)) != list(points):
                    raise ValueError(f"index_{axis} of a {group.kind} table does not ascend")
                scale = self.capacitance if "capacitance" in variable else self.time
                if len(points) > 1:
                    axes[variable in _SLEWS] = [(point * scale, n * stride) for n, point in enumerate(points)]
                stride *= len(points)
        if not values or len(values) != stride:
            raise ValueError(f"a {group.kind} table has {len(values)} values where its template has {stride}")
        slews, loads = (axes.get(is_slew, [(0.0, 0), (1.0, 0)]) for is_slew in (True, False))
        scale = self.energy if power else self.time
        rows = tuple(tuple(values[i + j] * scale for _, j in loads) for _, i in slews)
        return Table(tuple(point for point, _ in slews), tuple(point for point, _ in loads), rows)


def _unit(text: str, base: str) -> float:
    found = re.fullmatch(rf"([\d.]+)[\s,]*([munpf]?){base}", text.lower())
    if not found:
        raise ValueError(f"{text!r} is not a known unit")
    return float(found[1]) * _PREFIXES[found[2]]
