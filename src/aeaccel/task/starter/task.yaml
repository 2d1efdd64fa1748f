description: |
  Approximate tanh(x) for a fixed-function unit, on -4 <= x <= 4.
  Use only + - * /, abs, min and max, with at most 16 such operations and no loops or branches.
  The score is the number of accurate bits: -log2 of the largest error.
program: program.py
evaluator: evaluator.py
metric: bits
imports: []
stages:
  - {function: count_operations, cases: 0}
  - {function: evaluate, cases: 1, margin: 1.0}
  - {function: evaluate}
timeout: 10s
