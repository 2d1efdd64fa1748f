"""Loading a task folder's evaluator, and the modules that it imports from beside itself."""

from __future__ import annotations

import contextlib
import hashlib
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from aeaccel.errors import InputError
from aeaccel.files import read_text
from aeaccel.program.blocks import MAX_FILE_MB
from aeaccel.settings import Section, validate
from aeaccel.task.builtin import keywords_model
from aeaccel.task.model import SPLITS

_last_helpers: dict[str, Path] = {}


@dataclass(frozen=True)
class FileFunction:
    """A function in the evaluator's file. Unpickling loads the file, so cases may use its classes."""

    path: Path
    name: str

    def __post_init__(self) -> None:
        if not callable(getattr(_load(self.path), self.name, None)):
            raise InputError(f"{self.path}: it has no function named {self.name}")

    def __call__(self, *args: Any) -> Any:
        return getattr(_load(self.path), self.name)(*args)

    def __reduce__(self) -> tuple[Callable[..., FileFunction], tuple[Path, str, str]]:
        return _arrived, (self.path, self.name, _module_name(self.path))


def _arrived(path: Path, name: str, module: str) -> FileFunction:
    """On a cluster the file lies elsewhere, but pickled cases know their module by its name at home."""
    sys.modules[module] = _load(path)
    return FileFunction(path, name)


def load_evaluator(path: Path, options: Mapping[str, Any]) -> tuple[dict[str, list[Any]], list[Path]]:
    """Load it afresh. Returns its cases by split, and the files that it imported from its folder.

    The `options` are the keywords of its `cases`.
    The last task's helpers are forgotten first, since this task's may have the same names.
    """
    _load.cache_clear()
    for name in _last_helpers:
        sys.modules.pop(name, None)
    _last_helpers.clear()
    search_path, known = list(sys.path), set(sys.modules)
    try:
        make_cases = getattr(_load(path), "cases", None)
        with _users_code(path):
            model = keywords_model(path.stem, make_cases, skip=1) if callable(make_cases) else Section
            keywords = dict(validate(model, options, "options"))
            found = {s: make_cases(s, **keywords) for s in SPLITS} if callable(make_cases) else {}
            cases = {split: [] if listed is None else list(listed) for split, listed in found.items()}
    finally:
        sys.path[:] = search_path
        for name in sorted(sys.modules.keys() - known):
            file, top = (
                getattr(sys.modules[name], "__file__", None) or "",
                path.parent / name.partition(".")[0],
            )
            if file.startswith((f"{top}.", f"{top}/")):
                _last_helpers[name] = Path(file)
    return cases, list(_last_helpers.values())


def _module_name(path: Path) -> str:
    return "evaluator_" + hashlib.sha256(bytes(path)).hexdigest()[:12]


@cache
def _load(path: Path) -> ModuleType:
    module = ModuleType(_module_name(path))
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    source = read_text(path, MAX_FILE_MB)
    with _users_code(path):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return module


@contextlib.contextmanager
def _users_code(path: Path) -> Iterator[None]:
    """Keep its prints off standard output, which `--json` owns, and turn its errors into ours."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except InputError:
        raise
    except SyntaxError as error:
        raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
        ]
        where = f"{path}, line {lines[-1]}" if lines else path
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error
