"""Fill, weigh, read and remove a scratch folder, whose contents are under a candidate's control."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from contextlib import suppress

MAX_ENTRIES = 20_000
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def check_name(name: str) -> list[str]:
    """The parts of a file name. Raises `ValueError` if it could lead out of the folder."""
    parts = name.split("/")
    if "" in parts or ".." in parts or "\0" in name:
        raise ValueError(f"{name!r} is not a relative path inside the scratch folder")
    return parts


def write(folder: str, files: Mapping[str, str | bytes]) -> None:
    """Write files. It follows links, so once a candidate has run, only its own process may do this."""
    for name, content in files.items():
        path = f"{folder}/{name}"
        if len(check_name(name)) > 1:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        # Truncating to zero first would make ext4 flush the file when it is closed.
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o700), "wb") as file:
            file.write(content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content)
            file.truncate()


def read(folder: str, name: str, limit_mb: int) -> bytes:
    """A regular file's bytes, reached through no link. Raises `OSError` otherwise."""
    handle = os.open(folder, _FOLDER)
    try:
        for part in check_name(name):
            handle = _step(handle, part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        info = os.fstat(handle)
        if not stat.S_ISREG(info.st_mode):
            raise OSError(0, "it is not a regular file")
        if info.st_size > limit_mb * 2**20:
            raise OSError(0, f"it is larger than {limit_mb} MB")
        with open(handle, "rb", closefd=False) as file:
            return file.read(info.st_size)
    finally:
        os.close(handle)


def excess(folder: str, limit_mb: int, size: int) -> str | None:
    """How the folder, with `size` more bytes, is over its limits; or None."""
    pending, count = [folder], 0
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    count += 1
                    if count > MAX_ENTRIES:
                        return f"made more than {MAX_ENTRIES:,} files"
                    with suppress(FileNotFoundError):
                        size += entry.stat(follow_symlinks=False).st_blocks * 512
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            return f"made a folder whose size cannot be checked ({error.strerror})"
    return f"wrote more than {limit_mb} MB of files" if size > limit_mb * 2**20 else None


def remove(folder: str) -> None:
    """Remove a folder that no process is using, however deep and whatever its modes.

    `shutil.rmtree` recurses, and stops at a folder that it may not list.
    """
    with suppress(FileNotFoundError):  # The server removes what is left when it stops.
        if not stat.S_ISDIR(os.lstat(folder).st_mode):
            return os.unlink(folder)
        os.chmod(folder, 0o700)
        _empty(os.open(folder, _FOLDER))
        os.rmdir(folder)


def _empty(handle: int) -> None:
    try:
        levels = [_unlink_files(handle)]
        while levels[-1] or len(levels) > 1:
            if levels[-1]:
                os.chmod(levels[-1][-1], 0o700, dir_fd=handle)
                handle = _step(handle, levels[-1][-1], _FOLDER)
                levels.append(_unlink_files(handle))
            else:
                levels.pop()
                handle = _step(handle, "..", _FOLDER)
                os.rmdir(levels[-1].pop(), dir_fd=handle)
    finally:
        os.close(handle)


def _unlink_files(handle: int) -> list[str]:
    """Unlink all but the folders, and return their names."""
    folders = []
    for name in os.listdir(handle):
        try:
            os.unlink(name, dir_fd=handle)
        except IsADirectoryError:
            folders.append(name)
    return folders


def _step(handle: int, name: str, flags: int) -> int:
    inner = os.open(name, flags, dir_fd=handle)
    os.close(handle)
    return inner
