description: |
  Heilbronn's problem in a triangle. Place n points in the triangle (0, 0), (1, 0), (1/2, sqrt(3)/2), edges included,
  so that the smallest triangle that three of them form is as large as can be.

  Return n rows of (x, y). No three may lie on a line. The score is the smallest area over the area of the whole
  triangle. Points up to about 1e-10 outside are pulled in, and those further out are refused.
program: [program.py, hopping.py]
evaluator: ../checkers/heilbronn_triangle.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
