description: |
  Sums and differences of finite sets. Find a set of integers with many differences, few sums and a small range.
  That gives a lower bound on the exponent c in |A - B| >= |A + B|^c, for sets with |A + B| = O(|A|).

  Return a set U as a list of 2 to 60,000 distinct integers from 0 to 1e9, with 0 among them. The score is
  1 + ln(|U - U| / |U + U|) / ln(2 max(U) + 1), where U + U and U - U are the sets of all sums and differences.
program: [program.py, hopping.py]
evaluator: ../checkers/sums_differences.py
context: ../search.md
imports: [numpy, scipy, math, itertools, functools, collections, fractions, heapq, random, time]
resumes: true
ships: files
proposers: [model, constants]
timeout: 30s
