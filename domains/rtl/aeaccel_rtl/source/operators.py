"""One cell as a Verilog expression.

Every operand is exactly as wide as its operator works, so no context changes an expression's width. One
whose sign matters is `alone`: an unsigned neighbour would change its meaning.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from aeaccel_rtl.netlist import ZERO, Bits, Cell, X, extend
from aeaccel_rtl.source.cells import CASE, is_test, significant

PRIMARY, UNARY, BINARY, CHOICE = range(4)
_PAIRS = """and & or | xor ^ xnor ~^ add + sub - mul * div / mod % lt < le <= gt > ge >= eq == ne != eqx ==
    nex != shl << sshl << shr >> sshr >> shift >> shiftx >> logic_and && logic_or || not ~ neg -
    reduce_and & reduce_or | reduce_bool | reduce_xor ^ reduce_xnor ~^""".split()  # noqa: SIM905
_SYMBOLS = dict(zip(_PAIRS[::2], _PAIRS[1::2], strict=True))


class Expression(NamedTuple):
    text: str
    level: int = PRIMARY
    signed: bool = False
    """Whether Verilog may take it as signed."""
    alone: bool = False

    def within(self, level: int) -> str:
        return self.text if self.level < level else f"({self.text})"

    def cast(self, signed: bool) -> Expression:
        if signed or self.signed:
            return Expression(f"${'' if signed else 'un'}signed({self.text})", signed=signed)
        return self


Spell = Callable[[Bits], Expression]


def expression(cell: Cell, spell: Spell) -> Expression:
    """Of a cell that `narrowed` made."""
    kind, a, b = cell.type[1:], cell.inputs["A"], cell.inputs.get("B", ())
    if kind.endswith("mux"):
        return _selection(cell, spell)
    if is_test(cell):
        return _test(kind, a, b, cell.signed, spell)
    if "sh" in kind:
        return _shift(cell, spell)
    if kind in ("pos", "buf"):
        return spell(a)
    if kind in ("not", "neg"):
        return Expression(_SYMBOLS[kind] + spell(a).within(UNARY), UNARY, spell(a).signed)
    # Synthesis trims a product's sign extension only if it knows of it.
    if kind in ("div", "mod") or (kind == "mul" and cell.signed):
        found = _binary(spell(a).cast(cell.signed), _SYMBOLS[kind], spell(b).cast(cell.signed))
        return found._replace(alone=cell.signed)
    return _binary(spell(a), _SYMBOLS[kind], spell(b))


def _binary(left: Expression, symbol: str, right: Expression) -> Expression:
    return Expression(f"{left.within(BINARY)} {symbol} {right.within(BINARY)}", BINARY, left.signed)


def _choice(select: Expression, one: Expression, zero: Expression) -> Expression:
    return Expression(f"{select.within(BINARY)} ? {one.within(CHOICE)} : {zero.text}", CHOICE, one.signed)


def _test(kind: str, a: Bits, b: Bits, signed: bool, spell: Spell) -> Expression:
    def truth(bits: Bits) -> Expression:
        bits = significant(bits)
        return spell(bits) if len(bits) == 1 else Expression(f"|{spell(bits).within(UNARY)}", BINARY)

    if kind == "logic_not":
        if len(a := significant(a)) == 1:
            return Expression(f"!{spell(a).within(UNARY)}", UNARY)
        kind, b, signed = "eq", (ZERO,), False
    if kind.startswith("reduce"):
        return Expression(_SYMBOLS[kind] + spell(a).within(UNARY), BINARY)
    if kind.startswith("logic"):
        return _binary(truth(a), _SYMBOLS[kind], truth(b))
    a, b = (extend(bits, max(len(a), len(b)), signed) for bits in (a, b))
    signed = signed and kind[0] in "lg" and not a[-1] == b[-1] == ZERO
    while len(a) > 1 and ((a[-1], b[-1]) == ((a[-2], b[-2]) if signed else (ZERO, ZERO))):
        a, b = a[:-1], b[:-1]
    sides = [spell(bits).cast(signed) if kind[0] in "lg" else spell(bits) for bits in (a, b)]
    return _binary(sides[0], _SYMBOLS[kind], sides[1])._replace(signed=False)


def _shift(cell: Cell, spell: Spell) -> Expression:
    kind, value, b = cell.type[1:], spell(cell.inputs["A"]), cell.inputs["B"]
    if kind == "sshr" and cell.signed:
        return _binary(value.cast(True), ">>>", spell(significant(b)))._replace(alone=True)
    if kind.startswith("shift") and cell.number("B_SIGNED") and b[-1] != ZERO:
        back = Expression(f"-{spell(b).within(UNARY)}", UNARY)
        return _choice(spell(b[-1:]), _binary(value, "<<", back), _binary(value, ">>", spell(b)))
    return _binary(value, _SYMBOLS[kind], spell(significant(b)))


def _selection(cell: Cell, spell: Spell) -> Expression:
    a, b, select, width = cell.inputs["A"], cell.inputs.get("B", ()), cell.inputs["S"], len(cell.y)
    if cell.type == "$mux":
        return _choice(spell(select), spell(b), spell(a))
    if cell.type == "$bwmux":
        inverse = Expression(f"~{spell(select).within(UNARY)}", UNARY, True)
        return _binary(_binary(spell(a), "&", inverse), "|", _binary(spell(b), "&", spell(select)))
    if cell.type == "$demux":
        tests = (
            Expression(f"{spell(select).within(BINARY)} == {len(select)}'d{at}", BINARY)
            for at in range(1 << len(select))
        )
        parts = [_choice(test, spell(a), spell((ZERO,) * len(a))).text for test in tests]
        return Expression(f"{{{', '.join(reversed(parts))}}}")
    # The selects exclude one another, and a chain of `?:` would hide that from synthesis.
    rows = [(spell((net,)).text, b[at * width : (at + 1) * width]) for at, net in enumerate(select)]
    rows.append((f"~|{spell(select).within(UNARY)}", a))
    terms = [
        f"({{{width}{{{test}}}}} & {spell(row).within(BINARY)})" for test, row in rows if max(row) > ZERO
    ]
    return Expression("\n    | ".join(terms), BINARY) if terms else spell((ZERO,) * width)


def case_lines(cell: Cell, target: str, spell: Spell) -> list[str]:
    """Of a `$bmux` or a `CASE`. Rows that do not matter join the default."""
    width, select = len(cell.y), cell.inputs["S"]
    table = cell.inputs["B" if cell.type == CASE else "A"]
    rows = [table[at : at + width] for at in range(0, len(table), width)]
    labels = cell.parameters["LABELS"].split(";") if cell.type == CASE else map(str, range(len(rows)))
    arms = [
        (", ".join(f"{len(select)}'d{value}" for value in label.split(",")), row)
        for label, row in zip(labels, rows, strict=True)
        if set(row) != {X}
    ]
    default = cell.inputs["A"] if cell.type == CASE else (X,) * width
    if arms and set(default) == {X}:
        default = arms.pop()[1]
    lines = [f"  {label}: {target} = {spell(row).text};" for label, row in (*arms, ("default", default))]
    return [f"always @* case ({spell(select).text})", *lines, "endcase"]
