description: |
  An uncertainty inequality. Find an even function that is its own Fourier transform, is zero at the origin, and
  stops changing sign as early as can be. Here it is given by its double roots.

  Return n distinct points between 0.01 and 1000. The checker builds g, the combination of Laguerre polynomials
  (alpha = -1/2, degrees 0, 2, ..., 4n + 2) with g(0) = 0, g'(0) = 1 and a double root at each point. With r the last
  of its other real roots, minimise r / (2 pi). The score is that value, negated. The checker is exact, whereas
  the linear system is ill conditioned in floats.
program: [program.py, hopping.py]
evaluator: ../checkers/uncertainty_laguerre.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
