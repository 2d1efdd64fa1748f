description: |
  The kissing number: how many unit spheres can touch one more, without overlap, in the given dimensions? A set of
  non-zero vectors gives such spheres if no distance between two of them is below the largest of their norms.

  Return up to 2000 such vectors, as rows of integers up to 1e30 in size. Floats are refused: scale real vectors up
  and round them, leaving a little slack. The check is exact. The score is the number of vectors.
program: [program.py, hopping.py]
evaluator: ../checkers/kissing.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
