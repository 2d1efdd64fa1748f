"""Running a file as a script inside the sandbox's warm process."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any


def run_script(name: str, arguments: Sequence[str] = (), **preset: Any) -> dict[str, Any]:
    """Do as `python name arguments` does, with `preset` among its globals, which are returned."""
    path = f"{os.getcwd()}/{name}"  # noqa: PTH109 - importing pathlib would slow every fork
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(preset, __file__=path)
    sys.argv = [path, *arguments]
    with open(path, "rb") as file:  # noqa: PTH123
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, vars(module))
    return vars(module)
