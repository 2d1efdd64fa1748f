"""Keeping the exact schemes that a run finds, since any one may be a record.

The first scheme of each shape, rank and ring goes to the cache at once, even from a trial that is then
discarded. The winner's reach the run's folder through its artifacts. The core stores no artifacts of held-out
cases, so those wait in the cache under the program's key.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aeaccel import Candidate, Ending, Program, Workbench, cache_folder, write_file
from aeaccel_tensor.archive import file_name
from aeaccel_tensor.formats import perminov
from aeaccel_tensor.scheme import Scheme, name


def keep(scheme: Scheme, candidate: Candidate, split: str) -> dict[str, bytes]:
    """Save a verified scheme, and return it as an artifact."""
    file, data = file_name(scheme), perminov.dump(scheme)
    if not (_firsts() / file).exists():
        write_file(_firsts() / file, data)
    if split != "train":
        write_file(_held_out(candidate.program) / file, data)
    return {file: data}


def conclude(workbench: Workbench, ending: Ending) -> Mapping[str, Any]:
    """Save the winner's schemes, and in `others/` what other programs or runs found for the train shapes."""
    files = {path.name: path.read_bytes() for path in _held_out(ending.best.source).glob("*.json")}
    files |= {
        file: data for file, data in workbench.candidate.parent_artifacts.items() if file.endswith(".json")
    }
    shapes = {name(case.target.shape) for case in workbench.task.train}
    firsts = (path for shape in shapes for path in _firsts().glob(f"{shape}_*.json"))
    others = {f"others/{path.name}": path.read_bytes() for path in firsts if path.name not in files}
    for file, data in (files | others).items():
        write_file(ending.folder / "schemes" / file, data)
    return {
        "schemes": [f"schemes/{file}" for file in sorted(files)],
        "other_schemes": [f"schemes/{file}" for file in sorted(others)],
    }


def _firsts() -> Path:
    return cache_folder("tensor", "evolution", "first")


def _held_out(program: Program) -> Path:
    return cache_folder("tensor", "evolution", "held-out") / program.key.hex()
