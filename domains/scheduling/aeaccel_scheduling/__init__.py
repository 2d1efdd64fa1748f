"""Evolve the function that places pods on the nodes of a GPU cluster (the paper's section 3.3.1)."""
