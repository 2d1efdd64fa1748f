"""Putting patches into the program's text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence

from aeaccel_rtl.rewrite.site import Patch
from aeaccel_rtl.source import lexing
from aeaccel_rtl.source.items import Chunk, Item
from aeaccel_rtl.source.lexing import Span
from aeaccel_rtl.source.module import Module
from aeaccel_rtl.source.naming import plain_name
from aeaccel_rtl.source.plan import Plan, make_plan
from aeaccel_rtl.source.writer import Writer

Edit = tuple[int, int, str]
MAX_LINE = 100
_REMARK = re.compile(r"[ \t]*//(?!.*(\*/|EVOLVE-BLOCK|\b(verilator|synopsys|synthesis|pragma)\b)).*\n")
_EMPTY_REGION = re.compile(r"^[ \t]*generate\s+endgenerate[ \t]*\r?\n", re.MULTILINE)


class Splicer:
    def __init__(
        self,
        module: Module,
        top: str,
        text: str,
        blocks: Sequence[Span],
        chunks: Sequence[Chunk],
        taken: set[str],
    ) -> None:
        self._module, self._top, self._text, self._blocks, self._chunks = module, top, text, blocks, chunks
        self._taken = taken
        self._droppable = make_plan(module, text, ()).wanted.difference(
            *(c.declares for c in chunks if c.pinned)
        )
        """The names that may go. Others were dead before any patch, or are declared beside a port."""

    def splice(self, patches: Sequence[Patch]) -> str:
        module, text = self._module, self._text
        plan = make_plan(module, text, patches)
        if plan.hidden:
            patches = [patch for patch in patches if not make_plan(module, text, [patch]).hidden]
            plan = make_plan(module, text, patches)
        if plan.hidden or not plan.used:
            return text
        taken, edits, remarks, spare = set(self._taken), list[Edit](), list[str](), set[str]()
        for item in module.items:
            dead = self._dead(item, plan)
            spare |= dead
            if edit := self._edit(item, plan, dead):
                edits.append(edit)
                if not edit[2] and item in module.group_of:
                    remarks += self._remarks(edit, item)
        helpers = _Helpers(self._top, taken)
        named = [(helpers.name(patch) if at in plan.used else "", patch) for at, patch in enumerate(patches)]
        lines = "\n".join([*remarks, *map(_wrapped, Writer(plan, named, taken, spare).lines())]).split("\n")
        place, step = self._place(plan), lexing.indentation(text[slice(*self._blocks[0])])
        new = ("" if text.endswith("\n", 0, place) else "\n") + "".join(f"{step}{line}\n" for line in lines)
        edits.append((place, place, lexing.with_line_ends(new, text)))
        edits.append((*self._blocks[-1], lexing.with_line_ends("\n".join(helpers.texts), text)))
        spliced = lexing.edited(text, edits)
        return spliced if _EMPTY_REGION.search(text) else _EMPTY_REGION.sub("", spliced)

    def _dead(self, item: Item, plan: Plan) -> frozenset[str]:
        """The names that it need declare no more."""
        if item.kind not in ("signal", "function") or not self._module.editable(item):
            return frozenset()
        dead = frozenset(
            name for name in item.declares if name in self._droppable and name not in plan.wanted
        )
        listed = {declarator[0] for declarator in item.declarators}
        # An enumeration's names, or what a macro declares, can only go all at once.
        return (
            dead if listed.issuperset(item.declares) or plan.wanted.isdisjoint(item.declares) else frozenset()
        )

    def _edit(self, item: Item, plan: Plan, dead: frozenset[str]) -> Edit | None:
        group = self._module.group_of.get(item)
        listed = [declarator[0] for declarator in item.declarators] or item.declares
        gone = bool(group and (group in plan.rewritten or item not in plan.kept))
        if item.kind in ("signal", "function") and not (gone and item.kind == "function"):
            if not dead or not dead.issuperset(listed):
                changed = item.declarators and (dead or gone)
                return (item.start, item.end, item.declaration(self._text, dead, gone)) if changed else None
        elif not gone:
            return None
        start, end = lexing.line_start(self._text, item.start), lexing.line_end(self._text, item.end)
        if not (self._text.endswith("\n", 0, start) and self._text.endswith("\n", 0, end)):
            return item.start, item.end, ""
        while group and (above := _REMARK.match(self._text, self._text.rfind("\n", 0, start - 1) + 1)):
            start = above.start()
        return start, end, ""

    def _remarks(self, edit: Edit, item: Item) -> Iterator[str]:
        """The comments above an item and beside it go with its logic."""
        around = f"{self._text[edit[0] : item.start]}\n{self._text[item.end : edit[1]]}"
        return filter(None, (line.strip() for line in around.split("\n")))

    def _place(self, plan: Plan) -> int:
        """After the items of the last block that changes, so that all their names are declared."""
        last = max(item.end for group in plan.rewritten for item in group.items)
        end = next(end for start, end in self._blocks if start <= last <= end)
        code = [item.end for item in self._module.items if item.end <= end and item.kind != "hidden"]
        around = next(chunk.end for chunk in self._chunks if chunk.start < max(code) <= chunk.end)
        return around if around <= end else lexing.line_end(self._text, max(code))


def _wrapped(line: str) -> str:
    if len(line) <= MAX_LINE or "\n" in line:
        return line
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    return textwrap.fill(
        line, MAX_LINE, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


class _Helpers:
    """One module for each distinct patch body."""

    def __init__(self, top: str, taken: set[str]) -> None:
        self._top, self._taken = top, taken
        self._names: dict[str, str] = {}
        self.texts: list[str] = []

    def name(self, patch: Patch) -> str:
        ports = [
            f"\n  {direction} wire [{len(bits) - 1}:0] {port}"
            for direction, listed in (("input ", patch.inputs), ("output", patch.outputs))
            for port, bits in listed.items()
        ]
        body = "".join(f"  {line}\n" if line else "\n" for line in patch.body)
        if (text := f" ({','.join(ports)}\n);\n{body}endmodule\n") not in self._names:
            self._names[text] = name = lexing.fresh(plain_name(f"{self._top}_{patch.kind}"), self._taken)
            about = "".join(f"// {line}\n" for line in patch.about.splitlines())
            self.texts.append(f"{about}module {name}{text}")
        return self._names[text]
