"""The generic cocotb bench. It runs inside the simulator, as a copy beside harness.v.

The harness plays the vectors, since waking Python for each would take several times as long.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import RisingEdge, Timer

# From IEEE 1364's vpi_user.h.
_TYPE, _AUTOMATIC, _BINARY, _NO_DELAY = 1, 50, 1, 1
_FUNCTION, _INTEGER, _MEMORY, _WORD, _NET, _REG, _TASK, _SCOPES, _VARIABLES = (
    20,
    25,
    29,
    30,
    36,
    48,
    59,
    92,
    100,
)


@cocotb.test()
async def play(dut: Any) -> None:
    dut.tick.value = 0
    await Timer(1, "us")  # Initial values come first.
    if "power_up" in cocotb.plusargs:
        for digit in str(cocotb.plusargs["power_up"]):
            _Registers().fill(f"aeaccel_harness.from_{digit}", digit)
    Clock(dut.tick, 10, "us", impl="gpi").start(start_high=False)  # Slow enough for any delay in a design.
    await RisingEdge(dut.done)


class _Value(ctypes.Structure):
    _fields_ = (("format", ctypes.c_int), ("text", ctypes.c_char_p))


class _Registers:
    """Straight through VPI, because cocotb cannot tell a variable from a net, whose x must stay."""

    def __init__(self) -> None:
        self._vpi = ctypes.CDLL(None)
        for function in (self._vpi.vpi_handle_by_name, self._vpi.vpi_iterate, self._vpi.vpi_scan):
            function.restype = type("Handle", (ctypes.c_void_p,), {})  # A subclass stays a pointer.

    def fill(self, instance: str, digit: str) -> None:
        """Replace each x. Logic then computes its own variables again, as its inputs become known."""
        for variable in list(self._variables(self._vpi.vpi_handle_by_name(instance.encode(), None))):
            value = _Value(_BINARY)
            self._vpi.vpi_get_value(variable, ctypes.byref(value))
            if b"x" in value.text:
                value = _Value(_BINARY, value.text.replace(b"x", digit.encode()))
                self._vpi.vpi_put_value(variable, ctypes.byref(value), None, _NO_DELAY)

    def _variables(self, scope: Any) -> Iterator[Any]:
        get = self._vpi.vpi_get
        yield from self._each(_REG, scope)
        yield from (found for found in self._each(_VARIABLES, scope) if get(_TYPE, found) == _INTEGER)
        for memory in self._each(_MEMORY, scope):
            yield from (word for word in self._each(_WORD, memory) if get(_TYPE, word) != _NET)
        for inner in self._each(_SCOPES, scope):
            if get(_TYPE, inner) not in (_FUNCTION, _TASK) and get(_AUTOMATIC, inner) != 1:
                yield from self._variables(inner)

    def _each(self, kind: int, parent: Any) -> Iterator[Any]:
        iterator = self._vpi.vpi_iterate(kind, parent)
        while iterator and (found := self._vpi.vpi_scan(iterator)):
            yield found
