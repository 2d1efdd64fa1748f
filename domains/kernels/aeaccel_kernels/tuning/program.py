"""Cost terms, and the text of the program that adds them up."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from string import Template
from typing import NamedTuple

from aeaccel import Program
from aeaccel_kernels.tuning.columns import literal
from aeaccel_kernels.tuning.features import PROGRAMS, Line, Vocabulary

FILE = "heuristic.py"
MAX_LINES = 150
WIDTH = 110
LINEAR, ABOVE, BELOW, IF_ABOVE, IF_BELOW = range(5)
BYTES = (("64", 8), ("32", 4), ("16", 2), ("8", 1))


class Factor(NamedTuple):
    """A feature's distance from a knot: signed, or only on one side, or just whether it is on that side."""

    feature: str
    kind: int
    knot: float


Term = tuple[Factor, ...]
Cost = Mapping[Term, float]
"""The weight of each product of factors."""


def seed_cost(vocabulary: Vocabulary) -> Cost:
    """The physical estimate alone, where the columns allow one."""
    physical = "estimate" in vocabulary.names & vocabulary.per_config
    return {(Factor("estimate", LINEAR, 0),): 1.0} if physical else {}


def program(vocabulary: Vocabulary, cost: Cost) -> Program:
    names = {factor.feature for term in cost for factor in term}
    body = [
        f"if config.get({literal(column)}) not in {literal(values)}: cost += 100  # never timed"
        for column, values in vocabulary.labels.items()
    ]
    if vocabulary.most_shared:
        names.add("shared")
        body.append(f"if shared > {vocabulary.most_shared:.0f}: cost += shared  # unlikely to fit")
    if vocabulary.widths and "estimate" in vocabulary.per_config:
        # Terms take bytes for a proxy of the tile's size, which another width of dtype makes false.
        names |= {"estimate", *vocabulary.widths}
        unseen = " or ".join(f"{name} not in {sizes}" for name, sizes in vocabulary.widths.items())
        body.append(f"if {unseen}: yield cost + estimate; continue  # a width that was never timed")
    body += [_statement(term, cost[term]) for term in sorted(cost, key=lambda term: (len(term), term))]
    return Program.parse({FILE: source(vocabulary, names, [*body, "yield cost"])})


def source(vocabulary: Vocabulary, names: Iterable[str], body: Sequence[str]) -> str:
    """A module whose `costs` computes `names` for each config, then runs `body`."""
    lines = [line for line in vocabulary.needed(names) if line.code]
    once = _assignments([line for line in lines if line.name not in vocabulary.per_config])
    each = _assignments([line for line in lines if line.name in vocabulary.per_config])
    knobs = vocabulary.knobs
    read = _wrapped(
        f"{', '.join(['cost', *knobs])}{'' if knobs else ','} = timed(",
        [f"config[{literal(column)}]" for column, _, _ in knobs.values()],
    )
    loop = textwrap.indent("\n".join([read, *each, *body]), "    ")
    costs = textwrap.indent("\n".join([*once, "for config in configs:", loop]), "    ")
    constants = [
        f"SMS, SHARED = {vocabulary.sms}, {vocabulary.shared_bytes}  # multiprocessors; shared bytes",
        f"BYTES = {BYTES}  # by the bits in a dtype's name",
        _wrapped("PROBLEM = (", [literal(column) for column in vocabulary.problem_columns]),
        _wrapped("RANGES = (", [literal((low, high)) for _, low, high in knobs.values()]),
    ]
    template = Template((PROGRAMS / "heuristic.txt").read_text())
    return template.substitute(constants="\n".join(constants), costs=f"def costs(problem, configs):\n{costs}")


def _assignments(lines: Sequence[Line]) -> list[str]:
    """Short neighbours share a line, which leaves more of them for terms."""
    groups: list[list[Line]] = []
    for line in lines:
        group = [*groups[-1], line] if groups else []
        text = "".join(f"{each.name}, {each.code}, " for each in group)
        if (
            0 < len(group) <= 3
            and len(text) < WIDTH - 8
            and "#" not in text
            and not line.uses & {each.name for each in group}
        ):
            groups[-1] = group
        else:
            groups.append([line])
    return [f"{', '.join(x.name for x in group)} = {', '.join(x.code for x in group)}" for group in groups]


def _wrapped(opening: str, items: Sequence[str]) -> str:
    lines = [opening]
    for item in items:
        if len(lines[-1]) + len(item) > WIDTH - 10:
            lines.append("    ")
        lines[-1] += f"{item}, "
    text = "\n".join(line.rstrip() for line in lines)
    return (text if len(items) == 1 else text.removesuffix(",")) + ")"


def _statement(term: Term, weight: float) -> str:
    conditions, product = [], [f"{abs(weight):.4g}"]
    for name, kind, knot in term:
        if kind != LINEAR:
            conditions.append(f"{name} {'>' if kind in (ABOVE, IF_ABOVE) else '<'} {knot!r}")
        if kind == BELOW:
            product.append(f"({knot!r} - {name})")
        elif kind in (LINEAR, ABOVE):
            product.append(f"({name} {'-' if knot > 0 else '+'} {abs(knot)!r})" if knot else name)
    action = f"cost {'+' if weight >= 0 else '-'}= {' * '.join(product)}"
    return f"if {' and '.join(conditions)}: {action}" if conditions else action


def without_markers(text: str) -> str:
    return re.sub(r"(?m)^.*EVOLVE-BLOCK-(START|END).*\n?", "", text)


def count_lines(program: Program) -> int:
    return sum(len(text.splitlines()) for text in program.files.values())
