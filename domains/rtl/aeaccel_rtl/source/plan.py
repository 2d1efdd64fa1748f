"""Walking back from the outputs, to find what stays, what is written again and what is dead."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell, X
from aeaccel_rtl.rewrite.site import Patch
from aeaccel_rtl.source.cells import READ, WRITE, as_case, is_test, narrowed, result, writable
from aeaccel_rtl.source.items import Item
from aeaccel_rtl.source.lexing import names
from aeaccel_rtl.source.module import Group, Module
from aeaccel_rtl.sums import ARITHMETIC


class Plan:
    def __init__(self, module: Module, text: str, patches: Sequence[Patch], forced: set[Group]) -> None:
        """The groups in `forced` are written again even if no patch lies in them."""
        self.module, self._text, self._patches = module, text, patches
        self.patched = {
            net: at for at, p in enumerate(patches) for bits in p.outputs.values() for net in bits
        }
        nets = set(self.patched)
        self.rewritten = forced | {group for group in module.groups if not group.own.isdisjoint(nets)}
        self.kept: set[Item] = set()
        self.wanted: set[str] = set()
        """The names that must still be declared and driven."""
        self.read: set[str] = set()
        """The inputs, and the signals of kept items, that new text reads."""
        self.used: set[int] = set()
        """The patches, by index."""
        self.memories: dict[str, Cell] = {}
        """Those that are written again."""
        self.hidden: set[Group | None] = set()
        """The groups that stay, although new text needs state that has no name outside them."""
        self._columns: dict[Cell, set[int]] = defaultdict(set)
        self._forms: dict[Cell, Cell] = {}
        self._seen: set[int] = set()
        self._names, self._nets = list(module.ports), list[Bits]()
        for group in module.groups:
            if group.fixed:
                self._keep(group)
        for group in module.idle:
            self._keep(group)
        while self._names or self._nets:
            self._want(self._names.pop()) if self._names else self._need(self._nets.pop())

    def cells(self) -> dict[Cell, Cell]:
        """The cells to write, each cut down to what is read of it."""
        return {cell: narrowed(self._form(cell), columns) for cell, columns in self._columns.items()}

    def resolve(self, net: int) -> int:
        """Past the choices that are none. A don't-care that no choice absorbs is zero."""
        while net > ONE and net not in self.patched and net in self.module.drivers:
            cell, at = self.module.drivers[net]
            if at and is_test(cell):
                return ZERO
            if cell.type != "$mux" or (inner := _passed(cell, at)) is None or self._name(net):
                return net
            net = inner
        return net if net == ONE or self.module.defined(net) else ZERO

    def wasteful(self) -> frozenset[Group]:
        """The kept items that read a signal, such as an adder tree's array, whose other parts may be dead."""
        module, written = self.module, self.sums()
        partial = {
            name
            for name in self.wanted.difference(module.ports)
            if module.writers.get(name) in self.rewritten
            and not self.patched.keys().isdisjoint(module.bits[name])
            and not written.isdisjoint(module.bits[name])
        }
        kept = {module.group_of.get(item) for item in self.kept} - self.rewritten - set(module.idle)
        return frozenset(g for g in kept if g and not g.fixed and not partial.isdisjoint(g.mentions))

    def sums(self) -> set[int]:
        """The outputs of the arithmetic that is written again."""
        return {net for cell in self._columns if cell.type in ARITHMETIC for net in cell.y}

    def _keep(self, group: Group) -> None:
        if group.items[0] not in self.kept or group.items[0].kind == "signal":
            self.kept.update(group.items)
            self._names += group.mentions - self.wanted

    def _want(self, name: str) -> None:
        if name in self.wanted:
            return
        self.wanted.add(name)
        for item in self.module.declarations.get(name, ()):
            if item not in self.kept:
                self._declare(item)
        if (group := self.module.writers.get(name)) not in self.rewritten:
            if group:
                self._keep(group)
        elif name in self.module.memories:
            self._rewrite_memory(name)
        else:
            self._nets.append(self.module.bits[name])

    def _declare(self, item: Item) -> None:
        group = self.module.group_of.get(item)
        if group and group not in self.rewritten:
            self._keep(group)
        elif not group or item.kind == "signal":
            self.kept.add(item)
            mentions = names(item.declaration(self._text, bare=True)) if group else set(item.mentions)
            self._names += mentions.difference(item.declares)

    def _need(self, bits: Bits) -> None:
        columns = defaultdict(list)
        for net in map(self.resolve, bits):
            if net <= ONE or net in self._seen:
                continue
            self._seen.add(net)
            if net in self.patched:
                if (at := self.patched[net]) not in self.used:
                    self.used.add(at)
                    self._nets += self._patches[at].inputs.values()
            elif name := self._name(net):
                self.read.add(name)
                self._names.append(name)
            elif net in self.module.drivers:
                cell, at = self.module.drivers[net]
                columns[cell].append(at)
            else:
                self.hidden.add(None)
        for cell, found in columns.items():
            if self._reachable(cell):
                self._columns[cell].update(found)
                self._nets += narrowed(self._form(cell), found).inputs.values()

    def _name(self, net: int) -> str | None:
        """A signal that holds the net, and that takes it from no item which is written again."""
        module = self.module
        if net in module.inputs:
            found = [module.inputs[net]]
        elif (cell := module.drivers[net][0]) in module.homes:
            keeper = module.keeper(cell)
            found = [name for name in module.holders.get(net, ()) if module.writers.get(name) is keeper]
            found.sort(key=lambda name: name != module.homes[cell])
        elif not (found := module.origins.get(net, [])):
            holders = module.holders.get(net, [])
            found = holders if self.rewritten.isdisjoint(map(module.writers.get, holders)) else []
        usable = (name for name in found if name in module.signals and module.signals[name].words)
        return next((name for name in usable if module.writers.get(name) not in self.rewritten), None)

    def _reachable(self, cell: Cell) -> bool:
        """Logic can be computed twice, but state exists once."""
        module = self.module
        home = module.homes.get(cell, cell.name)
        if cell.type == READ and home in module.signals and module.can_write(cell):
            self._names.append(home)
        elif cell.type == READ or cell in module.homes or not writable(cell):
            if module.keeper(cell) not in self.rewritten:
                self.hidden.add(module.keeper(cell))
                return False
            if cell.type == READ:
                self._rewrite_memory(home)
            elif home in module.signals:
                self._names.append(home)
        return True

    def _rewrite_memory(self, name: str) -> None:
        if name not in self.memories:
            self.memories[name] = cell = self.module.memories[name]
            self._nets += cell.inputs.values() if cell.type == WRITE else ()

    def _form(self, cell: Cell) -> Cell:
        if cell.type == "$pmux" and cell not in self._forms:
            self._forms[cell] = as_case(cell, self._test)
        return self._forms.get(cell, cell)

    def _test(self, net: int) -> Cell | None:
        found = None if net in self.patched else self.module.drivers.get(net)
        return found[0] if found and result(found[0])[0] == net else None


def _passed(mux: Cell, at: int) -> int | None:
    """The net that a multiplexer only hands on: the side that matters, or as a mask its select."""
    zero, one = mux.inputs["A"], mux.inputs["B"]
    if any(side[at] == X and set(side) == {X} for side in (zero, one)):
        return max(zero[at], one[at])
    if all(net == ZERO for net in zero) and all(net == ONE for net in one):
        return mux.inputs["S"][0]
    return None


def make_plan(
    module: Module, text: str, patches: Sequence[Patch], forced: frozenset[Group] = frozenset()
) -> Plan:
    """Its `hidden` is empty unless a patch reads state inside an item that has to stay."""
    plan = Plan(module, text, patches, set(forced))
    opened = {group for group in plan.hidden if group and not group.fixed and group not in module.idle}
    if opened:
        return make_plan(module, text, patches, forced | opened)
    if readers := plan.wasteful():
        lean = make_plan(module, text, patches, forced | readers)
        return lean if not lean.hidden and plan.sums() - lean.sums() else plan
    return plan
