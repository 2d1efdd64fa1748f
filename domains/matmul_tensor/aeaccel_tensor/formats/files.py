"""Reading, checking and writing scheme files. The file's suffix chooses the format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from aeaccel import InputError, read_text, write_file
from aeaccel_tensor.formats import exp, matrices, npz, perminov, triads
from aeaccel_tensor.formats.expressions import bounded
from aeaccel_tensor.formats.stored import MAX_TEXT_MB, Stored, at
from aeaccel_tensor.scheme import Ring, Scheme, Shape, make, name
from aeaccel_tensor.verify import fault, is_exact


def _parse_text(text: str) -> Stored:
    """Two formats go by .txt, and only one of them has letters outside its comments."""
    return exp.parse(text) if re.search(r"(?im)^[^#\n]*?a[_\[]?\d", text) else matrices.parse_blocks(text)


_PARSERS = {
    ".json": perminov.parse,
    ".exp": exp.parse,
    ".m": triads.parse_braces,
    ".mpl": triads.parse_maple,
    ".txt": _parse_text,
    "": _parse_text,
}
_WRITERS = {".json": perminov.dump, ".npz": npz.dump, ".exp": exp.dump}


@dataclass(frozen=True)
class Entry:
    """One scheme in a file, not yet read."""

    path: Path
    key: str | None
    load: Callable[[], Stored]

    def __str__(self) -> str:
        return f"{self.path}[{self.key}]" if self.key else str(self.path)


@dataclass(frozen=True)
class Verdict:
    scheme: Scheme
    cause: str | None  # None if the scheme is exact and every claim about it is true


def entries(path: Path, key: str | None = None) -> list[Entry]:
    """Every scheme in the file, or just the one with this key."""
    if path.suffix.lower() == ".npz":
        with at(path):
            found = [Entry(path, k, partial(_load_npz, path, k, m)) for k, m in npz.index(path).items()]
    else:
        found = [Entry(path, None, partial(_load_text, path))]
    picked = [entry for entry in found if key in (None, entry.key)]
    if not picked:
        raise InputError(f"{path}: no scheme has the key {key!r}. {_keys(found)}")
    return picked


def with_shape(found: list[Entry], shape: Shape) -> list[Entry]:
    """Of several schemes, those whose keys state this shape, or else another order of it."""
    stated = {entry: npz.claims(entry.key or "")[0] or () for entry in found}
    same = [entry for entry in found if stated[entry] == shape or len(found) == 1]
    return same or [entry for entry in found if sorted(stated[entry]) == sorted(shape)]


def pick(path: Path, shape: Shape | None = None, key: str | None = None) -> Entry:
    found = entries(path, key)
    picked = with_shape(found, shape) if shape else found
    if len(picked) != 1:
        count = f"{len(picked)} schemes" + (f" of shape {name(shape)}" if shape else "")
        raise InputError(f"{path} holds {count}: pick one with --shape or --key. {_keys(picked or found)}")
    return picked[0]


def read(
    path: Path | str, *, shape: Shape | None = None, key: str | None = None, ring: Ring | None = None
) -> Scheme:
    """The scheme in a file, not yet verified. `shape` or `key` picks among several.

    `ring` overrides what the file says of its modulus. It is an error if the scheme does not have the shape,
    rank or ring that is given here or stated in the file.
    """
    entry = pick(Path(path), shape, key)
    verdict = _claims(entry, shape, None, ring)
    if verdict.cause:
        raise InputError(f"{entry}: {verdict.cause}")
    return verdict.scheme


def check(
    entry: Entry, shape: Shape | None = None, rank: int | None = None, ring: Ring | None = None
) -> Verdict:
    """Verify a scheme, and what both its file and the caller claim about it."""
    verdict = _claims(entry, shape, rank, ring)
    scheme = verdict.scheme
    if verdict.cause or not (cause := fault(scheme)):
        return verdict
    if scheme.ring is Ring.Z and is_exact(make(*scheme.factors, mod2=True)):
        cause += ". The scheme holds mod 2; if no more is meant, pass --ring Z2"
    return Verdict(scheme, cause)


def write(scheme: Scheme, path: Path | str) -> None:
    """Store a scheme without loss as .json, .npz or .exp, replacing the file in one step."""
    path = Path(path)
    dump = writer(path)
    with at(path):
        if dump is exp.dump and scheme.ring is not Ring.Z2 and (modulus := _named_modulus(path)):
            raise InputError(f"the name says mod {modulus}, but the scheme is over {scheme.ring}")
        for factor in scheme.factors:
            if factor.dtype == object:
                for value in factor[factor.astype(bool)].tolist():
                    bounded(value)
    write_file(path, dump(scheme))


def writer(path: Path) -> Callable[[Scheme], bytes]:
    """How a file of this name is written. Call it early, to refuse a name before any work is done."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(
            f"{path}: schemes are written as {', '.join(_WRITERS)}. End the name in one of them."
        )
    return _WRITERS[path.suffix.lower()]


def _load_npz(path: Path, key: str, members: npz.Members) -> Stored:
    with at(f"{path}[{key}]" if key else path):
        return npz.load(path, key, members)


def _load_text(path: Path) -> Stored:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".sms":
        return matrices.read_sms(path)
    if suffix not in _PARSERS:
        raise InputError(
            f"{path}: not a scheme format. These are read: .npz .sms {' '.join(_PARSERS)}".strip()
        )
    text = re.sub(r"\r\n?", "\n", read_text(path, MAX_TEXT_MB))
    with at(path):
        if not text.strip():
            raise InputError("the file is empty")
        return _PARSERS[suffix](text)


def _claims(entry: Entry, shape: Shape | None, rank: int | None, ring: Ring | None) -> Verdict:
    """The scheme in the ring that it is claimed for, and the first claim that its sizes or values refute."""
    stored = entry.load()
    scheme = stored.scheme
    modulus = _named_modulus(entry.path) if stored.modulus is None else stored.modulus
    if ring is None and modulus not in (0, 2):
        raise InputError(f"{entry}: the name says mod {modulus}, but the only modulus supported is 2")
    if ring is Ring.Z2 or (ring is None and modulus == 2):
        try:
            scheme = make(*scheme.factors, mod2=True)
        except InputError as error:
            return Verdict(scheme, str(error))
    for source, said_shape, said_rank in (
        ("the file says", stored.shape, stored.rank),
        ("asked", shape, rank),
    ):
        if said_shape and said_shape != scheme.shape:
            return Verdict(scheme, f"its shape is {name(scheme.shape)}, not {name(said_shape)} as {source}")
        if said_rank not in (None, scheme.rank):
            return Verdict(scheme, f"its rank is {scheme.rank}, not {said_rank} as {source}")
    if ring and not scheme.ring.within(ring):
        return Verdict(scheme, f"it has coefficients in {scheme.ring} that are not in {ring}")
    return Verdict(scheme, None)


def _named_modulus(path: Path) -> int:
    """As in 444-47-mod2.exp, 4x4x4_m47_Z2.m and factorizations_f2.npz; 0 if the name gives none."""
    found = re.search(r"(?i)(?<![a-z])mod[-_ ]?(\d{1,9})|(?<![a-z0-9])(?:z|f|gf)(2)(?![a-z0-9])", path.name)
    return int(found[1] or found[2]) if found else 0


def _keys(found: list[Entry]) -> str:
    keys = [entry.key for entry in found if entry.key]
    return f"Its keys are: {' '.join(keys):.2000}" if keys else "It holds one scheme, without a key."
