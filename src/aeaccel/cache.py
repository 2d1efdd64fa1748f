"""The user's cache, for what can be made or fetched again."""

import os
from pathlib import Path

from aeaccel.errors import InputError

_ADVICE = "Set XDG_CACHE_HOME to a folder that you can write."


def cache_root() -> Path:
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "aeaccel").expanduser()
    except RuntimeError:
        raise InputError(f"there is no home folder for the cache. {_ADVICE}") from None


def cache_folder(*parts: str) -> Path:
    """A folder in the cache, made if it is missing."""
    folder = cache_root().joinpath(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. {_ADVICE}") from None
    return folder
