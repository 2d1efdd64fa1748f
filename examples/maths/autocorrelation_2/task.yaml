description: |
  The second autocorrelation inequality. Find a non-negative step function f whose autoconvolution g = f * f is as
  near as can be to an indicator function: maximise ||g||_2^2 / (||g||_1 ||g||_inf), which is below 1.

  Return its n heights h, for any n up to 100,000. None may be negative, and the largest lies between 1e-30 and 1e30.
  Let y be numpy.convolve(h, h) with a zero at each end. The score is the sum over neighbours of
  (y[i]^2 + y[i] y[i+1] + y[i+1]^2) / 3, divided by sum(y) max(y).
program: [program.py, hopping.py]
evaluator: ../checkers/autocorrelation_2.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
