description: |
  Pack n regular hexagons of side 1, with disjoint interiors, into the smallest regular hexagon. Each may be turned.

  Return {"inner": n rows of (x, y, degrees), "outer": (x, y, degrees, side)}. A hexagon has its centre at (x, y)
  and its vertices at degrees + 60 k, anticlockwise from the x axis. No number may pass 1000 in size. Minimise the
  outer side. The score is that side, negated. Overlaps of about 1e-9 are mended by spreading the packing, which
  adds to the side. Larger ones are refused.
program: [program.py, hopping.py]
evaluator: ../checkers/hexagons.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
