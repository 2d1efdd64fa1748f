"""Published policies, each a file under `policies/`. This module is light."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from aeaccel import InputError, Program

if TYPE_CHECKING:
    from aeaccel_scheduling.trace import Resources

POLICIES = Path(__file__).with_name("policies")
HEADER = '''"""A scheduling policy. It began as the baseline {name}.

`score` rates one way to place a pod that fits: the highest wins. `after` is `node` once the pod is on it.
"""

import math
'''


def read_policy(path: Path) -> Program:
    (source,) = Program.read(path.parent, [path.name], strict=False).files.values()
    return Program.parse({"policy.py": source}, strict=False)


def _folder(name: str) -> dict[str, Program]:
    return {path.stem: read_policy(path) for path in sorted((POLICIES / name).glob("*.py"))}


def _marked(name: str, baseline: Program) -> Program:
    top, start, function = baseline.files["policy.py"].partition("def score")
    settings = "".join(f"\n{line}\n" for line in top.splitlines() if line.partition(" =")[0].isidentifier())
    block = f"\n\n# EVOLVE-BLOCK-START\n{start}{function}\n\n# EVOLVE-BLOCK-END\n"
    return Program.parse({"policy.py": HEADER.format(name=name) + settings + block})


_GENERAL, _GPU, _ONE_RESOURCE = map(_folder, (".", "gpu", "one_resource"))
_NAMED = [*_GENERAL.items(), *_GPU.items(), *_ONE_RESOURCE.items()]
ALL = [baseline for _, baseline in _NAMED]
SEEDS = [_marked(name, baseline) for name, baseline in _NAMED]
FGD = _GPU["fgd"]


def applicable(resources: Resources) -> dict[str, Program]:
    """Those that make sense for these resources."""
    from aeaccel_scheduling.trace import has_gpus

    chosen = _GENERAL | (_GPU if has_gpus(resources) else _ONE_RESOURCE if len(resources) == 1 else {})
    if not {"cpu", "memory"} <= {resource.name for resource in resources}:
        del chosen["alphaevolve"]
    return dict(sorted(chosen.items()))


def find(name: str, resources: Resources) -> str | None:
    """The name of a baseline, from any spelling of it."""
    spelled = "".join(filter(str.isalnum, name.lower()))
    return next((known for known in applicable(resources) if known.replace("_", "") == spelled), None)


def reference(resources: Resources) -> Program:
    """The policy that a search should not fall behind at full load."""
    known = applicable(resources)
    return known.get("fgd", known["best_fit"])


def as_seed(name: str, resources: Resources) -> Program:
    """A baseline's own code, with its function marked for evolution; or the user's file."""
    known = applicable(resources)
    if not (found := find(name, resources)):
        if Path(name).is_file():
            return read_policy(Path(name))
        raise InputError(f"{name}: neither a file nor one of the policies {', '.join(known)}")
    return _marked(found, known[found])
