"""Ways to synthesise a design with Yosys and ABC."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from aeaccel import InputError

DIRECT, DEFAULT, BRENT_KUNG, STOCK = "direct", "default", "brent-kung", "stock"
RIPPLE_FILE, CONSTRAINTS_FILE = "aeaccel_ripple.v", "aeaccel.constr"
RIPPLE = Path(__file__).with_name("ripple.v").read_text()

FRONTS: dict[str, tuple[str, ...]] = {
    DIRECT: (),
    DEFAULT: ("alumacc",),
    "noalumacc": (),
    "booth": ("booth", "alumacc"),
    "booth-noalumacc": ("booth",),
    "lowpower": ("booth -lowpower", "alumacc"),
    "tree": ("alumacc", "arith_tree"),
    "tree-fa": ("alumacc", "arith_tree -strategy fa"),
    "tree-nofma": ("alumacc", "arith_tree -strategy fa -no-fma"),
    "tree-prefix": ("alumacc", "arith_tree -strategy fa -final prefix"),
    "booth-tree": ("booth", "alumacc", "arith_tree"),
    "booth-tree-fa": ("booth", "alumacc", "arith_tree -strategy fa"),
    "lowpower-tree-fa": ("booth -lowpower", "alumacc", "arith_tree -strategy fa"),
}
"""The passes that lower arithmetic. `direct` also leaves out most of the rest of Yosys's `synth`."""

ADDERS = {
    BRENT_KUNG: "",
    "ripple": RIPPLE_FILE,
    "sklansky": "+/choices/sklansky.v",
    "kogge-stone": "+/choices/kogge-stone.v",
    "han-carlson": "+/choices/han-carlson.v",
}
"""Files for `techmap`. The first is Yosys's default."""

_GET, _AREA = "strash; &get -n", "strash; dch; amap -m -F 20"
_SIZE = "topo; buffer -p -N 6; upsize; dnsize"
# Of ABC's mappers only `map` uses the cells' delays. -B makes wide gates dearer, for the load that they add.
_FAST = f"dch; map -B 0.7 -G 500; {_SIZE}"
SCRIPTS = {
    "area-deep": f"strash; dc2; {_AREA}; {_AREA}; phase_map",
    "area": f"{_AREA}; {_AREA}; phase_map",
    "area-light": "strash; amap -m -F 4; phase_map",
    "area-flow": f"{_GET}; &nf -R 10000; &put; phase_map",
    "compact": f"{_AREA}; {_AREA}; {_SIZE}",
    "balanced-light": "strash; amap -m -F 4; phase_map; topo; buffer -p -N 10; upsize; dnsize",
    "balanced": f"{_GET}; &dsdb; &st; &put; {_AREA}; {_SIZE}",
    "balanced-map": f"strash; dch; map -B 1; {_SIZE}",
    "delay-light": f"strash; map -B 0.7 -G 500; {_SIZE}",
    "delay": f"{_GET}; &dsdb; &st; &put; dch; &get -n; &nf; &put; {_SIZE}",
    "delay-map": f"{_GET}; &dsdb; &st; &put; {_FAST}",
    "delay-deep": f"{_GET}; &sopb -R 10; &st; &dch; &put; {_FAST}",
    "delay-flat": f"{_GET}; &sopb; &st; &put; {_FAST}",
    STOCK: f"{_GET}; &fraig -x; &put; scorr; dc2; dretime; {_GET}; &dch -f; &nf; &put",
}
"""For ABC, from the smallest to the fastest. The light ones map the logic as it is written.

`stock` is what Yosys does unasked: the generic `abc` that ends `synth`, and then a bare `abc -liberty`.
"""


Structure = tuple[str, str]
"""A front end and an adder: all that comes before ABC."""


@dataclass(frozen=True)
class Recipe:
    front: str
    adder: str
    script: str

    @property
    def name(self) -> str:
        return f"{self.front}/{self.adder}/{self.script}"

    @property
    def structure(self) -> Structure:
        return self.front, self.adder

    @classmethod
    def parse(cls, name: str) -> Recipe:
        parts, axes = name.split("/"), (list(FRONTS), list(ADDERS), list(SCRIPTS))
        if len(parts) != len(axes) or any(part not in axis for part, axis in zip(parts, axes, strict=True)):
            fronts, adders, scripts = map(", ".join, axes)
            raise InputError(
                f"no recipe is named {name!r}. Write FRONT/ADDER/SCRIPT, where FRONT is one of {fronts}; "
                f"ADDER one of {adders}; and SCRIPT one of {scripts}."
            )
        return cls(*parts)


def gate_commands(structure: Structure) -> list[str]:
    """From the elaborated design to generic gates.

    These are the steps of `synth -nofsm -nordff -noabc`, spelt out since it passes no options to `booth`
    or `arith_tree`. Recoding state machines or moving registers into memories would make the netlist's
    registers differ from the source's.
    """
    front, adder = structure
    techmap = f"techmap -map +/techmap.v -map {ADDERS[adder]}" if ADDERS[adder] else "techmap"
    start = "delete t:$print t:$check t:$scopeinfo"
    if front == DIRECT:
        return [start, "memory_map", "wreduce", "opt_clean", "simplemap", techmap, "opt -fast"]
    coarse = ["opt_expr", "opt_clean", "opt -nodffe -nosdff", "opt", "wreduce", "peepopt", "opt_clean"]
    shared = ["share", "opt", "memory -nomap -nordff", "opt_clean"]
    fine = ["opt -fast -full", "memory_map", "opt -full", techmap, "opt -fast"]
    return [start, *coarse, *FRONTS[front], *shared, *fine]


def cell_commands(script: str, order: int, registers: str, gates: str, then: str = "") -> list[str]:
    """From generic gates to the library's cells.

    `registers` and `gates` are the options that name a library; with no `registers`, none is mapped.
    `then` is more for ABC to do.
    """
    commands = [f"rename -scramble-name -seed {order} c:*", "sort"] if order else []
    if script == STOCK:
        commands += ["abc", "opt -fast"]
    if registers:
        # Alone, dfflibmap passes over flip-flops with an asynchronous load.
        commands += ["dfflegalize -cell $_DFFSR_PPP_ 01 t:$_ALDFF*", f"dfflibmap {registers}"]
    inline = (SCRIPTS[script] + then).replace("; ", ";").replace(" ", ",")
    return [*commands, f"abc {gates} -constr {CONSTRAINTS_FILE} -script +{inline}", "opt_clean"]
