"""The evaluator is trusted. It never imports the program: it calls into the sandbox and checks the answer."""

import ast
import math
import random
import textwrap

from aeaccel import Candidate, Evaluation, Outcome

MAX_OPERATIONS = 16
POINTS = 200


def cases(split: str) -> list[list[float]]:
    """Each case is one random point from each of 200 equal slices of the range."""
    rng = random.Random(split)
    return [[-4 + 8 * (i + rng.random()) / POINTS for i in range(POINTS)] for _ in range(4)]


def count_operations(candidate: Candidate) -> Evaluation:
    """The first stage reads the text and runs nothing."""
    count = 0
    for node in ast.walk(ast.parse(textwrap.dedent(candidate.program.blocks[0].text))):
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div()):
                count += 1
            case ast.AugAssign(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div()):
                count += 1
            case ast.Call(func=ast.Name(id="abs" | "min" | "max"), args=args):
                count += max(1, len(args) - 1)
            case (
                ast.BinOp() | ast.AugAssign() | ast.Call() | ast.For() | ast.While() | ast.If() | ast.IfExp()
            ):
                return Evaluation.failure(
                    Outcome.INVALID, f"use only + - * / abs min max: {ast.unparse(node)}"
                )
    if count > MAX_OPERATIONS:
        return Evaluation.failure(Outcome.INVALID, f"{count} operations, but the limit is {MAX_OPERATIONS}")
    return Evaluation(scores={"spare_operations": MAX_OPERATIONS - count})


def evaluate(candidate: Candidate, points: list[float]) -> Evaluation:
    answers = candidate.call("tanh_of_each", points)
    errors = [abs(answer - math.tanh(x)) for x, answer in zip(points, answers, strict=True)]
    if not all(map(math.isfinite, errors)):
        return Evaluation.failure(Outcome.INCORRECT, "an answer is not finite")
    error, x = max(zip(errors, points, strict=True))
    return Evaluation(
        scores={"bits": -math.log2(max(error, 2**-53))},
        insights={"largest error": f"{error:.2e} at x = {x:.2f}"},
    )
