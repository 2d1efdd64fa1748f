"""The problem that the GEMM kernels share: x[m, k] times a weight matrix, in each framework's layout."""

from typing import Any

from aeaccel_kernels import Array

_PRODUCT: dict[str, Any] = {
    "output": lambda p: Array((p["m"], p["n"]), p["dtype"]),
    "flops": lambda p: 2 * p["m"] * p["n"] * p["k"],
    "family": ("n", "k"),
}

# weight[n, k], as in torch.nn.Linear.
LINEAR: dict[str, Any] = {
    **_PRODUCT,
    "inputs": lambda p: [Array((p["m"], p["k"]), p["dtype"]), Array((p["n"], p["k"]), p["dtype"])],
    "reference": lambda xp, p, x, weight: x @ weight.T,
    "library": lambda p, x, weight: x @ weight.T,
}

# weight[k, n], as in Flax's Dense.
DENSE: dict[str, Any] = {
    **_PRODUCT,
    "inputs": lambda p: [Array((p["m"], p["k"]), p["dtype"]), Array((p["k"], p["n"]), p["dtype"])],
    "reference": lambda xp, p, x, weight: x @ weight,
    "library": lambda p, x, weight: x @ weight,
}


def padded(matrix: Any, rows: int, cols: int) -> Any:
    """A JAX matrix, grown with zeros to whole blocks. One that fits already is not copied."""
    import jax.numpy as jnp

    return jnp.pad(matrix, ((0, -matrix.shape[0] % rows), (0, -matrix.shape[1] % cols)))
