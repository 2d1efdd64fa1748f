description: |
  The first autocorrelation inequality. Find a non-negative step function on [-1/4, 1/4] whose autoconvolution has
  the lowest peak. That gives an upper bound on a constant in the theory of Sidon sets.

  Return its n heights h, for any n up to 100,000. None may be negative, and the largest lies between 1e-30 and 1e30.
  With a = numpy.convolve(h, h), minimise 2 n max(a) / sum(h)^2. The score is that value, negated.
program: [program.py, hopping.py]
evaluator: ../checkers/autocorrelation_1.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
