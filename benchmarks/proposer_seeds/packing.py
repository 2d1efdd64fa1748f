"""Online bin packing, starting from best fit."""

import numpy as np

CAPACITY = 100


def priority(item: float, bins: np.ndarray) -> np.ndarray:
    """Rate the bins that the item fits in, given their free space. Both are shares of a whole bin."""
    # EVOLVE-BLOCK-START
    left = bins - item
    return -left
    # EVOLVE-BLOCK-END


def pack(items):
    free = np.full(len(items), CAPACITY)
    opened, choices = 0, []
    for item in items.tolist():
        fits = np.flatnonzero(free[: opened + 1] >= item)
        choice = int(fits[np.argmax(priority(item / CAPACITY, free[fits] / CAPACITY))])
        free[choice] -= item
        opened = max(opened, choice + 1)
        choices.append(choice)
    return choices
