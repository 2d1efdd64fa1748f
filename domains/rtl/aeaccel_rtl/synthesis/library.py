"""A cell library, cut down to what mapping, timing and power need."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from aeaccel import InputError
from aeaccel_hardware import GENERIC_LIBRARY
from aeaccel_rtl.synthesis.cells import StandardCell, read_cell
from aeaccel_rtl.synthesis.liberty import Group, read_liberty
from aeaccel_rtl.synthesis.models import model
from aeaccel_rtl.synthesis.tables import Scales


@dataclass(frozen=True, eq=False, repr=False)
class Library:
    name: str
    generic: bool
    """Whether it is the built-in library or a copy of it, which describes no real process."""
    file_name: str
    cells: Mapping[str, StandardCell]
    """Those that designs are mapped to."""
    areas: Mapping[str, float]
    """Of every cell, as a design may hold any of them as a black box."""
    left_out: tuple[str, ...]
    """The cells that are not used although the library allows them, such as those with several outputs."""
    voltage: float
    header: str
    texts: Mapping[str, str]
    """Each usable cell as Liberty text, without its power tables."""

    @property
    def models(self) -> str:
        """Verilog models of the usable cells."""
        return "\n".join(map(model, self.cells.values()))

    @property
    def unit_load(self) -> float:
        """The capacitance of the smallest inverter's input."""
        return max(next(iter(self.repeaters(True)[0].inputs.values())).capacitance)

    def liberty(self, names: Iterable[str]) -> str:
        """A Liberty file of just these cells, which tools read far sooner than the whole."""
        return "\n".join([self.header, *(self.texts[name] for name in names), "}\n"])

    def repeaters(self, inverting: bool) -> list[StandardCell]:
        """Its inverters or its buffers, the smallest first."""
        found = [
            cell
            for cell in self.cells.values()
            if not cell.state and len(cell.inputs) == 1
            for output in cell.outputs.values()
            if output.function.compiled()([0b01], [0]) & 0b11 == (0b10 if inverting else 0b01)
        ]
        return sorted(found, key=lambda cell: (cell.area, next(iter(cell.inputs.values())).capacitance))


def read_library(path: Path | None) -> Library:
    """Read a Liberty file, plain or gzipped. None gives the generic library."""
    group = read_liberty(path or GENERIC_LIBRARY)
    try:
        library = _library(group, path)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    gates = [cell for cell in library.cells.values() if not cell.state and len(cell.inputs) == 2]
    if not (gates and library.repeaters(True) and library.repeaters(False)):
        raise InputError(
            f"{path}: mapping needs a buffer, an inverter and a two-input gate, each with delay tables and "
            f"not marked dont_use. Of this library's {len(library.areas)} cells, {len(library.cells)} are "
            "usable. If its cells are spread over several files, merge those into one."
        )
    return library


def _library(group: Group, path: Path | None) -> Library:
    scales, groups = Scales(group), {cell.name: cell for cell in group.all("cell")}
    cells = {}
    for name, cell in groups.items():
        try:
            if usable := read_cell(cell, group, scales):
                cells[name] = usable
        except ValueError as error:
            raise ValueError(f"cell {name}: {error}") from None
    # Delays here are without wires, so no tool may fall back on a wire-load model.
    attributes = {k: v for k, v in group.attributes.items() if not k.startswith("default_wire_load")}
    header = list(replace(group, attributes=attributes).lines(without=("cell", "power_lut_template")))
    generic = path is None or (group.name == "generic" and group == read_liberty(GENERIC_LIBRARY))
    return Library(
        name=group.name,
        generic=generic,
        file_name=(path if path and not generic else GENERIC_LIBRARY).name,
        cells=cells,
        areas={name: cell.number("area") for name, cell in groups.items()},
        left_out=tuple(n for n, cell in groups.items() if n not in cells and cell.get("dont_use") != "true"),
        voltage=group.number("nom_voltage", 1) * scales.voltage,
        header="\n".join(header[:-1]),
        texts={name: "\n".join(groups[name].lines(("internal_power", "leakage_power"))) for name in cells},
    )
