"""The top module's items beside its netlist: which item computes which net."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from aeaccel_rtl.netlist import ONE, Bits, Cell, Netlist, X, Z
from aeaccel_rtl.source.cells import BITWISE, READ, REGISTERS, WRITE, lowered, narrowed, result, writable
from aeaccel_rtl.source.items import Effects, Item, Signal
from aeaccel_rtl.source.lexing import Span


@dataclass(eq=False)
class Group:
    """Items that stay or go together, as they drive one signal or reach into one another."""

    items: list[Item] = field(default_factory=list)
    drives: set[str] = field(default_factory=set)
    initialises: set[str] = field(default_factory=set)
    mentions: set[str] = field(default_factory=set)
    fixed: bool = False
    """It cannot be written again faithfully, or may not be."""
    own: set[int] = field(default_factory=set)
    """The nets that it computes itself."""


class Module:
    def __init__(
        self,
        netlist: Netlist,
        items: Sequence[Item],
        effects: Sequence[Effects],
        signals: Sequence[Signal],
        blocks: Sequence[Span],
    ) -> None:
        self.netlist, self.items, self._blocks = netlist, items, blocks
        self.signals = {signal.name: signal for signal in signals}
        self.cells = [part for cell in netlist.cells for part in lowered(cell)]
        outputs = [(cell, bits) for cell in self.cells for bits in cell.outputs.values()]
        self.drivers = {net: (cell, at) for cell, bits in outputs for at, net in enumerate(bits)}
        counts = Counter(net for _, bits in outputs for net in bits)
        self._shared = {net for net, count in counts.items() if count > 1}
        self._shared.update(net for bits in netlist.inouts.values() for net in bits)
        self.memories = {cell.name: cell for cell in self.cells if cell.type in (READ, WRITE)}
        """A memory's write ports, if it has any."""
        self.bits = {signal.name: self._bits(signal) for signal in signals}
        self.inputs = {net: name for name, bits in netlist.inputs.items() for net in bits}
        self.initialised = {name for effect in effects for name in effect.initialises}
        self.declarations: dict[str, list[Item]] = defaultdict(list)
        for item in items:
            for name in item.declares if item.kind in ("signal", "function") else ():
                self.declarations[name].append(item)
        self._group(effects)
        self._find_roots()
        self._find_origins()
        self.homes = {cell: self._home(cell) for cell in self.cells if cell.type in REGISTERS}
        """The wire that each register is declared as."""
        self._find_logic()

    def editable(self, item: Item) -> bool:
        return any(start <= item.start and item.end <= end for start, end in self._blocks)

    def owner(self, name: str) -> Group | None:
        """Of a signal, or of something with a dotted name."""
        return self.writers.get(name) or self._scopes.get(re.split(r"[.\[]", name)[0])

    def _bits(self, signal: Signal) -> Bits:
        """X where Yosys dropped a signal that nothing reads."""
        wires = self.netlist.wires
        if len(wires.get(signal.name, ())) == signal.width:
            return wires[signal.name]
        if signal.name in self.memories or not signal.words:
            return ()
        bits = [X] * signal.width
        for word in signal.words:  # Yosys's own parser makes a wire of each element.
            if len(wires.get(word.text, ())) == word.width:
                bits[word.offset : word.offset + word.width] = wires[word.text]
        return tuple(bits)

    def _group(self, effects: Sequence[Effects]) -> None:
        ties: dict[str, list[int]] = defaultdict(list)
        pairs = list(zip(self.items, effects, strict=True))
        scopes = {
            name for item, does in pairs if item.kind == "logic" or does.drives for name in item.declares
        }
        scopes -= self.signals.keys()
        keys = [{*does.drives, *scopes.intersection(item.mentions)} for item, does in pairs]
        for at, names in enumerate(keys):
            for name in names:
                ties[name].append(at)
        self.groups: list[Group] = []
        self.group_of: dict[Item, Group] = {}
        self._scopes: dict[str, Group] = {}
        for first, (item, does) in enumerate(pairs):
            if item in self.group_of or (item.kind in ("signal", "function") and not does.drives):
                continue
            self.groups.append(group := Group())
            waiting = [first]
            while waiting:
                item, does = pairs[at := waiting.pop()]
                if item not in self.group_of:
                    self._join(group, item, does)
                    waiting += [other for name in keys[at] for other in ties.pop(name, ())]
        self.writers = {name: group for group in self.groups for name in group.drives}

    def _join(self, group: Group, item: Item, does: Effects) -> None:
        self.group_of[item] = group
        self._scopes |= dict.fromkeys((*does.scopes, *item.declares), group)
        group.items.append(item)
        group.drives.update(does.drives)
        group.initialises.update(does.initialises)
        waiting = list(item.mentions)
        while waiting:  # It reads all that its functions read.
            if (name := waiting.pop()) not in group.mentions:
                group.mentions.add(name)
                called = (found for found in self.declarations.get(name, ()) if found.kind == "function")
                waiting += [inner for found in called for inner in found.mentions]
        removable = item.kind in ("logic", "function") or bool(item.declarators)
        group.fixed |= does.doubtful or not removable or not self.editable(item)

    def _find_roots(self) -> None:
        """What no output depends on, such as an assertion, stays. No patch made it dead."""
        self.ports = [*self.netlist.inputs, *self.netlist.outputs, *self.netlist.inouts]
        live, waiting = set(), list(self.ports)
        while waiting:
            if (group := self.writers.get(waiting.pop())) and group not in live:
                live.add(group)
                waiting += group.mentions
        self._live = [group for group in self.groups if group in live]
        self.idle = [group for group in self.groups if group not in live]
        watched = set().union(*(group.mentions - group.initialises for group in self.idle))
        for group in self._live:
            group.fixed |= not group.initialises <= group.drives
            for name in group.drives:
                signal, bits = self.signals[name], self.bits[name]
                partial = any(net == X or (net > ONE and not self.defined(net)) for net in bits)
                group.fixed |= not signal.words or Z in bits or (partial and name in watched)
                group.fixed |= not self._shared.isdisjoint(bits)

    def defined(self, net: int) -> bool:
        return net in self.drivers or net in self.inputs

    def _find_origins(self) -> None:
        """A net has many names. It starts in the group that does not merely pass it on."""
        self.holders: dict[int, list[str]] = defaultdict(list)
        live = set(self._live)
        for name, bits in self.bits.items():
            if name in self.netlist.inputs or self.writers.get(name) in live:
                for net in dict.fromkeys(bits):
                    self.holders[net].append(name)
        self.origins: dict[int, list[str]] = {}
        """Empty where groups hand a net to one another, and none is plainly first."""
        for net, names in self.holders.items():
            groups = [(name, self.writers[name]) for name in names if name in self.writers]
            self.origins[net] = [name for name, group in groups if not self._reads(group, net)]

    def _reads(self, group: Group, net: int) -> bool:
        return any(name in group.mentions and name not in group.drives for name in self.holders.get(net, ()))

    def _home(self, register: Cell) -> str:
        q, name = set(result(register)), register.name.removeprefix("$driver$")
        for end in reversed([found.start() for found in re.finditer(r"[.\[]|$", name)]):
            if q <= set(self.bits.get(name[:end]) or self.netlist.wires.get(name[:end], ())):
                return name[:end]
        first = self.origins.get(result(register)[0], ())
        found = [name for name in first if self.signals[name].kind != "net" and q <= set(self.bits[name])]
        inner = (name for name, bits in self.netlist.wires.items() if "." in name and q <= set(bits))
        return found[0] if found else max(inner, key=len, default=name)

    def keeper(self, cell: Cell) -> Group | None:
        """The group that holds a register, a memory or a black box."""
        return self.owner(self.homes.get(cell, cell.name)) or self._reached.get(cell)

    def _find_logic(self) -> None:
        self._reached: dict[Cell, Group] = {}
        held = defaultdict(list)
        for cell in self.cells:
            if not cell.outputs or not writable(cell):
                held[self.keeper(cell)].append(cell)
        touched = {group: list(self._walk(group, held[group])) for group in self._live}
        free = {net for group, cells in touched.items() if not group.fixed for net in _results(cells)}
        fixed = set().union(*(group.own for group in self._live if group.fixed))
        self.replaceable = frozenset(free - fixed)

    def _walk(self, group: Group, held: list[Cell]) -> Iterator[Cell]:
        """Back from what it drives, as far as the signals that it reads."""
        waiting = [net for name in sorted(group.drives) for net in self.bits[name]]
        waiting += [net for cell in held for bits in cell.inputs.values() for net in bits]
        group.fixed |= not all(map(self.can_write, held))
        seen: set[Cell] = set()
        while waiting:
            if (net := waiting.pop()) in group.own or net <= ONE:
                continue
            if net not in self.drivers:
                name = self.inputs.get(net)
                group.fixed |= name is not None and not (name in self.signals and self.signals[name].words)
                continue
            cell, at = self.drivers[net]
            if cell in self.homes:
                if self._reached.setdefault(cell, self.keeper(cell) or group) is not group:
                    continue
            elif self._reads(group, net) and (self.origins[net] or not self._holds(group, net)):
                continue
            if cell not in seen:
                seen.add(cell)
                group.fixed |= not self.can_write(cell)
                yield cell
            part = narrowed(cell, [at]) if cell.type in BITWISE else cell
            group.own.update(net for bits in part.outputs.values() for net in bits)
            waiting += [net for bits in part.inputs.values() for net in bits]

    def _holds(self, group: Group, net: int) -> bool:
        return not group.drives.isdisjoint(self.holders[net])

    def can_write(self, cell: Cell) -> bool:
        if cell.type not in (READ, WRITE):
            return writable(cell) and all(self._shared.isdisjoint(bits) for bits in cell.outputs.values())
        keeper, signal = self.keeper(cell), self.signals.get(cell.name)
        if not signal:
            unusual = cell.parameters["INIT"].strip("x") or cell.number("OFFSET") >> 31
            return bool(keeper) and writable(cell) and not unusual
        width = max((word.offset + word.width for word in signal.element), default=0)
        initialised = keeper and cell.name in keeper.initialises
        return width == cell.number("WIDTH") and writable(cell) and not initialised


def _results(cells: Iterable[Cell]) -> Iterator[int]:
    for cell in cells:
        if cell.type not in (*REGISTERS, READ):
            yield from result(cell)
