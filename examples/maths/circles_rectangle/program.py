"""The search also chooses the width of the box."""

from packing import pack


# EVOLVE-BLOCK-START
def search(best, seconds, seed, n):
    return pack(best, seconds, seed, n, widths=(0.5, 1.5))


# EVOLVE-BLOCK-END
