"""Registers and memories as processes again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell
from aeaccel_rtl.source.cells import UNUSED, WRITE, number, result, significant
from aeaccel_rtl.source.items import INDEX
from aeaccel_rtl.source.naming import Places, Vector, concatenation, declared, plain_name, runs, vectors
from aeaccel_rtl.source.operators import UNARY, Expression, Spell
from aeaccel_rtl.source.plan import Plan

MAX_BRANCHES = 24
"""The depth to which a register's multiplexers become `if` statements."""
_FIRST = ONE + 1


class State:
    def __init__(
        self,
        plan: Plan,
        registers: Mapping[Cell, Cell],
        memories: Sequence[Cell],
        taken: set[str],
        places: Places,
        filled: set[tuple[str, int]],
        spell: Spell,
    ) -> None:
        """Adds the registers' names to `places`, and their bits in the module's signals to `filled`."""
        self._module, self._memories, self._taken, self._spell = plan.module, memories, taken, spell
        self.declarations: list[str] = []
        self._initial: list[str] = []
        self._homes = Places()
        self._branches: dict[Bits, Cell] = {}
        self._arrays: dict[str, str] = {}
        self._registers = sorted(registers.values(), key=lambda cell: cell.name)
        self._held: dict[str, set[int]] = defaultdict(set)
        for cell, part in sorted(registers.items(), key=lambda pair: pair[0].name):
            self._held[self._module.homes[cell]].update(result(part))
        for home, nets in self._held.items():
            for vector in self._declare(home, nets, filled):
                self._homes.add(vector)
                places.add(vector)
        for cell in memories:
            if cell.name not in self._module.signals:
                self._arrays[cell.name] = name = self._name(cell.name)
                first, size = cell.number("OFFSET"), cell.number("SIZE")
                self.declarations.append(
                    f"reg [{cell.number('WIDTH') - 1}:0] {name} [{first}:{first + size - 1}];"
                )

    def procedural(self, name: str) -> bool:
        """Whether only a process may drive one of the module's signals."""
        kind = self._module.signals[name].kind
        return kind == "reg" or (kind == "logic" and (name in self._held or name in self._module.initialised))

    def _name(self, path: str) -> str:
        """The prover matches state by its name's letters and digits, so a clash only adds underscores."""
        name = plain_name(path)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _declare(self, home: str, nets: set[int], filled: set[tuple[str, int]]) -> list[Vector]:
        module, initial = self._module, self._module.netlist.initial
        own = home in module.signals and module.signals[home].kind != "net"
        whole = module.bits[home] if own else module.netlist.wires.get(home) or tuple(sorted(nets))
        first = {net: at for at, net in reversed(list(enumerate(whole)))}
        bits = tuple(net if net in nets and first[net] == at else UNUSED for at, net in enumerate(whole))
        if own:
            filled.update((home, at) for at, net in enumerate(bits) if net != UNUSED)
            found = vectors(module.signals[home], bits)
            if home in module.writers[home].initialises:  # Its `initial` goes with the item that held it.
                self._initialise([vector for vector in found if vector.word.ends or vector.word.width == 1])
            return found
        vector = Vector.plain(self._name(home), bits)
        line = declared("reg", vector.word.text, len(bits))
        if nets <= initial.keys():
            line += f" = {len(bits)}'d{number(tuple(initial.get(net, ZERO) for net in bits))}"
        else:
            self._initialise([vector])
        self.declarations.append(f"{line};")
        return [vector]

    def _initialise(self, found: list[Vector]) -> None:
        initial = self._module.netlist.initial
        for vector in found:
            for low, size in runs([net in initial or None for net in vector.bits]):
                value = f"{size}'d{number(tuple(initial[net] for net in vector.bits[low : low + size]))}"
                self._initial.append(f"initial {vector.assignment(low, size, '=', value)}")

    def branches(self, choice: Callable[[Bits], Cell | None]) -> set[Cell]:
        """The multiplexers that become `if` statements. `choice` finds one that has no other reader."""
        waiting = [(cell.inputs["D"], 0) for cell in self._registers]
        while waiting:
            bits, depth = waiting.pop()
            if depth < MAX_BRANCHES and (cell := choice(bits)):
                self._branches[bits] = cell
                waiting += [(cell.inputs[port], depth + 1) for port in "AB"]
        return set(self._branches.values())

    def processes(self) -> list[str]:
        """Registers with the same edges share one."""
        bodies: dict[str, list[list[str]]] = defaultdict(list)
        resets: dict[tuple[str, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for cell in self._registers:
            events, body = self._edge(cell, "CLK"), self._next(result(cell), cell.inputs["D"])
            if "EN" in cell.inputs:
                body = _conditional(self._active(cell, "EN"), body, [])
            if "ALOAD" in cell.inputs:
                events += f" or {self._edge(cell, 'ALOAD')}"
                loads, others = resets[events, self._active(cell, "ALOAD")]
                loads.append(self._store(result(cell), cell.inputs["AD"]))
                others += body
            else:
                bodies[events].append(body or [self._store(result(cell), result(cell))])
        for cell in self._memories:
            if cell.type == WRITE:
                bodies[self._edge(cell, "WR_CLK")].extend(self._writes(cell))
        for (events, active), (loads, others) in resets.items():
            rest = ["else begin", *(f"  {line}" for line in others), "end"] if others else []
            bodies[events].append([*_conditional(active, loads, []), *rest])
        lines = list(self._initial)
        for events, statements in bodies.items():
            body = [f"  {line}" for statement in statements for line in statement]
            lines += [f"always @({events}) begin", *body, "end"]
        return lines

    def _edge(self, cell: Cell, pin: str) -> str:
        edge = "posedge" if cell.number(f"{pin}_POLARITY") else "negedge"
        return f"{edge} {self._spell(cell.inputs[pin][:1]).within(UNARY)}"

    def _active(self, cell: Cell, pin: str) -> str:
        found = self._spell(cell.inputs[pin])
        return found.text if cell.number(f"{pin}_POLARITY") else f"!{found.within(UNARY)}"

    def _next(self, q: Bits, d: Bits) -> list[str]:
        if cell := self._branches.get(d):
            select = self._spell(cell.inputs["S"])
            one, zero = self._next(q, cell.inputs["B"]), self._next(q, cell.inputs["A"])
            if one:
                return _conditional(select.text, one, zero)
            return _conditional(f"!{select.within(UNARY)}", zero, [])
        return [] if d == q else [self._store(q, d)]

    def _store(self, q: Bits, d: Bits, places: Places | None = None) -> str:
        parts = list((places or self._homes).runs(q))
        texts, value = [vector.part(low, size).text for vector, low, size in parts], self._spell(d).text
        if len(parts) > 1:
            return f"{{{', '.join(reversed(texts))}}} <= {value};"
        return parts[0][0].assignment(*parts[0][1:], "<=", value)

    def read(self, cell: Cell) -> Expression:
        element = self._element(cell, cell.inputs["A"])

        def piece(bits: Bits, start: int) -> tuple[Expression, int]:
            vector, low, size = next(element.runs(bits[start:]))
            return vector.part(low, size), size

        return concatenation(tuple(_FIRST + int(at) for at in cell.parameters["COLUMNS"].split()), piece)

    def _element(self, cell: Cell, address: Bits) -> Places:
        """Its bits pass for the nets from `_FIRST` on. Yosys's addresses are the source's indices."""
        value, found = number(address), Places()
        index = f"[{self._spell(significant(address)).cast(False).text if value is None else value}]"
        bits = tuple(range(_FIRST, _FIRST + cell.number("WIDTH")))
        if cell.name in self._arrays:
            found.add(Vector.plain(self._arrays[cell.name] + index, bits))
        else:
            for word in self._module.signals[cell.name].element:
                own = bits[word.offset : word.offset + word.width]
                found.add(Vector(word._replace(text=word.text.replace(INDEX, index)), own))
        return found

    def _writes(self, cell: Cell) -> Iterator[list[str]]:
        """In the order of the ports, as the later one wins."""
        width, size, pins = cell.number("WIDTH"), cell.number("ABITS"), cell.inputs
        for port in range(cell.number("WR_PORTS")):
            element = self._element(cell, pins["WR_ADDR"][port * size : (port + 1) * size])
            enables, data = (pins[pin][port * width : (port + 1) * width] for pin in ("WR_EN", "WR_DATA"))
            for low, count in runs([net if net > ZERO else None for net in enables]):
                columns = tuple(range(_FIRST + low, _FIRST + low + count))
                store = [self._store(columns, data[low : low + count], element)]
                enable = enables[low : low + 1]
                yield store if enable == (ONE,) else _conditional(self._spell(enable).text, store, [])


def _conditional(test: str, one: list[str], zero: list[str]) -> list[str]:
    if len(one) == 1 and not one[0].startswith("if ("):
        lines = [f"if ({test}) {one[0]}"]
    else:
        lines = [f"if ({test}) begin", *(f"  {line}" for line in one), "end"]
    return [*lines, f"else {zero[0]}", *zero[1:]] if zero else lines
