"""A cheap tanh. Only the lines between the two markers evolve."""


def tanh(x: float) -> float:
    # EVOLVE-BLOCK-START
    square = x * x
    y = x * (27.0 + square) / (27.0 + 9.0 * square)
    return max(-1.0, min(1.0, y))
    # EVOLVE-BLOCK-END


def tanh_of_each(points: list[float]) -> list[float]:
    return [tanh(x) for x in points]
