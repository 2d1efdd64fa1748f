"""A seed program of 3.7 KB that costs nothing to run, so that only the tool's own work is measured."""


# EVOLVE-BLOCK-START
def total():
    """Each candidate gives one of these weights a new value."""
    result = 0
    result += 10000000  # weight 00, which the evaluator adds to the score
    result += 10001000  # weight 01, which the evaluator adds to the score
    result += 10002000  # weight 02, which the evaluator adds to the score
    result += 10003000  # weight 03, which the evaluator adds to the score
    result += 10004000  # weight 04, which the evaluator adds to the score
    result += 10005000  # weight 05, which the evaluator adds to the score
    result += 10006000  # weight 06, which the evaluator adds to the score
    result += 10007000  # weight 07, which the evaluator adds to the score
    result += 10008000  # weight 08, which the evaluator adds to the score
    result += 10009000  # weight 09, which the evaluator adds to the score
    result += 10010000  # weight 10, which the evaluator adds to the score
    result += 10011000  # weight 11, which the evaluator adds to the score
    result += 10012000  # weight 12, which the evaluator adds to the score
    result += 10013000  # weight 13, which the evaluator adds to the score
    result += 10014000  # weight 14, which the evaluator adds to the score
    result += 10015000  # weight 15, which the evaluator adds to the score
    result += 10016000  # weight 16, which the evaluator adds to the score
    result += 10017000  # weight 17, which the evaluator adds to the score
    result += 10018000  # weight 18, which the evaluator adds to the score
    result += 10019000  # weight 19, which the evaluator adds to the score
    result += 10020000  # weight 20, which the evaluator adds to the score
    result += 10021000  # weight 21, which the evaluator adds to the score
    result += 10022000  # weight 22, which the evaluator adds to the score
    result += 10023000  # weight 23, which the evaluator adds to the score
    result += 10024000  # weight 24, which the evaluator adds to the score
    result += 10025000  # weight 25, which the evaluator adds to the score
    result += 10026000  # weight 26, which the evaluator adds to the score
    result += 10027000  # weight 27, which the evaluator adds to the score
    result += 10028000  # weight 28, which the evaluator adds to the score
    result += 10029000  # weight 29, which the evaluator adds to the score
    result += 10030000  # weight 30, which the evaluator adds to the score
    result += 10031000  # weight 31, which the evaluator adds to the score
    result += 10032000  # weight 32, which the evaluator adds to the score
    result += 10033000  # weight 33, which the evaluator adds to the score
    result += 10034000  # weight 34, which the evaluator adds to the score
    result += 10035000  # weight 35, which the evaluator adds to the score
    result += 10036000  # weight 36, which the evaluator adds to the score
    result += 10037000  # weight 37, which the evaluator adds to the score
    result += 10038000  # weight 38, which the evaluator adds to the score
    result += 10039000  # weight 39, which the evaluator adds to the score
    result += 10040000  # weight 40, which the evaluator adds to the score
    result += 10041000  # weight 41, which the evaluator adds to the score
    result += 10042000  # weight 42, which the evaluator adds to the score
    result += 10043000  # weight 43, which the evaluator adds to the score
    result += 10044000  # weight 44, which the evaluator adds to the score
    result += 10045000  # weight 45, which the evaluator adds to the score
    return result


# EVOLVE-BLOCK-END
