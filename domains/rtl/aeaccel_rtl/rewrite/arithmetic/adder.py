"""The final adder. It reads the two addends alone, and is right whatever their signals' values."""

from __future__ import annotations

from aeaccel_rtl.rewrite.arithmetic import prefix
from aeaccel_rtl.rewrite.arithmetic.gates import FALSE, TRUE, Gates
from aeaccel_rtl.rewrite.arithmetic.genome import Genome
from aeaccel_rtl.rewrite.arithmetic.tree import Addends
from aeaccel_rtl.rewrite.arithmetic.upper import STEERED, Upper

PROPAGATE = ("xor", "or", "ling")
_AND_NODE = 0.7
"""The delay of a prefix node that is only an AND, as a share of a whole one's."""


class Adder:
    def __init__(self, tree: Gates, addends: Addends, genome: Genome, name: str) -> None:
        """`name` starts the names of the addends' wires."""
        self.gates, self._genome = Gates(), genome
        self.graphs: dict[str, tuple[prefix.Graph, prefix.Timing]] = {}
        """The prefix graphs that it used, by the gene that can fix each."""
        known = {FALSE: FALSE, TRUE: TRUE}

        def read(bit: int, vector: str, index: int | None) -> int:
            if bit not in known:
                port = f"{name}addend_{vector}"
                known[bit] = self.gates.input(port, index, tree.time(bit), tree.inverted(bit))
            return known[bit]

        a = [read(bit, "a", place) for place, bit in enumerate(addends.a)]
        b = [read(bit, "b", place) for place, bit in enumerate(addends.b)]
        upper = len(a) if genome.upper == "prefix" else addends.upper
        self.sum = self._add(a, b, read(addends.carry, "c", None), addends.start, upper)
        for bit in self.sum:
            self.gates.want(bit, 0)
        for bit, own in known.items():
            tree.want(bit, self.gates.want(own, 0))

    def _add(self, a: list[int], b: list[int], carry: int, start: int, upper: int) -> list[int]:
        form, sign = self._genome.upper, b[-1]
        if upper == len(a):
            return [*a[:start], *self._columns(a, b, carry, start, False)[0]]
        simple = sign <= TRUE or not any(a[upper:])
        if form in STEERED and not simple:
            # With both its bits inverted, this column has the same sum, and carries out `rises`.
            low, rises = self._columns([*a[:upper], a[upper] ^ 1], [*b[:upper], sign ^ 1], carry, start, True)
            high = Upper(self.gates, upper + 1, self._upper_graph).steered(
                form, a[upper], a[upper + 1 :], rises
            )
        else:
            low, carry = self._columns(a[:upper], b[:upper], carry, start, True)
            part = Upper(self.gates, upper, self._upper_graph)
            high = (
                part.simple(a[upper:], sign, carry) if simple else part.rippling(form, a[upper:], sign, carry)
            )
        return [*a[:start], *low, *high]

    def _graph(
        self, gene: str, arrivals: list[float], node: float, tail: float, price: float
    ) -> prefix.Graph:
        timing = prefix.Timing(
            tuple(round(time, 2) for time in arrivals), node, self._genome.load, tail, price
        )
        spans = getattr(self._genome, gene)
        graph = (
            prefix.plan(timing, self._genome.seed)
            if spans is None
            else prefix.from_spans(spans, len(arrivals))
        )
        self.graphs[gene] = graph, timing
        return graph

    def _upper_graph(self, arrivals: list[float]) -> prefix.Graph:
        return self._graph(
            "upper_spans", arrivals, _AND_NODE * self._genome.node_time, 0, self._genome.upper_price
        )

    def _columns(
        self, a: list[int], b: list[int], carry: int, start: int, carry_out: bool
    ) -> tuple[list[int], int]:
        """The sum from column `start` up, and the carry out."""
        gates, genome = self.gates, self._genome
        gates.section = "Final adder: what each column generates and propagates"
        generate = gates.vector("generates", map(gates.and_, a, b))
        either = gates.vector("either", map(gates.or_, a, b))
        shared = (gates.and_(t, g ^ 1) for g, t in zip(generate, either, strict=True))
        half = gates.vector("half_sum", shared if genome.shared_xor else map(gates.xor, a, b))
        leaves = list(zip(generate, half if genome.propagate == "xor" else either, strict=True))
        first = start - (carry != FALSE)  # A carry in is one more column, which only generates.
        leaves = ([(carry, TRUE)] * (carry != FALSE) + leaves[start:])[: len(a) - first - (not carry_out)]
        arrivals = [max(gates.time(g), gates.time(p) - 0.3) for g, p in leaves]
        graph = self._graph("spans", arrivals, genome.node_time, genome.tail * carry_out, genome.price)
        carries = _Carries(gates, leaves, genome.propagate == "ling")
        carries.join(graph, first, genome.node_time + genome.load)
        gates.section = "Final adder: sums. ~(a ~^ b) is a ^ b, spelt so that it maps without an inverter"
        bits = [
            carries.sum(half[at], at - first - 1, at >= len(a) - genome.select) for at in range(start, len(a))
        ]
        out = gates.wire("carry_out", carries.sum(FALSE, len(leaves) - 1, False)) if carry_out else FALSE
        return gates.vector("sum", [FALSE] * start + bits)[start:], out


class _Carries:
    """Ling's pseudo-carries lack their top column's propagate, which makes each span of two a bare OR."""

    def __init__(self, gates: Gates, leaves: list[tuple[int, int]], ling: bool) -> None:
        self._gates, self._leaves, self._ling = gates, leaves, ling
        self._spans = {(at, at): (g, leaves[at - 1][1] if ling else p) for at, (g, p) in enumerate(leaves)}
        self._splits: dict[int, int] = {}

    def join(self, graph: prefix.Graph, first: int, delay: float) -> None:
        gates, spans = self._gates, self._spans
        gates.section = "Final adder: carries, by spans of columns"
        for high, middle, low in reversed(prefix.nodes(graph)):
            (g, p), (g_low, p_low) = spans[high, middle], spans[middle - 1, low]
            name = f"{high + first}_{low + first if low + first >= 0 else 'in'}"
            through = g_low if self._ling and high == low + 1 else gates.and_(p, g_low)
            joined = gates.wire(f"{'h' if self._ling else 'g'}{name}", gates.or_(g, through))
            time = max(gates.time(g), gates.time(g_low)) + delay
            gates.settle({joined} - {g, g_low}, time, gates.want(g_low, 0) ^ 1)
            spans[high, low] = joined, gates.wire(f"p{name}", gates.and_(p, p_low))
            self._splits[high] = middle

    def sum(self, half: int, high: int, select: bool) -> int:
        """`half` plus the carry out of leaf `high`. With `select`, an earlier carry picks one of two sums."""
        gates = self._gates
        if high < 0:
            return half
        late, zero, one = self._spans[high, 0][0], FALSE, TRUE
        if select and high:
            split = self._splits[high]
            late, (zero, passes) = self._spans[split - 1, 0][0], self._spans[high, split]
            one = gates.or_(zero, passes)
        lacking = self._leaves[high][1] if self._ling else TRUE
        return gates.mux(late, *(gates.xor(half, gates.and_(lacking, bit)) for bit in (one, zero)))
