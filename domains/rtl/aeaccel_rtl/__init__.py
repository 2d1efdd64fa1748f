"""Evolve smaller and faster Verilog, proved equivalent to the original (the paper's section 3.3.3).

`task.rtl` makes the task, and `checks` has `equiv` and `measure`.
"""
