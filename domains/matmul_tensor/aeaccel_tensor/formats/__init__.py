"""The files in which schemes are published."""

from aeaccel_tensor.formats.files import (
    Entry,
    Verdict,
    check,
    entries,
    pick,
    read,
    with_shape,
    write,
    writer,
)

__all__ = [
    "Entry",
    "Verdict",
    "check",
    "entries",
    "pick",
    "read",
    "with_shape",
    "write",
    "writer",
]
