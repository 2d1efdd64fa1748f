"""One writer to a folder. The kernel drops the lock however its process ends."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from aeaccel.errors import InputError


@contextmanager
def hold_folder(folder: Path, refusal: str) -> Iterator[None]:
    """Make the folder if it is missing, and hold it. If another process does, raise `InputError(refusal)`."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = stack.enter_context(_descriptor(folder))
        except OSError as error:
            raise InputError(f"{folder}: cannot use it as a folder: {error.strerror}") from None
        # `is_held` takes the lock for an instant, so one refusal proves nothing.
        for _ in range(10):
            if _try_lock(descriptor, fcntl.LOCK_EX):
                break
            time.sleep(0.02)
        else:
            raise InputError(refusal)
        yield


def is_held(folder: Path) -> bool:
    with _descriptor(folder) as descriptor:
        return not _try_lock(descriptor, fcntl.LOCK_SH)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _descriptor(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
