"""The Boolean functions of Liberty cells."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

Compiled = Callable[[Sequence[int], Sequence[int]], int]
"""Takes the values of all nets, and the net of each name. Each bit of a value is one vector."""

_OPERATORS = (("|", ("|", "+")), ("&", ("&", "*")), ("^", ("^",)))
"""The loosest first. In Liberty, unlike Verilog, XOR binds tighter than AND."""
_MAX_DEPTH = 40
"""Python compiles no more than 200 nested brackets."""


@dataclass(frozen=True)
class Function:
    names: tuple[str, ...]
    template: str
    """Such as `~({0} & {1})`: both Verilog and Python, and it holds none of the library's own text."""

    def text(self, operands: Sequence[str]) -> str:
        return self.template.format(*operands)

    def compiled(self) -> Compiled:
        return _compile(self.template, len(self.names))


@cache
def _compile(template: str, count: int) -> Compiled:
    body = template.format(*(f"values[nets[{index}]]" for index in range(count)))
    function: Compiled = eval(f"lambda values, nets: {body}", {})
    return function


def parse_function(text: str) -> Function:
    """Raises `ValueError`. The constants 0 and 1 are read as names."""
    tokens = ["", *reversed(re.findall(r"[\w\[\]]+|\S", text))]
    names: dict[str, int] = {}

    def operation(level: int, depth: int) -> str:
        if level == len(_OPERATORS):
            return operand(depth)
        symbol, spellings = _OPERATORS[level]
        terms = [operation(level + 1, depth)]
        while tokens[-1] in spellings or (symbol == "&" and re.match(r"[\w(!]", tokens[-1])):
            if tokens[-1] in spellings:
                tokens.pop()
            terms.append(operation(level + 1, depth))
        return terms[0] if len(terms) == 1 else f"({f' {symbol} '.join(terms)})"

    def operand(depth: int) -> str:
        if depth > _MAX_DEPTH:
            raise ValueError(f"a function is nested over {_MAX_DEPTH} deep")
        token = tokens.pop()
        if token == "!":
            return f"(~{operand(depth + 1)})"
        if token == "(":
            result = operation(0, depth + 1)
            if tokens.pop() != ")":
                raise ValueError(f"a bracket is not closed in {text!r}")
        elif re.match(r"\w", token):
            result = f"{{{names.setdefault(token, len(names))}}}"
        else:
            raise ValueError(f"an operand is missing in {text!r}")
        inverted = False
        while tokens[-1] == "'":
            tokens.pop()
            inverted = not inverted
        return f"(~{result})" if inverted else result

    template = operation(0, 0)
    if tokens[-1]:
        raise ValueError(f"{tokens[-1]!r} is out of place in {text!r}")
    return Function(tuple(names), template)
