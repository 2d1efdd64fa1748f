description: |
  The third autocorrelation inequality. Find a step function on [-1/4, 1/4], of any signs, whose autoconvolution
  has the lowest peak.

  Return its n heights h, for any n up to 100,000. Their sum may not be zero, and the largest in size lies between
  1e-30 and 1e30. With a = numpy.convolve(h, h), minimise 2 n max(a) / sum(h)^2. If `absolute` is true, max(abs(a))
  takes the place of max(a). The score is that value, negated.
program: [program.py, hopping.py]
evaluator: ../checkers/autocorrelation_3.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
