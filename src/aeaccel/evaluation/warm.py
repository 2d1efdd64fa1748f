"""Importing a task's libraries once in the fork server, instead of once for each candidate."""

from __future__ import annotations

import ast
import contextlib
import importlib
import os
import sys
from collections.abc import Iterable

VARIABLE = "AEACCEL_WARM"
FORK_SAFE = {"jax", "networkx", "numba", "numpy", "optax", "pandas", "scipy", "sklearn", "sympy", "torch"}
ACT_ON_IMPORT = {"antigravity", "this", "idlelib", "turtle", "tkinter", "__main__"}
FOR_TRACEBACKS = ("traceback", "ast", "unicodedata", "tokenize", "encodings.utf_8_sig")
IMPORT_ON_USE = {
    "runpy": ["pkgutil"],
    "concurrent": ["concurrent.futures.thread"],
    "numpy": ["numpy.random"],
}
"""What these modules import only once they are used, and so would import in every candidate."""


def libraries(sources: Iterable[str]) -> list[str]:
    """What the sources import, among the modules that are known to survive a fork."""
    names: set[str] = set()
    for source in sources:
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Import):
                    names.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    names.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
    names.update(late for name in list(names) for late in IMPORT_ON_USE.get(name.partition(".")[0], ()))
    safe = (FORK_SAFE | sys.stdlib_module_names) - ACT_ON_IMPORT
    return sorted(name for name in names if name.partition(".")[0] in safe)


def preload() -> None:
    """Runs in the fork server. A library that is missing is left for the candidate to report."""
    for name in os.environ[VARIABLE].split():
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
