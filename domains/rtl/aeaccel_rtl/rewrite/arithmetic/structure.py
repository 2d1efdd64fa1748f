"""A problem and its genes, made into Verilog."""

from __future__ import annotations

from dataclasses import dataclass

from aeaccel_rtl.rewrite.arithmetic.adder import Adder
from aeaccel_rtl.rewrite.arithmetic.gates import FALSE, Gates
from aeaccel_rtl.rewrite.arithmetic.genome import Genome
from aeaccel_rtl.rewrite.arithmetic.prefix import to_spans
from aeaccel_rtl.rewrite.arithmetic.problem import Problem
from aeaccel_rtl.rewrite.arithmetic.rows import make_heap
from aeaccel_rtl.rewrite.arithmetic.tree import Addends, Tree
from aeaccel_rtl.rewrite.arithmetic.verilog import Printer
from aeaccel_rtl.rewrite.site import Genes


@dataclass(frozen=True)
class Structure:
    tree: Gates
    addends: Addends
    adder: Adder


def construct(problem: Problem, genes: Genes, prefix: str = "") -> Structure:
    genome, gates = Genome(**genes), Gates()
    addends = Tree(gates, genome).addends(make_heap(gates, problem, genome), problem.width)
    return Structure(gates, addends, Adder(gates, addends, genome, prefix))


def build(problem: Problem, genes: Genes, output: str, prefix: str = "") -> list[str]:
    """Lines that assign `output`. They declare only names that start with `prefix`.

    The prover finds the final adder by the names `addend_a`, `addend_b` and `addend_c`.
    """
    built = construct(problem, genes, prefix)
    addends = built.addends
    # A carry into a higher column is one into the lowest, and a copy in each column between.
    b = [addends.carry] * addends.start + addends.b[addends.start :]
    tree = Printer(built.tree, [*addends.a, *b, addends.carry], prefix)
    lines = [*tree.declarations(), "// The result is the sum of these"]
    for name, bits in (("a", addends.a), ("b", b)):
        lines.append(f"wire [{problem.width - 1}:0] {prefix}addend_{name} = {tree.expression(bits)};")
    if addends.carry != FALSE:
        lines.append(f"wire {prefix}addend_c = {tree.expression([addends.carry])};")
    adder = Printer(built.adder.gates, built.adder.sum, prefix)
    return [*lines, "", *adder.declarations(), f"assign {output} = {adder.expression(built.adder.sum)};"]


def describe(problem: Problem, genes: Genes) -> str:
    built, genome = construct(problem, genes), Genome(**genes)
    sections = {wire.section.rpartition(": ")[2] for wire in built.tree.wires}
    parts: list[str] = [rows for rows in ("AND rows", "radix-4 rows") if rows in sections]
    if cells := sum(gate.kind == "carry" for gate in built.tree.gates):
        parts.append(f"a compressor tree of {cells} adder cells")
    ripples = not to_spans(built.adder.graphs["spans"][0])
    kind = "ripple" if ripples else "Ling prefix" if genome.propagate == "ling" else "prefix"
    parts.append(f"a {kind} adder")
    if built.addends.upper < problem.width and genome.upper != "prefix":
        parts.append(f"an increment or decrement from bit {built.addends.upper}")
    return ", ".join(parts)
