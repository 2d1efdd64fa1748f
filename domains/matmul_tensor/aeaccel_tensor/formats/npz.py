"""numpy archives, with one column for each product. Nothing is ever unpickled.

A scheme is three members `KEY_u`, `KEY_v` and `KEY_w` (AlphaEvolve), or one that stacks them (AlphaTensor).
A member `KEY_z2` says whether it is mod 2.
"""

import io
import math
import re
import sys
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from aeaccel import InputError
from aeaccel_tensor.formats.expressions import number
from aeaccel_tensor.formats.stored import Stored, at, check_size, from_rows
from aeaccel_tensor.scheme import Factor, Ring, Scheme, Shape, exact, exact_array, name

_MAX_UNPACKED_MB = 1024
_CLAIM = re.compile(r"(\d{1,9})[x,] ?(\d{1,9})[x,] ?(\d{1,9})(?:_(\d{1,9})$)?")
_PART = re.compile(r"(?is)(?:(.*)_)?(u|v|w|z2)")
# What zipfile and numpy's header parser raise on damaged input; RuntimeError is for encryption.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, TypeError, SyntaxError, tokenize.TokenError),
)

Members = dict[str, str]  # the member's name for "u", "v", "w" and "z2", or for "stack"


def index(path: Path) -> dict[str, Members]:
    """The schemes by key. Other members, such as a saved loss, are left out."""
    with _opened(path) as archive:
        members = archive.infolist()
    if sum(member.file_size for member in members) > _MAX_UNPACKED_MB << 20:
        raise InputError(f"unpacks to more than the limit of {_MAX_UNPACKED_MB} MB")
    schemes: dict[str, Members] = {}
    for member in members:
        label = member.filename.removesuffix(".npy")
        part = _PART.fullmatch(label)
        if part or claims(label)[0]:
            key, role = (part[1] or "", part[2].lower()) if part else (label, "stack")
            if role in schemes.setdefault(key, {}):
                raise InputError(f"the member {label} is there twice")
            schemes[key][role] = member.filename
    if not schemes:
        raise InputError('no scheme: expected members such as u, v and w, 2x2x2_7_u, or "2,2,2"')
    return schemes


def claims(key: str) -> tuple[Shape | None, int | None]:
    """The shape and rank that a key such as 2x4x5_32 or 2,4,5 states."""
    if not (found := _CLAIM.search(key)):
        return None, None
    return (int(found[1]), int(found[2]), int(found[3])), int(found[4]) if found[4] else None


def load(path: Path, key: str, members: Members) -> Stored:
    with _opened(path) as archive:
        arrays = {role: _array(archive, member) for role, member in members.items()}
    z2 = arrays.pop("z2", None)
    if z2 is not None and (z2.size != 1 or z2.item() not in (0, 1)):
        raise InputError("z2 must be true or false")
    if arrays.keys() == {"stack"} and arrays["stack"].shape[:1] == (3,):
        arrays = dict(zip("uvw", arrays["stack"], strict=True))
    if arrays.keys() != set("uvw") or any(array.ndim != 2 for array in arrays.values()):
        raise InputError("expected three matrices u, v and w, each with one column for each product")
    scheme = from_rows([_numbers(arrays[letter]).T for letter in "uvw"])
    return Stored(scheme, None if z2 is None else 2 * bool(z2), *claims(key))


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise InputError(error.strerror or str(error)) from None
    except _DAMAGE as error:
        raise InputError(f"not a readable npz archive: {error!s:.200}") from None


def _array(archive: zipfile.ZipFile, member: str) -> Factor:
    """The header comes first, since numpy allocates whatever it asks for."""
    with archive.open(member) as file:
        header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        sizes, _, dtype = header(file)
        if dtype.hasobject:
            raise InputError(
                "this is pickled, and unpickling can run any code. If you trust the file, load it with "
                "numpy yourself and save the three factors with numpy.savez(path, u=u, v=v, w=w)."
            )
        if dtype.kind not in "biufcU":
            raise InputError(f"values of type {dtype} are not numbers")
        check_size(math.prod(sizes))
        if math.prod(sizes) * dtype.itemsize > archive.getinfo(member).file_size:
            raise InputError(f"{member} is shorter than its header says")
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
    if dtype.kind == "U" and (np.frombuffer(array.tobytes(), f"{dtype.byteorder}u4") > sys.maxunicode).any():
        raise InputError(f"{member} is damaged: its text is not Unicode")
    return array


def _numbers(array: Factor) -> Factor:
    if array.dtype.kind != "U":
        return array
    texts, places = np.unique(array, return_inverse=True)
    with at("a coefficient"):
        values, _ = exact_array([number(text) for text in texts.tolist()])
    return values[places].reshape(array.shape)


def dump(scheme: Scheme) -> bytes:
    key = f"{name(scheme.shape)}_{scheme.rank}"
    arrays: dict[str, Any] = {f"{key}_z2": scheme.ring is Ring.Z2}
    for letter, factor in zip("uvw", scheme.factors, strict=True):
        arrays[f"{key}_{letter}"] = _plain(factor.reshape(scheme.rank, -1).T)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def _plain(factor: Factor) -> Factor:
    """Integers or floats where they are exact, and text such as "1/3" where they are not."""
    factor, ring = exact_array(factor)
    if factor.dtype != object:
        return factor
    if all(max(abs(x.real), abs(x.imag)) < 2**1000 and exact(complex(x)) == x for x in set(factor.flat)):
        return factor.astype(np.complex128 if ring is Ring.C else np.float64)
    return np.array([str(x) for x in factor.flat]).reshape(factor.shape)
