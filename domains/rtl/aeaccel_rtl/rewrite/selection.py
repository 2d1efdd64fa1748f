"""Reading a word as a choice among a few values, however its multiplexers were written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

from aeaccel_rtl.netlist import ONE, ZERO, Bits, Cell, X
from aeaccel_rtl.rewrite.controls import MAX_CONTROLS, Supports, Tables
from aeaccel_rtl.rewrite.formula import Formula, Vector, all_, and_, any_, leaves, mux, not_, or_, xor
from aeaccel_rtl.rewrite.survey import GATES, MUXES, ORDERINGS, SHIFTS, Survey, bit_of
from aeaccel_rtl.sums import ARITHMETIC

MAX_CASES = 300
MAX_FLAGS = 8
MAX_LEAVES = 40
MAX_DEPTH = 100
_REDUCTIONS = {"$reduce_or", "$reduce_bool", "$reduce_and", "$reduce_xor"}
_TESTS = frozenset({"$eq", "$ne", "$logic_not", "$logic_and", "$logic_or", *_REDUCTIONS})
_INDEXING = MUXES | {"$shiftx"}


class Case:
    """The logic with the controls fixed. `mask` narrows to the values that agree in all it has seen."""

    def __init__(self, survey: Survey, tables: Tables, inside: set[int], value: int, mask: int) -> None:
        self._survey, self._tables, self._inside, self._value = survey, tables, inside, value
        self.mask = mask
        self._known: dict[int, Formula] = {}
        self._indices: dict[Cell, int | None] = {}
        self._depth = 0

    def fixed(self, net: int) -> int | None:
        table = self._tables.get(net)
        if table is None:
            return None
        self.mask &= table if table & self._value else ~table
        return ONE if table & self._value else ZERO

    def vector(self, bits: Bits) -> Vector:
        return tuple(map(self.resolve, bits))

    def resolve(self, net: int) -> Formula:
        if net not in self._inside or self._depth > MAX_DEPTH:
            return max(net, X)
        if net not in self._known:
            self._depth += 1
            found = self._expand(net, *self._survey.netlist.drivers[net])
            self._depth -= 1
            self._known[net] = found if sum(1 for _ in leaves([found])) <= MAX_LEAVES else net
        return self._known[net]

    def operand(self, net: int) -> Formula:
        fixed = self.fixed(net)
        return self.resolve(net) if fixed is None else fixed

    def _expand(self, net: int, cell: Cell, at: int) -> Formula:
        if cell.type in GATES:
            return self._gate(cell.type, bit_of(cell, "A", at), bit_of(cell, "B", at))
        if cell.type in _TESTS:
            return ZERO if at else self._test(cell)
        if cell not in self._indices:
            self._indices[cell] = self._index(cell)
        index, a, width = self._indices[cell], cell.inputs["A"], len(cell.y)
        if index is None and cell.type == "$mux" and (width == 1 or max(a[at], cell.inputs["B"][at]) <= ONE):
            return mux(*self.vector((cell.inputs["S"][0], cell.inputs["B"][at], a[at])))
        if index is None:
            return net
        if cell.type in MUXES:
            return X if index < 0 else self.resolve((a + cell.inputs.get("B", ()))[index * width + at])
        at += -index if cell.type.endswith("shl") else index
        if cell.type == "$shiftx":
            return self.resolve(a[at]) if 0 <= at < len(a) else X
        inside = at < max(len(a), width) or cell.type == "$sshr"
        return self.resolve(bit_of(cell, "A", at)) if at >= 0 and inside else ZERO

    def _index(self, cell: Cell) -> int | None:
        """The arm that a multiplexer takes, or how far a shift goes. A `$pmux` never has two arms hot."""
        index = 0
        for at, net in enumerate(bits := _selects(cell)):
            if (bit := self.fixed(net)) is None:
                return None
            index |= bit << at
        if cell.type == "$pmux":
            return index.bit_length() if index.bit_count() < 2 else -1
        negative = cell.type.startswith("$shift") and cell.number("B_SIGNED") and index >> len(bits) - 1
        return index - (negative << len(bits))

    def _gate(self, kind: str, a: int, b: int) -> Formula:
        if kind in ("$not", "$pos", "$buf"):
            return not_(self.operand(a)) if kind == "$not" else self.operand(a)
        if kind in ("$xor", "$xnor"):
            return xor(xor(self.operand(a), self.operand(b)), int(kind == "$xnor"))
        decisive = int(kind == "$or")
        if decisive in (self.fixed(a), self.fixed(b)):
            return decisive
        return (or_ if decisive else and_)(self.operand(a), self.operand(b))

    def _test(self, cell: Cell) -> Formula:
        size = max(map(len, cell.inputs.values()))
        if cell.type in ("$eq", "$ne"):
            pairs = ((self.operand(bit_of(cell, port, at)) for port in "AB") for at in range(size))
            return xor(any_(xor(*pair) for pair in pairs), int(cell.type == "$eq"))
        a, b = ([self.operand(net) for net in cell.inputs.get(port, ())] for port in "AB")
        match cell.type:
            case "$reduce_and":
                return all_(a)
            case "$reduce_xor":
                return reduce(xor, a)
            case "$logic_and":
                return and_(any_(a), any_(b))
        return xor(any_((*a, *b)), int(cell.type == "$logic_not"))


@dataclass(frozen=True)
class Selection:
    survey: Survey
    tables: Tables
    controls: Bits
    outputs: tuple[Bits, ...]
    """The word, and then any flags that keep its operators busy."""
    owned: set[int]
    inside: set[int]
    """The nets that cases see through."""

    def cases(self) -> Iterator[Case]:
        """Each must be used before the next is asked for. There may be more than are worth going through."""
        left = self.tables.full
        while left:
            yield (case := Case(self.survey, self.tables, self.inside, left & -left, left))
            left &= ~case.mask


def select(
    survey: Survey, supports: Supports, word: Bits, shifts: bool = False, flags: bool = False
) -> Selection | None:
    """With `shifts`, a shift is a multiplexer too, and not an operator."""
    steering = GATES | _INDEXING | (SHIFTS if shifts else frozenset())
    outputs = [word, *survey.words(_flags(survey, word, steering) if flags else ())]
    driven = [net for bits in outputs for net in bits]
    selects, shared = _steered_by(survey, word, survey.owned(driven), steering)
    controls = supports.controls(selects) if len(selects) <= MAX_CASES else ()
    if not 0 < len(controls) <= MAX_CONTROLS:
        return None
    survey.effort -= 20 * len(selects)
    owned = survey.owned(driven, {*controls, *selects})
    inside = {net for net in owned if (cell := survey.netlist.logic_driving(net)) and _opens(cell, steering)}
    return Selection(
        survey, Tables(survey, supports, controls), controls, tuple(outputs), owned, inside - shared
    )


def _opens(cell: Cell, steering: frozenset[str]) -> bool:
    wide = cell.type in ("$eq", "$ne") and all(sum(n > ONE for n in b) > 2 for b in cell.inputs.values())
    return cell.type in steering or (cell.type in _TESTS and not wide)


def _selects(cell: Cell) -> Bits:
    return cell.inputs["S" if cell.type in MUXES else "B"]


def _data(survey: Survey, cell: Cell, net: int) -> tuple[Bits, bool]:
    """What a steering cell passes on to this net, and whether it does so as a gate."""
    if cell.type in GATES:
        return survey.fanin[net], True
    if cell.type in SHIFTS:
        return survey.live(cell.inputs["A"]), False
    arms = (cell.inputs["A"] + cell.inputs.get("B", ()))[survey.netlist.drivers[net][1] :: len(cell.y)]
    if cell.type == "$mux" and set(arms) <= {ZERO, ONE}:
        return survey.live(_selects(cell)) * (arms[0] != arms[1]), True
    return survey.live(arms), False


def _steered_by(
    survey: Survey, word: Bits, owned: set[int], steering: frozenset[str]
) -> tuple[Bits, set[int]]:
    """The selects of the multiplexers behind a word, with the nets that gate nearly all of its bits.

    Also the gates that serve several bits, such as carries, which are best left as they are."""
    survey.effort -= 3 * len(owned)
    reach = {net: 1 << at for at, net in enumerate(word)}
    selects: dict[int, None] = {}
    shared = set()
    gating = Counter[int]()
    seen: set[Cell] = set()
    for net in sorted((net for net in owned if net > ONE), key=lambda net: -survey.level[net]):
        cell = survey.netlist.drivers[net][0]
        if net not in reach or cell.type not in steering:
            continue
        data, gate = _data(survey, cell, net)
        if cell.type in GATES and reach[net].bit_count() > 1:
            shared.add(net)
            continue
        if not gate and cell not in seen:
            seen.add(cell)
            selects |= dict.fromkeys(survey.live(_selects(cell)))
        for need in data:
            reach[need] = reach.get(need, 0) | reach[net]
            gating[need] |= reach[net] * gate
    broad = (net for net, bits in gating.items() if bits.bit_count() >= max(3, 0.7 * len(word)))
    return (*dict.fromkeys((*selects, *broad)),), shared


def _flags(survey: Survey, word: Bits, steering: frozenset[str]) -> Bits:
    """Where else the word's operators lead, if it is only to a few bits such as a carry or an overflow."""
    driver = survey.netlist.logic_driving
    stack, seen = list(word), set(word)
    operators: dict[Cell, None] = {}
    while stack:
        net = stack.pop()
        if (cell := driver(net)) and cell.type in steering:
            new = [need for need in dict.fromkeys(_data(survey, cell, net)[0]) if need not in seen]
            seen.update(new)
            stack += new
        elif cell and cell.type in ARITHMETIC | ORDERINGS:
            operators[cell] = None
    found: dict[int, None] = {}
    for operator in operators:
        sinks = _sinks(survey, survey.live(operator.y), set(word), steering)
        if len(found.keys() | sinks) <= MAX_FLAGS and not set(sinks) & set(operator.y):
            found |= dict.fromkeys(sinks)
    return tuple(found)


def _sinks(survey: Survey, starts: Bits, seen: set[int], steering: frozenset[str]) -> list[int]:
    def steers(node: int) -> bool:
        while node < 0:
            node = survey.fanout[node][0]
        return _opens(survey.netlist.drivers[node][0], steering)

    stack, sinks = [net for net in starts if net not in seen], list[int]()
    while stack and len(sinks) <= MAX_FLAGS:
        node = stack.pop()
        if node in survey.kept or not all(map(steers, survey.fanout[node])):
            sinks.append(node)
        else:
            stack += [reader for reader in survey.fanout[node] if reader not in seen]
            seen.update(survey.fanout[node])
    return sinks
