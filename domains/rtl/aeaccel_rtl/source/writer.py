"""A plan's new text: logic from the netlist, the patches' instances, and what drives the module's signals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from aeaccel_rtl.netlist import ONE, Bits, Cell, X
from aeaccel_rtl.rewrite.site import Patch
from aeaccel_rtl.source.cells import CASE, READ, REGISTERS, UNUSED, result
from aeaccel_rtl.source.lexing import fresh
from aeaccel_rtl.source.naming import Places, Vector, concatenation, declared, plain_name, runs, vectors
from aeaccel_rtl.source.operators import Expression, case_lines, expression
from aeaccel_rtl.source.plan import Plan
from aeaccel_rtl.source.state import State

MAX_INLINE = 60
"""A longer expression gets a wire of its own."""
_CASES = (CASE, "$bmux")


class Writer:
    def __init__(
        self, plan: Plan, patches: Sequence[tuple[str, Patch]], taken: set[str], spare: set[str]
    ) -> None:
        """`patches` come with their modules' names. The names in `spare` are declared no more."""
        self._plan, self._module, self._taken, self._spare = plan, plan.module, taken, spare
        self._heading: list[str] = []
        self._lines: list[str] = []
        self._places, self._slots = Places(), Places()
        self._filled: set[tuple[str, int]] = set()
        """The bits of the module's signals that have their driver."""
        self._targets: dict[Cell, str] = {}
        self._inline: dict[Cell, Expression] = {}
        cells = {cell: self._resolved(part) for cell, part in plan.cells().items()}
        self._logic = [cell for cell in cells.values() if cell.type not in REGISTERS]
        self._logic += [self._instance(*named) for at, named in enumerate(patches) if at in plan.used]
        self._makers = {net: cell for cell in self._logic for bits in cell.outputs.values() for net in bits}
        self._makers.pop(UNUSED, None)  # The patches came last, so they keep the nets that they took over.
        registers = {cell: part for cell, part in cells.items() if cell.type in REGISTERS}
        memories = [self._resolved(cell) for cell in plan.memories.values()]
        self._state = State(plan, registers, memories, taken, self._places, self._filled, self.spell)
        self._sinks = sorted(name for name in plan.wanted if self._module.writers.get(name) in plan.rewritten)
        self._owners: dict[Vector, str] = {}
        for name in sorted(plan.read):
            for vector in self._vectors(name):
                self._places.add(vector)
        for name in self._sinks:
            for vector in self._vectors(name):
                self._owners[vector] = name
                self._slots.add(vector)
        words = [
            bits for cell in (*self._logic, *registers.values(), *memories) for bits in cell.inputs.values()
        ]
        words += [self._bits(self._module.bits[name]) for name in self._sinks]
        self._uses = Counter(net for bits in words for net in set(bits))
        self._hints = {bits[0]: (name, bits) for name, bits in self._hint_wires()}

    def lines(self) -> list[str]:
        branches = self._state.branches(self._single_choice)
        for cell in self._logic:
            if cell not in branches and not _is_patch(cell):
                self._claim(cell)
        ports = {cell: self._claim_ports(cell) for cell in self._logic if _is_patch(cell)}
        for cell in self._in_order():
            if cell in ports:
                self._write_instance(cell, ports[cell])
            elif cell not in branches:
                self._write(cell)
        for name in self._sinks:
            self._write_signal(name)
        processes = self._state.processes()
        return [*self._state.declarations, *self._heading, *self._lines, *processes]

    def spell(self, bits: Bits) -> Expression:
        return concatenation(self._bits(bits), self._piece)

    def _piece(self, bits: Bits, start: int) -> tuple[Expression, int]:
        cell = self._makers.get(bits[start])
        if cell and bits[start] not in self._places:
            if cell in self._inline and bits[start : start + len(cell.y)] == cell.y:
                return self._inline[cell], len(cell.y)
            # Words can form a loop where their bits do not, and then a use comes first.
            self._targets[cell] = name = self._wire(cell.y, cell)
            if found := self._inline.pop(cell, None):
                self._lines.append(f"{declared('wire', name, len(cell.y))} = {found.text};")
            else:
                self._heading.append(
                    f"{declared('reg' if cell.type in _CASES else 'wire', name, len(cell.y))};"
                )
        place = self._places.longest(bits, start)
        assert place
        return place[0].part(*place[1:]), place[2]

    def _vectors(self, name: str) -> list[Vector]:
        return vectors(self._module.signals[name], self._module.bits[name])

    def _bits(self, bits: Bits) -> Bits:
        """A don't-care stays one, for a `case` to drop its row."""
        return tuple(X if net == X else self._plan.resolve(net) for net in bits)

    def _resolved(self, cell: Cell) -> Cell:
        return replace(cell, inputs={port: self._bits(bits) for port, bits in cell.inputs.items()})

    def _instance(self, module: str, patch: Patch) -> Cell:
        return self._resolved(Cell(patch.kind, module, {}, patch.inputs, patch.outputs))

    def _hint_wires(self) -> Iterator[tuple[str, Bits]]:
        """The source's names for values, the best last."""
        wires = self._module.netlist.wires
        inner = sorted((name for name in wires if name not in self._module.signals), key=len, reverse=True)
        for name in (*inner, *sorted(self._spare & wires.keys())):
            if wires[name] and wires[name][0] in self._makers:
                yield name, wires[name]

    def _hint(self, bits: Bits) -> str | None:
        name, known = self._hints.get(bits[0], (None, ()))
        signal = self._module.signals.get(name or "")
        part = len(known) > len(bits) and signal and len(signal.words) > 1
        return name if known[: len(bits)] == bits[: len(known)] and not part else None

    def _wire(self, bits: Bits, cell: Cell, port: str = "") -> str:
        """A new name for these outputs of a cell."""
        name = self._hint(bits)
        if name in self._spare and name == plain_name(name):
            self._spare.remove(name)
        else:
            stem = f"{cell.name}_{port}" if port else f"{cell.type[1:]}_out"
            name = fresh(plain_name(name) if name else stem, self._taken)
        self._places.add(Vector.plain(name, self._own(cell, bits)))
        return name

    def _own(self, cell: Cell, bits: Bits) -> Bits:
        """A patch may have taken over some of a cell's bits."""
        return tuple(net if self._makers.get(net) is cell else UNUSED for net in bits)

    def _slot(self, cell: Cell, bits: Bits) -> str | None:
        """The part of one of the module's signals that can be these outputs themselves."""
        found = self._slots.longest(bits, 0) if self._own(cell, bits) == bits and UNUSED not in bits else None
        if not found or found[2] < len(bits) or found[0].word.cast is not None:
            return None
        vector, low, size = found
        name = self._owners[vector]
        positions = {(name, vector.word.offset + at) for at in range(low, low + size)}
        if self._state.procedural(name) != (cell.type in _CASES) or positions & self._filled:
            return None
        self._filled |= positions
        self._places.add(
            Vector(vector.word, (*[UNUSED] * low, *bits, *[UNUSED] * (vector.word.width - low - size)))
        )
        if not vector.word.ends:  # Its parts are reached through its fields and elements.
            for inner in self._vectors(name):
                if inner.word != vector.word and (name, inner.word.offset) in positions:
                    self._places.add(inner)
        return vector.part(low, size).text

    def _claim(self, cell: Cell) -> None:
        if target := self._slot(cell, cell.y):
            self._targets[cell] = target

    def _claim_ports(self, cell: Cell) -> Mapping[str, str]:
        found = {}
        for port, bits in cell.outputs.items():
            if not (target := self._slot(cell, bits)):
                target = self._wire(bits, cell, port)
                self._heading.append(f"{declared('wire', target, len(bits))};")
            found[port] = target
        return found

    def _single(self, cell: Cell) -> bool:
        return all(
            self._uses[net] == 1 and self._makers.get(net) is cell for net in cell.y
        ) and not self._hint(cell.y)

    def _single_choice(self, bits: Bits) -> Cell | None:
        cell = self._makers.get(bits[0])
        return cell if cell and cell.type == "$mux" and cell.y == bits and self._single(cell) else None

    def _in_order(self) -> Iterator[Cell]:
        """Each after what it reads, where that can be. Chains of cells outgrow Python's stack."""
        seen: set[Cell] = set()
        stack = [(cell, False) for cell in sorted(self._logic, key=result, reverse=True)]
        while stack:
            cell, ready = stack.pop()
            if ready:
                yield cell
            elif cell not in seen:
                seen.add(cell)
                before = dict.fromkeys(self._makers.get(net) for bits in cell.inputs.values() for net in bits)
                stack += [(cell, True), *((other, False) for other in reversed(before) if other)]

    def _write(self, cell: Cell) -> None:
        if cell.type in _CASES:
            if cell not in self._targets:
                self._targets[cell] = self._wire(cell.y, cell)
                self._heading.append(f"{declared('reg', self._targets[cell], len(cell.y))};")
            self._lines.extend(case_lines(cell, self._targets[cell], self.spell))
            return
        found = self._state.read(cell) if cell.type == READ else expression(cell, self.spell)
        if cell in self._targets:
            self._lines.append(f"assign {self._targets[cell]} = {found.text};")
        elif (self._single(cell) or _is_element(cell)) and len(found.text) <= MAX_INLINE and not found.alone:
            self._inline[cell] = found
        else:
            self._lines.append(f"{declared('wire', self._wire(cell.y, cell), len(cell.y))} = {found.text};")

    def _write_instance(self, cell: Cell, outputs: Mapping[str, str]) -> None:
        ports = {port: self.spell(bits).text for port, bits in cell.inputs.items()} | dict(outputs)
        listed = [f".{port}({text})" for port, text in ports.items()]
        start = f"{cell.type} {fresh(f'u_{cell.name}', self._taken)} ("
        if len(line := f"{start}{', '.join(listed)});") > 100:
            line = start + ",".join(f"\n  {port}" for port in listed) + "\n);"
        self._lines.append(line)

    def _write_signal(self, name: str) -> None:
        """Those of its bits that nothing drives yet."""
        for vector in self._vectors(name):
            offset, defined = vector.word.offset, self._module.defined
            open_ = [
                (name, offset + at) not in self._filled and (net <= ONE or defined(net))
                for at, net in enumerate(vector.bits)
            ]
            for low, size in runs([flag or None for flag in open_]):
                if vector.word.ends or size == vector.word.width:
                    self._filled.update((name, offset + at) for at in range(low, low + size))
                    self._assign(name, vector, low, size)

    def _assign(self, name: str, vector: Vector, low: int, size: int) -> None:
        bits = self._bits(vector.bits[low : low + size])
        value, procedural = self.spell(bits).text, self._state.procedural(name)
        if procedural and max(bits) <= ONE:  # A process that reads no signal never runs.
            wire = fresh(f"{plain_name(name)}_value", self._taken)
            self._lines.append(f"{declared('wire', wire, size)} = {value};")
            value = wire
        keyword = "always @*" if procedural else "assign"
        self._lines.append(f"{keyword} {vector.assignment(low, size, '=', value)}")


def _is_element(cell: Cell) -> bool:
    return cell.type == READ and max(cell.inputs["A"]) <= ONE


def _is_patch(cell: Cell) -> bool:
    return not cell.type.startswith("$")
