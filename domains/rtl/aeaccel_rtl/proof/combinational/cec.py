"""Asking ABC whether any of some literals can be 1."""

from __future__ import annotations

import re
from collections.abc import Collection, Container

from aeaccel_rtl.aig import Aig
from aeaccel_rtl.proof.abc import run_abc, write_aiger

# A quick SAT sweep, then the engine of `cec`, which goes on until the clock stops it.
_SCRIPT = "&r miter.aig; &fraig -x -C 500; &put; iprove; write_cex /dev/stdout"


def search(aig: Aig, goals: Collection[int], seconds: float, free: Container[int] = ()) -> set[int] | bool:
    """The input nodes to set to 1, True if that can never be done, or False if ABC did not find out.

    The nodes in `free` count as inputs, so a setting that is found with them may be unreachable.
    """
    part, image = aig.extract(goals, free)
    goal = part.any(image[goal] for goal in goals)
    if not part.inputs:
        return set() if goal else True
    text = run_abc(_SCRIPT, {"miter.aig": write_aiger(part, part.inputs, [goal])}, seconds) or ""
    if re.search(r"^UNSATISFIABLE\b", text, re.MULTILINE):
        return True
    found = re.search(rf"^[01]{{{len(part.inputs)}}}(?![01])", text, re.MULTILINE)
    if not found:
        return False
    ones = {literal for literal, digit in zip(part.inputs, found[0], strict=True) if digit == "1"}
    return {literal >> 1 for literal, new in image.items() if new in ones and not literal & 1}
