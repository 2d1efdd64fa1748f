description: |
  Erdős's minimum overlap problem. Find a step function h from [0, 2] to [0, 1], with integral 1, that overlaps as
  little as can be with every shift of 1 - h. That gives an upper bound on Erdős's constant.

  Return its n heights h, for any n up to 100,000. Each lies in [0, 1], and they sum to n/2 within 1e-9. Minimise
  2 max(numpy.correlate(h, 1 - h, "full")) / n. The score is that value, negated.
program: [program.py, hopping.py]
evaluator: ../checkers/minimum_overlap.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
