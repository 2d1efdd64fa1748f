"""Published policies, each a file in `policies/`."""

from __future__ import annotations

from pathlib import Path

from aeaccel import Program


def read_policy(path: Path) -> Program:
    (source,) = Program.read(path.parent, [path.name], strict=False).files.values()
    return Program.parse({"policy.py": source}, strict=False)


BASELINES = {path.stem: read_policy(path) for path in sorted(Path(__file__).parent.glob("policies/*.py"))}
