"""Plain data as bytes: what crosses the sandbox's wall, and how artifacts are stored. Never code.

This is a stored format. The first byte is the version (1), and one value follows. A value is a
one-letter tag and a body. Numbers are little-endian, and `n` is an unsigned 64-bit count.

    N T F   None, True, False
    i f c   an int64; a float64; two float64 for a complex number
    I s b   n, then n bytes: a two's-complement integer; UTF-8 text; bytes
    l t d   n, then n values for a list or a tuple, or n keys each followed by its value
    q D     n, then a list of n int64 or n float64
    a g     a numpy array or scalar: its dtype as text (`<f8`), its shape as a tuple, zeros up to the
            next multiple of 16 bytes from the version byte, then the elements in C order

Subclasses come back as their base: a named tuple as a tuple, a Counter as a dict.
"""

from __future__ import annotations

import math
import struct
import sys
from typing import Any

VERSION = 1
MAX_DEPTH = 100
MAX_VALUES = 4_000_000
"""Tagged values in all. An array, or a list of only floats or only 64-bit integers, counts as one."""

_ALIGN = 16
_COUNT = struct.Struct("<cQ")
_INT = struct.Struct("<cq")
_FLOAT = struct.Struct("<cd")
_COMPLEX = struct.Struct("<cdd")
_CONSTANTS = {b"N": None, b"T": True, b"F": False}
_WIDE = ("i2", "i4", "i8", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16")
_DTYPES = frozenset(["|b1", "|i1", "|u1", *(order + kind for order in "<>" for kind in _WIDE)])
_TOO_DEEP = f"the data is nested more than {MAX_DEPTH} deep, or contains itself"
_TOO_MANY = f"the data has more than {MAX_VALUES:,} separate values; use numpy arrays"


def dumps(value: object) -> bytes:
    """Encode a value. Raises `TypeError` if it is not plain data, and `ValueError` past the limits."""
    writer = _Writer()
    writer.value(value, 0)
    return b"".join(writer.parts)


def loads(data: bytes | bytearray) -> Any:
    """Decode untrusted bytes. Raises only `ValueError`.

    Arrays are always writable: they are copied out of `bytes`, and share a `bytearray`'s memory.
    """
    if not data or data[0] != VERSION:
        raise ValueError(f"not plain data of version {VERSION}")
    reader = _Reader(data)
    try:
        value = reader.value(0)
    except (struct.error, TypeError, OverflowError) as error:
        raise ValueError(f"malformed plain data: {error}") from None
    if reader.at != len(data):
        raise ValueError("malformed plain data: bytes follow the value")
    return value


class _Writer:
    def __init__(self) -> None:
        self.parts: list[Any] = [bytes([VERSION])]
        self.left = MAX_VALUES
        self.measured = self.size = 0

    def value(self, value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        self.left -= 1
        if self.left < 0:
            raise ValueError(_TOO_MANY)
        if isinstance(value, str):
            self.sized(b"s", value.encode("utf-8", "surrogatepass"))
        elif type(value) is float:
            self.parts.append(_FLOAT.pack(b"f", value))
        elif value is None or value is True or value is False:
            self.parts.append(b"N" if value is None else b"T" if value else b"F")
        elif isinstance(value, int):
            self.integer(value)
        elif isinstance(value, (list, tuple)):
            self.sequence(value, depth + 1)
        elif isinstance(value, dict):
            self.parts.append(_COUNT.pack(b"d", len(value)))
            for key, item in value.items():
                self.value(key, depth + 1)
                self.value(item, depth + 1)
        else:
            self.rare(value, depth)

    def rare(self, value: Any, depth: int) -> None:
        numpy = sys.modules.get("numpy")
        if isinstance(value, (bytes, bytearray)):
            self.sized(b"b", value)
        elif numpy and isinstance(value, (numpy.ndarray, numpy.generic)) and not hasattr(value, "mask"):
            self.array(b"g" if isinstance(value, numpy.generic) else b"a", numpy.asarray(value), depth + 1)
        elif isinstance(value, float):
            self.parts.append(_FLOAT.pack(b"f", value))
        elif isinstance(value, complex):
            self.parts.append(_COMPLEX.pack(b"c", value.real, value.imag))
        else:
            raise TypeError(
                f"{type(value).__name__} is not plain data; use None, numbers, str, bytes, lists, tuples, "
                "dicts or numpy arrays"
            )

    def sized(self, tag: bytes, body: bytes | bytearray) -> None:
        self.parts += _COUNT.pack(tag, len(body)), body

    def integer(self, value: int) -> None:
        if value.bit_length() < 64:
            self.parts.append(_INT.pack(b"i", value))
        else:
            self.sized(b"I", value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True))

    def sequence(self, items: list[Any] | tuple[Any, ...], depth: int) -> None:
        count = len(items)
        kinds = set(map(type, items)) if isinstance(items, list) else None
        if kinds == {float}:
            self.parts.append(struct.pack(f"<cQ{count}d", b"D", count, *items))
        elif kinds == {int} and min(items) >= -(2**63) and max(items) < 2**63:
            self.parts.append(struct.pack(f"<cQ{count}q", b"q", count, *items))
        else:
            self.parts.append(_COUNT.pack(b"t" if kinds is None else b"l", count))
            for item in items:
                self.value(item, depth)

    def array(self, tag: bytes, array: Any, depth: int) -> None:
        if array.dtype.str not in _DTYPES:
            raise TypeError(f"an array of {array.dtype} is not plain data; use a numeric or bool dtype")
        self.parts.append(tag)
        self.value(array.dtype.str, depth)
        self.value(array.shape, depth)
        self.size += sum(map(len, self.parts[self.measured :]))
        self.measured = len(self.parts)
        self.parts += bytes(-self.size % _ALIGN), array.ravel().view("u1").data


class _Reader:
    def __init__(self, data: bytes | bytearray) -> None:
        self.data = memoryview(data)
        self.at = 1
        self.left = MAX_VALUES

    def take(self, size: int) -> memoryview:
        start, self.at = self.at, self.at + size
        if self.at > len(self.data):
            raise ValueError("malformed plain data: it is cut short")
        return self.data[start : self.at]

    def value(self, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        self.left -= 1
        if self.left < 0:
            raise ValueError(_TOO_MANY)
        tag = self.data[self.at : self.at + 1].tobytes()
        if tag in _CONSTANTS:
            self.at += 1
            return _CONSTANTS[tag]
        if tag == b"a" or tag == b"g":
            self.at += 1
            array = self.array(self.value(depth + 1), self.value(depth + 1))
            return array if tag == b"a" else array.reshape(())[()]
        if tag == b"c":
            return complex(*_COMPLEX.unpack(self.take(_COMPLEX.size))[1:])
        layout = _INT if tag == b"i" else _FLOAT if tag == b"f" else _COUNT
        number = layout.unpack_from(self.data, self.at)[1]
        self.at += layout.size
        return self.counted(tag, number, depth + 1) if layout is _COUNT else number

    def counted(self, tag: bytes, count: int, depth: int) -> Any:
        if tag == b"s":
            return str(self.take(count), "utf-8", "surrogatepass")
        if tag == b"t" or tag == b"l":
            items = [self.value(depth) for _ in range(count)]
            return items if tag == b"l" else tuple(items)
        if tag == b"d":
            return _mapping([self.value(depth) for _ in range(2 * count)])
        if tag == b"D" or tag == b"q":
            return list(struct.unpack(f"<{count}{tag.lower().decode()}", self.take(8 * count)))
        if tag == b"b":
            return self.take(count).tobytes()
        if tag == b"I":
            return int.from_bytes(self.take(count), "little", signed=True)
        raise ValueError(f"malformed plain data: unknown tag {tag!r}")

    def array(self, dtype: Any, shape: Any) -> Any:
        import numpy

        sane = type(shape) is tuple and len(shape) <= 64
        if not (sane and all(type(n) is int and 0 <= n < 2**63 for n in shape) and dtype in _DTYPES):
            raise ValueError("malformed plain data: an array's dtype or shape is not allowed")
        self.take(-self.at % _ALIGN)
        body = self.take(math.prod(shape) * int(dtype[2:]))
        if dtype == "|b1":
            # A bool whose byte is 2 would be true, yet count twice in some of numpy's loops.
            return numpy.frombuffer(body, "u1").astype(bool).reshape(shape)
        array = numpy.frombuffer(body, dtype).reshape(shape)
        return array.copy() if body.readonly else array


def _mapping(flat: list[Any]) -> dict[Any, Any]:
    keys = flat[::2]
    # Numbers can be chosen to share one hash, and a dict of them takes quadratic time to build.
    if len(keys) > 1000:
        hashes = sorted(map(hash, keys))
        if any(low == high for low, high in zip(hashes, hashes[1000:], strict=False)):
            raise ValueError("malformed plain data: too many keys share one hash")
    return dict(zip(keys, flat[1::2], strict=True))
