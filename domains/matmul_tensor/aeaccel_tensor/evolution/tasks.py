"""The two built-in tasks. This module is light, so that `aeaccel tasks` can list them without JAX."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from aeaccel import InputError, Program, Stage, Task, require_extra

if TYPE_CHECKING:
    from aeaccel_tensor.evolution.cases import Target

HERE = Path(__file__).parent

Targets = str | list[str] | None
Repeats = Annotated[int, Field(ge=1, le=1000)]

# Which family wins differs from shape to shape, so many shapes with few seeds teach more than the reverse.
SOLVER_SHAPES = (
    "2x3x7:35 2x4x4:26 2x4x5:32 2x4x5:33 2x4x6:39 2x4x7:46 "
    "2x5x5:40 3x3x4:29 3x3x5:36 3x3x6:40 3x4x4:38 4x4x4:48",
    "2x2x7:25 2x3x5:25 2x3x6:30",
    "2x2x9:32 2x3x4:20 2x3x8:40 2x3x9:45 2x4x8:52 3x3x3:23",
)
ADAM_SHAPES = ("2x2x2:7 2x2x3:11", "2x2x4:14", "2x3x3:15 2x2x5:18 3x3x3:23")


def solver(
    shapes: Targets = None,
    validation: Targets = None,
    test: Targets = None,
    ring: str = "Q",
    seeds: Repeats = 4,
    seconds: Annotated[float, Field(gt=0, le=3600)] = 2.0,
    schedules: bool = True,
    gpu: bool = False,
) -> Task:
    """Evolve the symmetries and schedules of the solver behind `tensor search`, so that it succeeds sooner.

    Each split is a list of shapes with ranks, such as "2x4x5:32 3x3x6:40". Each shape is tried with `seeds`
    seeds on train, half as many on validation and half as many again on test. A train case has `seconds`.
    Without `schedules`, only the families and their shares evolve, which needs far less time.
    """
    require_extra("tensor", "jax")
    from aeaccel_tensor.evolution import pictures, plans
    from aeaccel_tensor.evolution.cases import cases, numerical_ring
    from aeaccel_tensor.evolution.solver_evaluator import HELD_OUT_CAP, SolverEvaluator

    targets, half = _targets((shapes, validation, test), SOLVER_SHAPES), (seeds + 1) // 2
    evaluator = SolverEvaluator(numerical_ring(ring), seconds, tuple(targets[0]))
    tests, evaluate = cases("test", targets[2], seeds + half), evaluator.evaluate
    solver_folder = HERE.parent / "solver"
    source = (solver_folder / "defaults.py").read_text()
    if not schedules:
        head, _, tail = source.rpartition("# EVOLVE-BLOCK-START\n")
        source = head + tail.replace("# EVOLVE-BLOCK-END\n", "")
    return Task(
        program=Program.parse({"defaults.py": source}),
        stages=[
            Stage(evaluator.check, cases=0),
            Stage(evaluate, cases=len(targets[0]), margin=1.5),
            Stage(evaluate),
        ],
        name="tensor-solver",
        description=_description("solver.md", targets[0], ring=evaluator.ring, seconds=seconds, plans=plans),
        context=[solver_folder / name for name in ("strategy.py", "symmetry.py", "race.py", "colony.py")],
        train=cases("train", targets[0], seeds),
        validation=cases("validation", targets[1], half),
        test=tests,
        findings=partial(evaluator.findings, tests),
        conclude=partial(pictures.conclude, partial(evaluator.findings, tests)),
        terms=["rank / 40", "min(shape) / max(shape)", "len(family.orders) / 2", "family.spare / 3"],
        imports=["math", "itertools", "dataclasses"],
        preload=[plans.__name__],
        gpu=gpu,
        # The limit is on wall time and covers compilation, so it is far above the solver's own cap.
        settings={"timeout": 120 + 2 * HELD_OUT_CAP * seconds, "finalists": 2},
    )


def adam(
    shapes: Targets = None,
    validation: Targets = None,
    test: Targets = None,
    ring: str = "Q",
    seeds: Annotated[int, Field(ge=1, le=100_000)] = 32,
    steps: Annotated[int, Field(ge=1, le=10_000_000)] = 1000,
    repeats: Repeats = 4,
    gpu: bool = False,
) -> Task:
    """Evolve the paper's search program, Adam on the reconstruction loss, until its results round exactly.

    Each split is a list of shapes with ranks, such as "2x2x2:7 2x3x3:15". A case runs `seeds` seeds for
    `steps` steps, and each shape has `repeats` cases.
    """
    require_extra("tensor", "jax", "optax")
    from aeaccel_tensor.evolution import pictures
    from aeaccel_tensor.evolution.adam_evaluator import HARNESS, AdamEvaluator
    from aeaccel_tensor.evolution.cases import cases, numerical_ring

    targets = _targets((shapes, validation, test), ADAM_SHAPES)
    evaluator = AdamEvaluator(numerical_ring(ring), seeds, steps)
    tests, evaluate = cases("test", targets[2], repeats), evaluator.evaluate
    # A step costs about rank (m n p)^2 multiplications three times over; allow a slow, busy core.
    work = max(t.rank * (t.shape[0] * t.shape[1] * t.shape[2]) ** 2 for split in targets for t in split)
    limit = 60 + round(seeds * steps * (1e-5 + 2e-9 * work))
    return Task(
        program=Program.read(HERE, ["adam.py"]),
        stages=[Stage(evaluate, cases=1, margin=0.3), Stage(evaluate)],
        name="tensor-adam",
        description=_description(
            "adam.md", targets[0], ring=evaluator.ring, seeds=seeds, steps=steps, seconds=limit
        ),
        train=cases("train", targets[0], repeats),
        validation=cases("validation", targets[1], repeats),
        test=tests,
        findings=partial(evaluator.findings, tests),
        conclude=partial(pictures.conclude, partial(evaluator.findings, tests)),
        terms=(HERE / "adam_terms.txt").read_text().splitlines(),
        imports=["math", "functools", "numpy", "jax", "optax"],
        preload=[HARNESS],
        gpu=gpu,
        settings={"timeout": limit, "finalists": 4},
    )


def _targets(given: tuple[Targets, Targets, Targets], built_in: tuple[str, str, str]) -> list[list[Target]]:
    """With shapes of the user's own, a held-out split defaults to those, with other seeds."""
    from aeaccel_tensor.evolution.cases import parse_targets

    fallbacks = built_in if given[0] is None else [given[0]] * 3
    splits = [parse_targets(b if a is None else a) for a, b in zip(given, fallbacks, strict=True)]
    if not splits[0]:
        raise InputError("give at least one shape with its rank, such as 2x4x5:32")
    return splits


def _description(file: str, targets: list[Target], **values: object) -> str:
    return (HERE / file).read_text().format(targets=", ".join(map(str, targets)), **values)
