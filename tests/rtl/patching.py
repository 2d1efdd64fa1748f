"""Patches that rebuild a cell as the operator that it is, or deliberately as another."""

from dataclasses import replace

from aeaccel_rtl.elaborate import elaborate
from aeaccel_rtl.intent import Intent
from aeaccel_rtl.netlist import extend
from aeaccel_rtl.proof import Prover
from aeaccel_rtl.rewrite.site import Patch
from aeaccel_rtl.source import read_layout

SYMBOLS = {"$mul": "*", "$add": "+"}


def patch(cell, wrong=False):
    inputs = {port.lower(): extend(bits, len(cell.y), cell.signed) for port, bits in cell.inputs.items()}
    body = [f"assign y = {'~' * wrong}(a {SYMBOLS[cell.type]} b);"]
    return Patch(cell.type[1:], "The operator itself.", inputs, {"y": cell.y}, body)


class Case:
    def __init__(self, tools, design):
        self.tools, self.design = tools, design
        self.circuit = elaborate(tools, design)
        self.layout = read_layout(tools, self.circuit)

    def patches(self, types=("$mul",), wrong=False):
        cells = [cell for cell in self.circuit.netlist.cells if cell.type in types]
        return [patch(cell, wrong) for cell in cells if self.layout.replaceable.issuperset(cell.y)]

    def ship(self, patches):
        return self.layout.ship(self.tools, self.layout.splice(patches))

    def edit(self, *changes, helpers=""):
        """Ship the program as a model might leave it. Each change is a pair of old and new text."""
        texts = [block.text for block in self.layout.program.blocks[:-1]]
        for old, new in changes:
            assert old in "".join(texts)
            texts = [text.replace(old, new) for text in texts]
        return self.layout.ship(self.tools, self.layout.program.with_blocks([*texts, helpers]))

    def verdict(self, shipped, **options):
        """With other parameters or defines for both designs, if any are given."""
        old, new = (elaborate(self.tools, replace(side, **options)) for side in (self.design, shipped))
        return Prover(self.tools, old, Intent()).prove(new, 20).status
