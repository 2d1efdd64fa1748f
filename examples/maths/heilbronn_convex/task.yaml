description: |
  Heilbronn's problem in a convex region. Place n points in the plane, so that the smallest triangle that three of
  them form is as large as can be beside their convex hull.

  Return n rows of (x, y). No three may lie on a line. The score is the smallest area over the area of the hull.
program: [program.py, hopping.py]
evaluator: ../checkers/heilbronn_convex.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
