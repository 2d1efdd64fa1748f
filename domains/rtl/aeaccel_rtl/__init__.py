"""Evolve smaller and faster Verilog, proved equivalent to the original (the paper's section 3.3.3)."""
