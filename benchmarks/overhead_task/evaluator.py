"""The evaluator in OpenEvolve's format: it imports the candidate itself."""

import runpy


def evaluate(program_path):
    return {"combined_score": float(runpy.run_path(program_path)["total"]())}
