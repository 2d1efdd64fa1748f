"""Find NVIDIA GPUs without initialising CUDA, and lease them to one process at a time."""

from __future__ import annotations

import fcntl
import functools
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from aeaccel.errors import InputError, RunError

# Not TMPDIR: runs with different settings, and of different users, must meet at the same lock.
LOCK_FOLDER = Path("/tmp")
_POLL_SECONDS = 0.02
_LISTED = re.compile(r"^\s*(?:GPU \d+: (.+?)|(MIG \S+)\s+Device\s+\d+:) \(UUID: (\S+)\)", re.MULTILINE)


@dataclass(frozen=True)
class Gpu:
    """A visible device. `index` is its place in `gpus()`; `uuid` names the hardware."""

    index: int
    uuid: str
    name: str


def gpus() -> list[Gpu]:
    """The devices that CUDA_VISIBLE_DEVICES leaves visible, in its order. Numbers are nvidia-smi's."""
    tool = shutil.which("nvidia-smi")
    listed = _listing(tool) if tool else {}
    whole = [uuid for uuid in listed if uuid.startswith("GPU-")]
    setting = os.environ.get("CUDA_VISIBLE_DEVICES")
    visible: list[str] = []
    for entry in whole if setting is None else map(str.strip, setting.split(",")):
        if entry.isdecimal():
            matches = whole[int(entry) : int(entry) + 1]
        else:
            matches = [uuid for uuid in listed if entry and uuid.startswith(entry)]
        if len(matches) != 1 or matches[0] in visible:
            break  # As in CUDA, a bad entry hides itself and all after it.
        visible += matches
    return [Gpu(index, uuid, listed[uuid]) for index, uuid in enumerate(visible)]


def select_gpus(index: int | None) -> list[Gpu]:
    """The device at `index`, or all of them for None. Raises `InputError` if there is none."""
    devices = gpus()
    if not devices:
        raise InputError("no NVIDIA GPU is visible. Check `nvidia-smi -L` and CUDA_VISIBLE_DEVICES.")
    if index is not None and not 0 <= index < len(devices):
        raise InputError(f"there is no GPU {index}; choose from 0 to {len(devices) - 1}.")
    return devices if index is None else [devices[index]]


@contextmanager
def gpu_lease(index: int | None = None, wait: bool = True) -> Iterator[int]:
    """Hold a GPU (the first free one, for None) against every other lease on this machine.

    Yields its index. The kernel frees the lease if the holder dies. With `wait=False`, raises
    `RunError` when none is free.
    """
    with ExitStack() as stack:
        locks = {}
        for device in select_gpus(index):
            locks[device.index] = _open_lock(device)
            stack.callback(os.close, locks[device.index])
        while (held := next((at for at, lock in locks.items() if _try_lock(lock)), None)) is None:
            if not wait:
                which = "every GPU" if index is None else f"GPU {index}"
                raise RunError(f"{which} is leased to another evaluation. Wait for it to finish.")
            time.sleep(_POLL_SECONDS)
        # Closing is not enough: a child forked meanwhile shares the lock.
        stack.callback(fcntl.flock, locks[held], fcntl.LOCK_UN)
        yield held


@functools.cache
def _listing(tool: str) -> dict[str, str]:
    """Names by UUID. Without a driver the tool lists nothing."""
    try:
        text = subprocess.run([tool, "-L"], capture_output=True, text=True, timeout=60).stdout
    except subprocess.TimeoutExpired:
        raise RunError("`nvidia-smi -L` gave no answer in 60 s. Check the NVIDIA driver.") from None
    return {uuid: name or part for name, part, uuid in _LISTED.findall(text)}


def _open_lock(device: Gpu) -> int:
    path = LOCK_FOLDER / f"aeaccel-{device.uuid.replace('/', '-')}.lock"
    try:
        lock = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
    except FileExistsError:
        # In a sticky folder, O_CREAT on another user's file is refused.
        return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    os.fchmod(lock, 0o444)
    return lock


def _try_lock(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
