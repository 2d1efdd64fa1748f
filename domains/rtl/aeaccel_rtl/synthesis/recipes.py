"""Ways to synthesise a design with Yosys and ABC."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from aeaccel import InputError

DIRECT, STOCK = "direct", "stock"
RIPPLE_FILE = "aeaccel_ripple.v"
RIPPLE = Path(__file__).with_name("ripple.v").read_text()

FRONTS: dict[str, tuple[str, ...]] = {
    DIRECT: (),
    "default": ("alumacc",),
    "noalumacc": (),
    "booth": ("booth", "alumacc"),
    "booth-noalumacc": ("booth",),
    "lowpower": ("booth -lowpower", "alumacc"),
    "tree": ("alumacc", "arith_tree"),
    "tree-fa": ("alumacc", "arith_tree -strategy fa"),
    "tree-nofma": ("alumacc", "arith_tree -strategy fa -no-fma"),
    "booth-tree": ("booth", "alumacc", "arith_tree -strategy fa"),
    "lowpower-tree": ("booth -lowpower", "alumacc", "arith_tree -strategy fa"),
}
"""The passes that lower arithmetic. `direct` also leaves out most of the rest of Yosys's `synth`."""

ADDERS = {
    "brent-kung": "",
    "ripple": RIPPLE_FILE,
    "sklansky": "+/choices/sklansky.v",
    "kogge-stone": "+/choices/kogge-stone.v",
    "han-carlson": "+/choices/han-carlson.v",
}
"""Files for `techmap`. The first is Yosys's default."""

_SIZE = "topo; buffer -p; upsize; dnsize"
SCRIPTS = {
    "area-light": "strash; amap -m -F 20 -C 5000",
    "area": "strash; dc2; dch; amap -m -F 20 -C 5000",
    "balanced-light": f"strash; &get -n; &nf -R 1000; &put; {_SIZE}",
    "balanced": f"strash; &get -n; &dch; &nf -R 1000; &put; {_SIZE}",
    "delay-light": f"strash; &get -n; &nf; &put; {_SIZE}",
    "delay": f"strash; &get -n; &dch; &nf; &put; {_SIZE}",
    STOCK: "",
}
"""For ABC. The light ones map the logic as it is written. `stock` is `synth` and a bare `abc -liberty`."""


@dataclass(frozen=True)
class Recipe:
    front: str
    adder: str
    script: str

    @property
    def name(self) -> str:
        return f"{self.front}/{self.adder}/{self.script}"

    @classmethod
    def parse(cls, name: str) -> Recipe:
        parts, axes = name.split("/"), (FRONTS, ADDERS, SCRIPTS)
        if len(parts) != len(axes) or any(part not in axis for part, axis in zip(parts, axes, strict=True)):
            fronts, adders, scripts = map(", ".join, axes)
            raise InputError(
                f"no recipe is named {name!r}. Write FRONT/ADDER/SCRIPT, where FRONT is one of {fronts}; "
                f"ADDER one of {adders}; and SCRIPT one of {scripts}."
            )
        return cls(*parts)


def gate_commands(front: str, adder: str) -> list[str]:
    """From the elaborated design to generic gates.

    These are the steps of `synth -nofsm -nordff -noabc`, spelt out since it passes no options to `booth`
    or `arith_tree`. Recoding state machines or moving registers into memories would make the netlist's
    registers differ from the source's.
    """
    techmap = f"techmap -map +/techmap.v -map {ADDERS[adder]}" if ADDERS[adder] else "techmap"
    start = "delete t:$print t:$check t:$scopeinfo"
    if front == DIRECT:
        return [start, "memory_map", "wreduce", "opt_clean", "simplemap", techmap, "opt -fast"]
    coarse = ["opt_expr", "opt_clean", "opt -nodffe -nosdff", "opt", "wreduce", "peepopt", "opt_clean"]
    shared = ["share", "opt", "memory -nomap -nordff", "opt_clean"]
    fine = ["opt -fast -full", "memory_map", "opt -full", techmap, "opt -fast"]
    return [start, *coarse, *FRONTS[front], *shared, *fine]


def cell_commands(script: str, order: int, registers: str, gates: str, constraints: str) -> list[str]:
    """From generic gates to the library's cells.

    `registers` and `gates` are the options that name a library; with no `registers`, none is mapped.
    """
    commands = [f"rename -scramble-name -seed {order} c:*", "sort"] if order else []
    if script == STOCK:
        commands += ["abc", "opt -fast"]
    if registers:
        commands.append(f"dfflibmap {registers}")
    inline = SCRIPTS[script].replace("; ", ";").replace(" ", ",")
    options = f" -constr {constraints} -script +{inline}" if inline else ""
    return [*commands, f"abc {gates}{options}", "opt_clean"]
