# The same task in aeaccel's own format.
program: initial_program.py
evaluator: native_evaluator.py
workers: 2
proposers: [model]
