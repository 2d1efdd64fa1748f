"""Early feedback on a Python candidate, without running it. The sandbox, not this, is the defence."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator

from aeaccel.program.blocks import Program
from aeaccel.task.model import Task

FORBIDDEN = frozenset({"eval", "exec", "getattr", "setattr", "__import__"})


class Screen:
    """Whatever the seed program uses stays allowed."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._allowed = {
            *(task.imports or ()),
            *(path.split("/")[0].removesuffix(".py") for path in task.program.files),
        }
        for path, text in task.program.files.items():
            if path.endswith(".py") and isinstance(tree := _parse(path, text), ast.AST):
                self._allowed.update(name for name, _ in self._uses(tree))

    def fault(self, program: Program) -> str | None:
        for path in dict.fromkeys(block.path for block in program.blocks if block.path.endswith(".py")):
            tree = _parse(path, program.files[path])
            if isinstance(tree, str):
                return tree
            for name, line in self._uses(tree):
                if name not in self._allowed:
                    return f"{path}, line {line}: this task does not allow {name}"
        return None

    def _uses(self, tree: ast.AST) -> Iterator[tuple[str, int]]:
        names, imports = self._task.screen, self._task.imports is not None
        for node in ast.walk(tree) if names or imports else ():
            if names and isinstance(node, ast.Name) and node.id in FORBIDDEN:
                yield node.id, node.lineno
            elif imports and isinstance(node, ast.Import):
                yield from ((alias.name.partition(".")[0], node.lineno) for alias in node.names)
            elif imports and isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0], node.lineno


def _parse(path: str, text: str) -> ast.AST | str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text, path)
    except SyntaxError as error:
        return f"{path}, line {error.lineno or 1}: {error.msg}: {(error.text or '').strip()[:120]}"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"{path}: Python cannot parse it: {error}"
