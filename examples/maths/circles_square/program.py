"""The box is the unit square."""

from packing import pack


# EVOLVE-BLOCK-START
def search(best, seconds, seed, n):
    return pack(best, seconds, seed, n, widths=(1, 1))


# EVOLVE-BLOCK-END
