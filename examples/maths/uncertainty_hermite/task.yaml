description: |
  An uncertainty inequality. Find an even function that is its own Fourier transform, is zero at the origin, and
  stops changing sign as early as can be. Here it is a Gaussian times a sum P of physicists' Hermite polynomials.

  Return the n coefficients of H0, H4, ..., H(4n - 4), of which the largest in size lies between 1e-30 and 1e30.
  The checker adds the multiple of H(4n) that makes P(0) = 0. With r the last real root of P, minimise
  r^2 / (2 pi). The score is that value, negated. Roots are found exactly, so the slightest dip through zero counts,
  and so does a touch.
program: [program.py, hopping.py]
evaluator: ../checkers/uncertainty_hermite.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
