"""The evaluator in aeaccel's format: it calls into the sandboxed candidate."""


def evaluate(candidate):
    return float(candidate.call("total"))
