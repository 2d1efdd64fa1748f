"""A netlist seen bit by bit: what each net needs, what needs it, and what the source calls it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Set
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import TypeVar

from aeaccel_rtl.netlist import LOGIC, ONE, ZERO, Bits, Cell, Netlist, X
from aeaccel_rtl.sums import ARITHMETIC

GATES = frozenset({"$not", "$pos", "$buf", "$and", "$or", "$xor", "$xnor"})
MUXES = frozenset({"$mux", "$pmux", "$bmux"})
SHIFTS = frozenset({"$shl", "$sshl", "$shr", "$sshr", "$shift", "$shiftx"})
ORDERINGS = frozenset({"$lt", "$le", "$gt", "$ge"})
COSTLY = frozenset({"$div", "$mod", "$divfloor", "$modfloor", "$pow"})
_FIRST_INNER = -3
K = TypeVar("K")
T = TypeVar("T")


class Survey:
    """A graph of the live logic. Its nodes are nets, and negative numbers for the insides of cells."""

    def __init__(self, netlist: Netlist, replaceable: frozenset[int]) -> None:
        netlist = replace(netlist, cells=tuple(map(_table_as_logic, netlist.cells)))
        self.netlist, self.replaceable = netlist, replaceable
        self.effort = 0
        """What the finder at work may still spend, in steps of about a microsecond. It stops at zero."""
        self.fanin: dict[int, Bits] = {}
        self._gates: dict[int, int] = {}
        for cell in netlist.cells:
            if cell.type in LOGIC:
                self._add(cell)
        state = (cell for cell in netlist.cells if cell.type not in LOGIC)
        self.ends = [*netlist.outputs.values(), *(bits for cell in state for bits in cell.inputs.values())]
        """The words that output ports and registers read."""
        self.level = self._levels(net for bits in self.ends for net in bits if net > ONE)
        """Of each live node: more than that of any node which it needs."""
        self.fanout: dict[int, list[int]] = {node: [] for node in self.level}
        for node in self.level:
            for need in self.fanin.get(node, ()):
                self.fanout[need].append(node)
        self.kept = frozenset(net for bits in self.ends for net in bits)
        live = (cell for cell in netlist.cells if cell.type in LOGIC and self.live(cell.y))
        self.cells = sorted(live, key=lambda cell: -max(self.level[net] for net in self.live(cell.y)))
        """The live logic, readers first."""

    def while_able(self, items: Iterable[T]) -> Iterator[T]:
        """Counting work, and not time, bounds the search and still gives the same sites in every run."""
        return takewhile(lambda _: self.effort > 0, items)

    def live(self, bits: Iterable[int]) -> Bits:
        return tuple(net for net in bits if net > ONE and net in self.level)

    def owned(
        self, outputs: Iterable[int], inputs: Collection[int] = (), past: frozenset[str] = LOGIC
    ) -> set[int]:
        """Some outputs, and the nodes after `inputs` that serve only them, by way of `past` cells."""
        found, readers = set(self.live(outputs)), Counter[int]()
        stack = list(found)
        while stack:
            for need in self.fanin.get(stack.pop(), ()):
                readers[need] += 1
                free = need in self.fanin and need not in self.kept and need not in inputs
                if free and readers[need] == len(self.fanout[need]) and need not in found:
                    found.add(need)
                    if need < 0 or self.netlist.drivers[need][0].type in past:
                        stack.append(need)
        self.effort -= len(readers) + sum(readers.values()) // 2
        return found

    def owns(self, nodes: Collection[int], cell: Cell) -> bool:
        return all(net in nodes for net in self.live(cell.y))

    def gates(self, nodes: Iterable[int]) -> int:
        return sum(self._gates.get(node, 0) for node in nodes)

    def feeds(self, sources: Collection[int], sinks: Iterable[int]) -> bool:
        floor = min(self.level[net] for net in sources)
        stack = list(self.live(sinks))
        seen = set(stack)
        while stack:
            node = stack.pop()
            if node in sources:
                return True
            if self.level[node] > floor:
                new = set(self.fanin.get(node, ())) - seen
                self.effort -= 1
                seen |= new
                stack += new
        return False

    @cached_property
    def names(self) -> dict[int, list[tuple[str, int]]]:
        """Each net's wires and its index in them, with ports and short names first."""
        ports = {*self.netlist.inputs, *self.netlist.outputs}
        found: dict[int, list[tuple[str, int]]] = {}
        for name in sorted(self.netlist.wires, key=lambda name: (name not in ports, name.count("."), name)):
            for index, net in enumerate(self.netlist.wires[name]):
                found.setdefault(net, []).append((name, index))
        return found

    def words(self, nets: Iterable[int]) -> list[Bits]:
        """These nets, grouped by the wire or cell that they belong to, in the order first met."""
        groups: dict[str, dict[int, int]] = {}
        for net in nets:
            if net in self.names:
                home, index = self.names[net][0]
            elif net in self.netlist.drivers:
                cell, index = self.netlist.drivers[net]
                home = cell.name
            else:
                home, index = "", net
            if net > ONE:
                groups.setdefault(home, {})[net] = index
        return [tuple(sorted(group, key=group.__getitem__)) for group in groups.values()]

    def _add(self, cell: Cell) -> None:
        def inner(needs: Iterable[int], gates: int) -> int:
            node = _FIRST_INNER - len(self.fanin)
            link(node, needs, gates)
            return node

        def link(node: int, needs: Iterable[int], gates: int) -> None:
            self.fanin[node] = tuple(dict.fromkeys(n for n in needs if n > ONE or n <= _FIRST_INNER))
            self._gates[node] = gates

        a, b, select = (cell.inputs.get(port, ()) for port in "ABS")
        if cell.type in GATES | ARITHMETIC:
            # A carry is a node of its own, so that a sum's low bits do not keep its high bits alive.
            carry, rows = ZERO, min(len({*a} - {ZERO}), len({*b} - {ZERO})) if cell.type == "$mul" else 1
            for index, net in enumerate(cell.y):
                needs = (bit_of(cell, "A", index), bit_of(cell, "B", index))
                if cell.type in ARITHMETIC:
                    carry = inner((*needs, carry), 4 * min(rows, index + 1))
                link(net, (carry,) if carry else needs, 1)
        elif cell.type in MUXES:
            for index, net in enumerate(cell.y):
                arms = (*a, *b)[index :: len(cell.y)]
                link(net, (*arms, *select), len(arms))
        else:
            stages = len(set(b) - {ZERO}) if cell.type in SHIFTS | COSTLY else 1
            whole = inner((*a, *b, *select), 2 * len(set(a)) * stages)
            for net in cell.y:
                link(net, (whole,), 1)

    def _levels(self, ends: Iterator[int]) -> dict[int, int]:
        level: dict[int, int] = {}
        stack = [(net, False) for net in ends]
        while stack:
            node, ready = stack.pop()
            needs = self.fanin.get(node, ())
            if ready:
                level[node] = 1 + max((level[need] for need in needs), default=0)
            elif node not in level:
                level[node] = 0
                stack += [(node, True), *((need, False) for need in needs)]
        return level


def _table_as_logic(cell: Cell) -> Cell:
    """Yosys turns a `case` of constants into a read-only memory, which is a multiplexer of constants."""
    if cell.type != "$mem_v2" or any(map(cell.number, ("WR_PORTS", "RD_CLK_ENABLE", "OFFSET"))):
        return cell
    if cell.number("RD_PORTS") != 1 or cell.number("SIZE") != 1 << cell.number("ABITS"):
        return cell
    table = tuple(int(digit) if digit in "01" else X for digit in reversed(cell.parameters["INIT"]))
    return Cell(
        cell.name, "$bmux", {}, {"A": table, "S": cell.inputs["RD_ADDR"]}, {"Y": cell.outputs["RD_DATA"]}
    )


def linked(items: Iterable[tuple[Set[K], T]]) -> list[tuple[frozenset[K], list[T]]]:
    """The groups of items that common keys link, each with all its keys."""
    groups: list[tuple[frozenset[K], list[T]]] = []
    for own, item in items:
        keys, members = frozenset(own), [item]
        for group in [group for group in groups if group[0] & keys]:
            groups.remove(group)
            keys, members = keys | group[0], group[1] + members
        groups.append((keys, members))
    return groups


def bit_of(cell: Cell, port: str, index: int) -> int:
    """One bit of an operand, extended as the cell extends it."""
    bits = cell.inputs.get(port, ())
    return bits[index] if index < len(bits) else bits[-1] if cell.signed and bits else ZERO
