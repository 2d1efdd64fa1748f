"""Plugs a tuned `rank` into `triton.autotune`, or into a launch that times nothing.

This file needs only the standard library, so it can be copied beside heuristic.py.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

Values = Mapping[str, Any]
Rank = Callable[[dict[str, Any], list[dict[str, Any]]], Sequence[Values]]
# As in `Kernel.legal`: why a config cannot serve a problem, or None if it can.
WhyNot = Callable[[Values, Values], str | None]

MAX_CACHED = 65_536


def prune(
    rank: Rank, problem: Callable[[dict[str, Any]], Values], top_k: int = 3, why_not: WhyNot | None = None
) -> dict[str, Any]:
    """The value for `triton.autotune`'s `prune_configs_by`, which then times only the first `top_k` configs.

    `problem` makes the table's problem columns from the kernel's arguments by name. Triton itself caches the
    winner for each `key`.
    """
    if top_k < 1:
        raise ValueError("top_k must be at least 1")

    def early_config_prune(configs: list[Any], named_args: dict[str, Any], /, **keywords: Any) -> list[Any]:
        offered = [config.all_kwargs() for config in configs]
        ranked = _ranked(rank, problem(named_args | keywords), offered, why_not)
        return [configs[offered.index(config)] for config in ranked[:top_k]]

    return {"early_config_prune": early_config_prune}


def direct(
    rank: Rank, configs: Iterable[Values], launch: Callable[..., Any], why_not: WhyNot | None = None
) -> Callable[..., Any]:
    """Turn `launch(problem, config, *arguments)` into `run(problem, *arguments)`, which picks the config.

    A config that Triton finds too large for the device gives way to the next. After the first call for a
    problem, the choice is one dictionary look-up.
    """
    offered = [dict(config) for config in configs]
    chosen: dict[tuple[Any, ...], Values] = {}

    def run(problem: Values, /, *arguments: Any, **keywords: Any) -> Any:
        key = tuple(problem.items())
        if (known := chosen.get(key)) is not None:
            return launch(problem, known, *arguments, **keywords)
        ranked = _ranked(rank, problem, offered, why_not)
        for config in ranked:
            try:
                result = launch(problem, config, *arguments, **keywords)
                break
            except Exception as error:
                # Known by name, since Triton need not be installed. It is raised before the kernel starts.
                if type(error).__name__ != "OutOfResources" or config is ranked[-1]:
                    raise
        if len(chosen) >= MAX_CACHED:
            chosen.clear()
        chosen[key] = config
        return result

    return run


def _ranked(
    rank: Rank, problem: Values, configs: list[dict[str, Any]], why_not: WhyNot | None
) -> Sequence[Values]:
    named = {name: _plain(value) for name, value in problem.items()}
    legal = [config for config in configs if not (why_not and why_not(named, config))]
    if not legal:
        cause = why_not(named, configs[0]) if why_not and configs else "none was given"
        raise ValueError(f"no config can serve {named}: {cause}")
    return rank(named, legal)


def _plain(value: Any) -> Any:
    """A numpy scalar becomes Python's, and a dtype its name, as tables have it: `float16`."""
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, type):  # Such as jax.numpy.float16.
        return value.__name__
    return value.item() if hasattr(value, "item") else str(value).removeprefix("torch.")
