"""What a sandbox offers its candidates, and how much each may use."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aeaccel.errors import InputError


@dataclass(frozen=True)
class Limits:
    """The allowance of one candidate and all the processes that it starts."""

    seconds: float = 60.0
    """Wall time spent in calls, summed."""
    memory_mb: int = 4096
    """Resident memory, beyond what the server had preloaded."""
    processes: int = 64
    """Processes alive at once, the first included."""
    file_mb: int = 256
    """The size of any file, and of the scratch folder as a whole."""
    output_kb: int = 64
    """How much of the end of what it prints is kept."""
    reply_mb: int = 256
    """The size of one return value, or of one file read back."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (value > 0 and (name == "seconds" or value < 2**40)):
                raise InputError(f"the sandbox limit '{name}' must be above 0 and below 2**40, not {value}.")


@dataclass(frozen=True)
class Profile:
    """What every candidate of one sandbox starts with."""

    preload: Sequence[str] = ()
    """Trusted code to run once before forking: "module" to import, "module:function" to call too."""
    read: Sequence[str | os.PathLike[str]] = ()
    """More files or folders to read and execute."""
    write: Sequence[str | os.PathLike[str]] = ()
    """More files or folders to read and write. Candidates can reach each other through these."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Environment variables. None is inherited."""
    path: Sequence[str | os.PathLike[str]] = ()
    """More `sys.path` entries, which are readable."""
    gpu: int | None = None
    """The index in `gpus()` of the device to expose."""
    sealed: bool = False
    """Grant no libraries or tools, so that candidates can import only what was preloaded."""
    unsafe: bool = False
    """Leave out Landlock and seccomp. The separate process, the environment and the limits stay."""

    def __post_init__(self) -> None:
        for name in ("preload", "read", "write", "path"):
            # Read letter by letter, "/data" would grant "/".
            if isinstance(getattr(self, name), (str, os.PathLike)):
                raise InputError(f"the sandbox's '{name}' takes a list, not a single value.")

    def __hash__(self) -> int:
        lists = map(tuple, (self.preload, self.read, self.write, self.path))
        return hash((*lists, frozenset(self.env.items()), self.gpu, self.sealed, self.unsafe))
