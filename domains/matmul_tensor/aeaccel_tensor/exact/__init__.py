"""From a numerical solution of the Brent equations to an exact scheme: `polish`, then `recover`."""

from aeaccel_tensor.exact.newton import polish
from aeaccel_tensor.exact.recovery import exact_by, patience, recover
from aeaccel_tensor.exact.solution import Solution

__all__ = ["Solution", "exact_by", "patience", "polish", "recover"]
