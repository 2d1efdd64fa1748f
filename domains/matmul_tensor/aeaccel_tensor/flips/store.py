"""The file in which a campaign's pools and races wait to be resumed."""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from aeaccel import InputError, write_file
from aeaccel_tensor.flips.arms import Arm
from aeaccel_tensor.flips.pool import Entry, Level, Pool
from aeaccel_tensor.flips.symmetry import Symmetry
from aeaccel_tensor.scheme import Shape

VERSION = 2  # arms are stored in the order of `family`, so a change there needs a new version


def save(path: Path, pools: Mapping[Shape, Pool], races: Mapping[Shape, Mapping[Symmetry, Arm]]) -> None:
    entries, rows = [], [np.zeros((0, 3), np.uint64)]
    for shape, pool in pools.items():
        for rank, level in pool.levels.items():
            entries += [(*shape, rank, entry.spent, level.sound, level.failures) for entry in level.entries]
            rows += [entry.rows for entry in level.entries]
    arms = [
        (*shape, arm.spent, arm.best, arm.hits, arm.plays)
        for shape, race in races.items()
        for arm in race.values()
    ]
    data = io.BytesIO()
    np.savez(data, version=VERSION, entries=entries, rows=np.concatenate(rows), arms=arms)
    write_file(path, data.getvalue())


def load(path: Path) -> tuple[dict[Shape, Pool], dict[Shape, list[list[int]]]]:
    """The pools, and for each shape the flips spent, best rank, hits and plays of each of its symmetries."""
    advice = "Delete it, and the search will fill its pools again"
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as data:
            if data["version"] != VERSION:
                raise InputError(f"{path} has format {data['version']}, not {VERSION}. {advice}")
            entries, rows, arms = data["entries"].tolist(), data["rows"], data["arms"].tolist()
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, OSError, NotImplementedError) as error:
        raise InputError(f"{path} cannot be read ({error}). {advice}") from error
    pools: dict[Shape, Pool] = {}
    for m, n, p, rank, spent, sound, failures in entries:
        levels = pools.setdefault((m, n, p), Pool()).levels
        levels.setdefault(rank, Level([], bool(sound), failures)).entries.append(Entry(rows[:rank], spent))
        rows = rows[rank:]
    races: dict[Shape, list[list[int]]] = {}
    for m, n, p, *record in arms:
        races.setdefault((m, n, p), []).append(record)
    return pools, races
