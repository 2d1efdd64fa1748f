description: |
  Place n points in a space of the given dimensions, so that the largest distance between two of them is as small as
  can be beside the smallest.

  Return n rows of coordinates. No two points may coincide. Minimise the square of the largest distance over the
  smallest. The score is that value, negated.
program: [program.py, hopping.py]
evaluator: ../checkers/distance_ratio.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
