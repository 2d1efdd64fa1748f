"""Files that travel. A worker rebuilds them under a root of its own, with their full paths and links."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aeaccel.errors import InputError
from aeaccel.evaluation.cluster.places import installed, is_within
from aeaccel.evaluation.grants import holds_key
from aeaccel.models.secrets import redact
from aeaccel.store.database import FILE as RUN_FILE

MAX_MB = 256
MAX_FILES = 20_000


@dataclass(frozen=True)
class Item:
    """A link, a file, or with neither a folder."""

    link: str | None = None
    data: bytes | None = None
    executable: bool = False


def gather(named: Iterable[Path]) -> list[str]:
    """What these paths lead to, as real paths, with each link on the way.

    Of a folder's contents, dot files, runs, environments and files with a key stay at home.
    """
    found: set[Path] = set()
    passed: set[Path] = set()
    for top in named:
        queue = [top.absolute()]
        while queue:
            path = queue.pop()
            steps = (path, *path.parents)
            passed |= {step.parent.resolve() / step.name for step in steps if step.is_symlink()}
            passed |= {step.parent.resolve() for step in steps if step.name == ".."}
            if (real := path.resolve()) not in found and real.exists():
                found.add(real)
                queue += filter(_travels, real.iterdir()) if real.is_dir() else ()
            if len(found) + len(queue) > MAX_FILES:
                raise InputError(f"{top}: more than {MAX_FILES:,} files would have to go to the workers")
    return sorted(map(str, found | passed))


def _travels(path: Path) -> bool:
    if path.name.startswith(".") or path.name == "__pycache__" or not os.access(path, os.R_OK):
        return False
    if path.is_dir():
        return os.access(path, os.X_OK) and not any((path / n).exists() for n in (RUN_FILE, "pyvenv.cfg"))
    return path.is_file() and not holds_key(path)


def with_helpers(named: Iterable[Path]) -> list[Path]:
    """Those that are not part of aeaccel, and the modules that were imported from beside a Python file."""
    packages = [folder for folder, name in installed().items() if name.startswith("aeaccel")]
    own = [path for path in named if not is_within(str(path.absolute()), packages)]
    folders = {path.absolute().parent for path in own if path.suffix == ".py"}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        tops = [f"{folder / name.partition('.')[0]}{end}" for folder in folders for end in ("", ".py")]
        if isinstance(file, str) and is_within(file, tops) and not is_within(file, installed()):
            own.append(Path(file))
    return own


def marks(paths: Iterable[str]) -> dict[str, str]:
    """Equal on two machines if both have these files, as on a shared file system."""
    return {name: _mark(Path(name)) for name in paths}


def _mark(path: Path) -> str:
    with suppress(OSError):
        if path.is_symlink() or path.is_dir():
            return f"at {path.resolve()}"
        if (size := path.stat().st_size) > MAX_MB << 20:
            return f"{size} bytes"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return "missing"


def read(paths: Iterable[str]) -> dict[str, Item]:
    present = [Path(name) for name in paths if os.path.lexists(name)]
    sizes = {path: path.lstat().st_size for path in present}
    if (total := sum(sizes.values())) > MAX_MB << 20:
        raise InputError(
            f"{total >> 20:,} MB of files would have to travel, and the limit is {MAX_MB} MB; the largest is "
            f"{max(sizes, key=sizes.__getitem__)}. Move it away, or put the task on a shared file system."
        )
    return {str(path): _item(path) for path in present}


def _item(path: Path) -> Item:
    if path.is_symlink():
        return Item(link=str(path.resolve()))
    return Item() if path.is_dir() else Item(data=path.read_bytes(), executable=os.access(path, os.X_OK))


def refuse_keys(items: Mapping[str, Item]) -> None:
    for name, item in items.items():
        if item.data and redact(text := item.data.decode(errors="replace")) != text:
            raise InputError(f"{name} holds a key, so it cannot go to the workers. Take the key out.")


def write(items: Mapping[str, Item], root: str) -> None:
    for name, item in items.items():
        path = Path(root + name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if item.link:
            path.unlink(missing_ok=True)
            path.symlink_to(root + item.link)
        elif item.data is None:
            path.mkdir(exist_ok=True)
        else:
            path.write_bytes(item.data)
            if item.executable:
                path.chmod(0o755)
