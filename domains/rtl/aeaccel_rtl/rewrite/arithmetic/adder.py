"""The final adder. It reads the two addends alone, and is right whatever their signals' values."""

from __future__ import annotations

from aeaccel_rtl.rewrite.arithmetic import prefix
from aeaccel_rtl.rewrite.arithmetic.gates import FALSE, TRUE, Gates
from aeaccel_rtl.rewrite.arithmetic.genome import Genome
from aeaccel_rtl.rewrite.arithmetic.tree import Addends

UPPER = ("runs", "toggle", "ripple", "ripple_plain", "up_down", "select", "prefix", "columns")
"""Where one addend is only a sign, the other goes up by one, goes down by one, or stays.

A bit flips if the lowest does and those between are all equal (`runs`), or all differ from the sign
(`toggle`); or by separate chains for the two directions (`up_down`); or the carry picks one of two finished
results (`select`). `prefix` adds the sign like any addend, and `columns` leaves it as constants in the tree.
"""
PROPAGATE = ("xor", "or", "ling")


class Adder:
    def __init__(self, tree: Gates, addends: Addends, genome: Genome, name: str) -> None:
        """`name` starts the names of the addends' wires."""
        self.gates, self._genome = Gates(), genome
        self.graphs: dict[str, tuple[prefix.Graph, prefix.Timing]] = {}
        """The prefix graphs that it used, by the gene that can fix each."""
        known = {FALSE: FALSE, TRUE: TRUE}

        def read(bit: int, vector: str, index: int | None) -> int:
            if bit not in known:
                known[bit] = self.gates.input(
                    f"{name}addend_{vector}", index, tree.time(bit), tree.inverted(bit)
                )
            return known[bit]

        a = [read(bit, "a", place) for place, bit in enumerate(addends.a)]
        b = [read(bit, "b", place) for place, bit in enumerate(addends.b)]
        start, upper = addends.start, len(a) if genome.upper == "prefix" else addends.upper
        middle, carry = self._columns(a[:upper], b[:upper], read(addends.carry, "c", None), start, len(a))
        self.sum = [*a[:start], *middle, *(self._upper(a, b[-1], carry, upper) if upper < len(a) else ())]
        for bit in self.sum:
            self.gates.want(bit, 0)
        for bit, own in known.items():
            tree.want(bit, self.gates.want(own, 0))

    def _graph(self, gene: str, arrivals: list[float], timing: tuple[float, float, float]) -> prefix.Graph:
        node, tail, price = timing
        model = prefix.Timing(tuple(round(t, 2) for t in arrivals), node, self._genome.load, tail, price)
        spans = getattr(self._genome, gene)
        graph = (
            prefix.plan(model, self._genome.seed)
            if spans is None
            else prefix.from_spans(spans, len(arrivals))
        )
        self.graphs[gene] = graph, model
        return graph

    def _columns(
        self, a: list[int], b: list[int], carry: int, start: int, width: int
    ) -> tuple[list[int], int]:
        """The sum from column `start` up, and the carry out."""
        gates, genome = self.gates, self._genome
        gates.section = "Final adder: what each column generates and propagates"
        generate = gates.vector("generate_bit", map(gates.and_, a, b))
        either = gates.vector("either", map(gates.or_, a, b))
        half = gates.vector(
            "half_sum",
            (
                gates.and_(t, g ^ 1) if genome.shared_xor else gates.xor(x, y)
                for x, y, g, t in zip(a, b, generate, either, strict=True)
            ),
        )
        passes = half if genome.propagate == "xor" else either
        first = start - (carry != FALSE)  # A carry in is one more column, which only generates.
        leaves = [(carry, TRUE)] * (carry != FALSE) + [
            (generate[at], passes[at]) for at in range(start, len(a))
        ]
        leaves = leaves[: width - 1 - first]
        arrivals = [max(gates.time(g), gates.time(p) - 0.3) for g, p in leaves]
        graph = self._graph(
            "spans", arrivals, (genome.node_time, genome.tail * (len(a) < width), genome.price)
        )
        gates.section = "Final adder: carries, by spans of columns"
        spans, splits = self._spans(leaves, graph, first)
        gates.section = "Final adder: sums"
        bits = [
            self._sum_bit(half[at], at - first - 1, leaves, spans, splits, at >= len(a) - genome.select)
            for at in range(start, len(a))
        ]
        out = self._carry(len(leaves) - 1, leaves, spans[len(leaves) - 1, 0][0]) if leaves else FALSE
        return gates.vector("sum", [FALSE] * start + bits)[start:], gates.wire("carry_out", out)

    def _carry(self, high: int, leaves: list[tuple[int, int]], generate: int) -> int:
        return self.gates.and_(leaves[high][1], generate) if self._genome.propagate == "ling" else generate

    def _spans(
        self, leaves: list[tuple[int, int]], graph: prefix.Graph, first: int
    ) -> tuple[dict[tuple[int, int], tuple[int, int]], dict[int, int]]:
        """What each span generates and propagates, and where each column's whole prefix splits."""
        gates, ling = self.gates, self._genome.propagate == "ling"
        spans = {(at, at): (g, leaves[at - 1][1] if ling else p) for at, (g, p) in enumerate(leaves)}
        splits = {}
        for high, middle, low in reversed(prefix.nodes(graph)):
            (g, p), (g_low, p_low) = spans[high, middle], spans[middle - 1, low]
            name = f"{high + first}_{low + first if low + first >= 0 else 'in'}"
            through = g_low if ling and high == low + 1 else gates.and_(p, g_low)
            spans[high, low] = (
                gates.wire(f"{'h' if ling else 'g'}{name}", gates.or_(g, through)),
                gates.wire(f"p{name}", gates.and_(p, p_low)),
            )
            gates.settle(
                {spans[high, low][0]} - {g, g_low},
                max(gates.time(g), gates.time(g_low)) + self._genome.node_time + self._genome.load,
                gates.want(g_low, 0) ^ 1,
            )
            splits[high] = middle
        return spans, splits

    def _sum_bit(
        self,
        half: int,
        high: int,
        leaves: list[tuple[int, int]],
        spans: dict[tuple[int, int], tuple[int, int]],
        splits: dict[int, int],
        select: bool,
    ) -> int:
        gates = self.gates
        if high < 0:
            return half
        late, zero, one = spans[high, 0][0], FALSE, TRUE
        if select and high:
            late, (zero, passes) = spans[splits[high] - 1, 0][0], spans[high, splits[high]]
            one = gates.or_(zero, passes)
        return gates.mux(late, *(gates.xor(half, self._carry(high, leaves, bit)) for bit in (one, zero)))

    def _upper(self, a: list[int], sign: int, carry: int, start: int) -> list[int]:
        gates, form, bits = self.gates, self._genome.upper, a[start:]
        gates.section = f"Final adder: from bit {start}, the sum goes up by one, goes down by one, or stays"
        up, down = (
            gates.wire("up", gates.and_(carry, sign ^ 1)),
            gates.wire("down", gates.and_(carry ^ 1, sign)),
        )
        if form.startswith("ripple") and sign > TRUE and any(bits):
            return self._upper_sum(start, self._ripple(bits, sign, carry, start))
        if form == "up_down" or sign <= TRUE or not any(bits):
            ups = self._all("up", [up, *bits[:-1]], start, gates.time(carry))
            downs = self._all("down", [down, *(bit ^ 1 for bit in bits[:-1])], start, gates.time(carry))
            flips = list(map(gates.or_, ups, downs))
        elif form == "toggle":
            passes = gates.vector("passes", [FALSE] * start + [gates.xor(bit, sign) for bit in bits[:-1]])
            flips = self._all("flip", [gates.wire("moves", gates.xor(carry, sign)), *passes[start:]], start)
        else:
            same = [gates.xor(low, high) ^ 1 for low, high in zip(bits[:-2], bits[1:], strict=False)]
            gates.vector("same", [FALSE] * (start + 1) + same)
            spreads = gates.mux(carry, gates.and_(bits[0], sign ^ 1), gates.and_(bits[0] ^ 1, sign))
            gates.wire("spreads", spreads)
            if form == "select":
                runs = self._all("run", [TRUE, *same], start + 1)
                rest = [
                    gates.mux(spreads, gates.xor(x, run), x) for x, run in zip(bits[1:], runs, strict=True)
                ]
                return self._upper_sum(start, [gates.xor(gates.xor(bits[0], sign), carry), *rest])
            flips = [FALSE, *self._all("flip", [spreads, *same], start + 1)]
        lowest = gates.xor(gates.xor(bits[0], sign), carry)
        return self._upper_sum(start, [lowest, *map(gates.xor, bits[1:], flips[1:])])

    def _ripple(self, bits: list[int], sign: int, carry: int, start: int) -> list[int]:
        """A bit that flips is its own sum inverted, which saves the chain an inverter."""
        gates, sums = self.gates, []
        flip = gates.xor(carry, sign)
        for place, bit in enumerate(bits, start):
            gates.wire(f"flip{place}", flip)
            sums.append(gates.wire(f"sum{place}", gates.xor(bit, flip)))
            gates.want(sums[-1], 0)
            if self._genome.upper == "ripple":
                flip = gates.and_(flip, gates.pick((bit, sign), (sums[-1], sign ^ 1)) ^ 1)
            else:
                flip = gates.and_(gates.and_(gates.or_(bit, sign), flip), gates.and_(bit, sign) ^ 1)
        return sums

    def _upper_sum(self, start: int, bits: list[int]) -> list[int]:
        return self.gates.vector("upper_sum", [FALSE] * start + bits)[start:]

    def _all(self, name: str, bits: list[int], start: int, late: float | None = None) -> list[int]:
        """The AND of each prefix of `bits`. `late` overrides the time of the first."""
        gates, genome = self.gates, self._genome
        arrivals = [gates.time(bits[0]) if late is None else late, *map(gates.time, bits[1:])]
        graph = self._graph("upper_spans", arrivals, (0.7 * genome.node_time, 0, genome.upper_price))
        spans = {(at, at): bit for at, bit in enumerate(bits)}
        for high, middle, low in reversed(prefix.nodes(graph)):
            both = gates.and_(spans[high, middle], spans[middle - 1, low])
            spans[high, low] = gates.wire(f"{name}{high + start}" + f"_from{low + start}" * (low > 0), both)
        return [spans[high, 0] for high in range(len(bits))]
