import collections
import math
import pickle
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from aeaccel import plain

KEYS = st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.floats(allow_nan=False)
VALUES = st.recursive(
    KEYS | st.floats() | st.complex_numbers() | st.lists(st.floats()) | st.lists(st.integers()),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS | st.tuples(KEYS), inner),
    max_leaves=12,
)
DTYPES = (
    arrays.boolean_dtypes()
    | arrays.integer_dtypes()
    | arrays.unsigned_integer_dtypes()
    | arrays.floating_dtypes()
    | arrays.complex_number_dtypes()
)
repeatable = settings(derandomize=True, deadline=None, database=None)


def counted(tag, count):
    return tag + struct.pack("<Q", count)


def array_header(dtype, shape):
    return b"\1a" + plain.dumps(dtype)[1:] + plain.dumps(shape)[1:]


@repeatable
@given(VALUES)
def test_values_come_back_with_their_types(value):
    assert repr(plain.loads(plain.dumps(value))) == repr(value)


@repeatable
@given(
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0)), st.sampled_from([bytes, bytearray])
)
def test_arrays_come_back_equal_aligned_and_writable(array, kind):
    sent = ["odd", array, "x", array.T]
    for before, after in zip(sent[1::2], plain.loads(kind(plain.dumps(sent)))[1::2], strict=True):
        np.testing.assert_array_equal(after, before, strict=True)
        assert after.flags.writeable
        assert after.flags.aligned


@pytest.mark.parametrize(
    "value",
    [np.float32(1.5), np.float64(2), np.int8(-3), np.True_, np.complex64(1j), -(2**63), [2**63], "\ud800"],
    ids=ascii,
)
def test_scalars_keep_their_type(value):
    back = plain.loads(plain.dumps(value))
    assert (type(back), back) == (type(value), value)


def test_strided_arrays_are_sent_by_value():
    assert plain.loads(plain.dumps(np.arange(6)[::-2])).tolist() == [5, 3, 1]


def test_subclasses_come_back_as_their_base():
    value = [collections.Counter("aa"), collections.namedtuple("Pair", "a b")(1, 2)]
    assert repr(plain.loads(plain.dumps(value))) == "[{'a': 2}, (1, 2)]"


def test_the_stored_format_is_the_documented_one():
    stored = (
        b"\1" + counted(b"d", 2) + counted(b"s", 1) + b"k" + counted(b"D", 1) + struct.pack("<d", math.inf)
    )
    stored += b"Na" + counted(b"s", 3) + b"<i2" + counted(b"t", 1) + counted(b"i", 2)
    stored += bytes(-len(stored) % 16) + b"\1\0\2\0"
    assert plain.dumps({"k": [math.inf], None: np.array([1, 2], "<i2")}) == stored


@pytest.mark.parametrize("value", [{1}, object(), len, np.array(["a"]), np.array([None]), np.ma.array([1])])
def test_other_objects_are_refused(value):
    with pytest.raises(TypeError, match="not plain data"):
        plain.dumps([value])


def test_a_cycle_is_refused():
    cycle = []
    cycle.append(cycle)
    with pytest.raises(ValueError, match="contains itself"):
        plain.dumps(cycle)


def test_both_sides_bound_the_number_of_values(monkeypatch):
    data = plain.dumps([None] * 10)
    monkeypatch.setattr(plain, "MAX_VALUES", 10)
    for step in (lambda: plain.dumps([None] * 10), lambda: plain.loads(data)):
        with pytest.raises(ValueError, match="separate values"):
            step()


HOSTILE = {
    "empty": b"",
    "pickle": pickle.dumps(1),
    "later version": b"\2N",
    "trailing": b"\1NN",
    "deep": b"\1" + counted(b"l", 1) * 5000 + b"N",
    "huge list": b"\1" + counted(b"l", 2**63),
    "huge floats": b"\1" + counted(b"D", 2**60),
    "unhashable key": b"\1" + counted(b"d", 1) + counted(b"l", 0) + b"N",
    "object array": array_header("|O", (1,)) + bytes(32),
    "huge array": array_header("<f8", (2**40, 2**40)),
    "negative shape": array_header("<f8", (-1,)),
    "colliding keys": b"\1"
    + counted(b"d", 2000)
    + b"".join(plain.dumps(n * (2**61 - 1))[1:] + b"N" for n in range(2000)),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_bytes_raise_value_error(name):
    with pytest.raises(ValueError, match="data"):
        plain.loads(HOSTILE[name])


def test_damaged_bytes_raise_nothing_but_value_error():
    whole = plain.dumps({"a": [1, 2.0, (b"x", 1j, 2**70)], 3: np.eye(2), "g": np.int8(1), "q": [1, 2]})
    for at in range(len(whole)):
        with pytest.raises(ValueError, match="data"):
            plain.loads(whole[:at])
        for byte in b"\0\1\x80\xffagdltsDIN":
            try:  # noqa: SIM105
                plain.loads(whole[:at] + bytes([byte]) + whole[at + 1 :])
            except ValueError:
                pass


def test_a_bool_array_holds_only_zeros_and_ones():
    data = plain.dumps(np.array([True]))[:-1] + b"\7"
    assert plain.loads(data).view("u1").tolist() == [1]
