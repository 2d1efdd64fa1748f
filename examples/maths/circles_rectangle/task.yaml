description: |
  Place n disjoint circles in a rectangle of perimeter 4, so that the sum of their radii is as large as can be. The
  rectangle's shape is free: the width and height of the circles' bounding box sum to at most 2.

  Return n rows of (x, y, radius), each with a positive radius. Circles may touch. The score is the sum of the radii.
  The check is exact: overlaps of up to 1e-9 are mended by shrinking all radii, and larger ones are refused.
program: [program.py, packing.py, hopping.py]
evaluator: ../checkers/circles_rectangle.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
