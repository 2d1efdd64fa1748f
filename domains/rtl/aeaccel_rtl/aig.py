"""And-inverter graphs, simulated on many vectors at once."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

FALSE, TRUE = 0, 1


class Aig:
    """A literal is twice a node's index, plus 1 if it is inverted. Node 0 is false.

    Nodes come after their fanins, and equal gates are one node.
    """

    def __init__(self) -> None:
        self.fanins: list[tuple[int, int] | None] = [None]
        """None for an input."""
        self.inputs: list[int] = []
        """Their literals, in the order of their making."""
        self._known: dict[tuple[int, int], int] = {}

    def input(self) -> int:
        self.inputs.append(2 * len(self.fanins))
        self.fanins.append(None)
        return self.inputs[-1]

    def and_(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a == FALSE or a == b ^ 1:
            return FALSE
        if a in (TRUE, b):
            return b
        literal = self._known.get((a, b))
        if literal is None:
            literal = self._known[a, b] = 2 * len(self.fanins)
            self.fanins.append((a, b))
        return literal

    def or_(self, a: int, b: int) -> int:
        return self.and_(a ^ 1, b ^ 1) ^ 1

    def xor(self, a: int, b: int) -> int:
        flip, a, b = (a ^ b) & 1, a & ~1, b & ~1
        return self.and_(self.and_(a, b) ^ 1, self.or_(a, b)) ^ flip

    def mux(self, select: int, one: int, zero: int) -> int:
        return one if one == zero else self.or_(self.and_(select, one), self.and_(select ^ 1, zero))

    def all(self, literals: Iterable[int]) -> int:
        result = TRUE
        for literal in literals:
            result = self.and_(result, literal)
        return result

    def any(self, literals: Iterable[int]) -> int:
        return self.all(literal ^ 1 for literal in literals) ^ 1

    def simulate(self, inputs: Mapping[int, int], count: int) -> list[int]:
        """The value of every literal, as an integer with one bit for each of `count` vectors.

        `inputs` holds such integers by literal. An input that it leaves out is 0.
        """
        ones, values = (1 << count) - 1, list[int]()
        for node, pair in enumerate(self.fanins):
            value = values[pair[0]] & values[pair[1]] if pair else inputs.get(2 * node, 0)
            values += (value, value ^ ones)
        return values

    def cone(self, literals: Iterable[int], stop: Container[int] = ()) -> set[int]:
        """The nodes that these literals depend on, with their own, down to and with the nodes in `stop`."""
        stack = [literal >> 1 for literal in literals]
        seen, fanins = {0}, self.fanins
        while stack:
            node = stack.pop()
            if node not in seen:
                seen.add(node)
                if (pair := fanins[node]) and node not in stop:
                    stack += (pair[0] >> 1, pair[1] >> 1)
        return seen - {0}

    def extract(self, literals: Iterable[int], stop: Container[int] = ()) -> tuple[Aig, dict[int, int]]:
        """A graph of just their cone, and each literal's image. Its inputs, `stop` among them, come first."""
        part, image = Aig(), {FALSE: FALSE, TRUE: TRUE}
        nodes = sorted(self.cone(literals, stop))
        for node in nodes:
            if not self.fanins[node] or node in stop:
                image[2 * node] = new = part.input()
                image[2 * node + 1] = new ^ 1
        for node in nodes:
            if (pair := self.fanins[node]) and node not in stop:
                image[2 * node] = new = part.and_(image[pair[0]], image[pair[1]])
                image[2 * node + 1] = new ^ 1
        return part, image

    def copy(self, target: Aig, replace: Mapping[int, int], count: int | None = None) -> list[int]:
        """Build the first `count` nodes again in `target`, even this graph, and return each literal's image.

        `replace` gives an earlier literal to stand for a node. Another graph gets all the inputs, in order.
        """
        image = [FALSE, TRUE]
        for node, pair in enumerate(self.fanins[1:][:count], 1):
            if pair:
                new = FALSE if node in replace else target.and_(image[pair[0]], image[pair[1]])
            else:
                new = 2 * node if target is self else target.input()
            if node in replace:
                new = image[replace[node]]
            image += (new, new ^ 1)
        return image
