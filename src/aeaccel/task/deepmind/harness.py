"""Runs a program in DeepMind's format inside the sandbox, as its evaluator client does in a container."""

from __future__ import annotations

import builtins
import json
from typing import Any

from aeaccel.task.scripts import run_script

SCORES, OUTPUT, INHERITED = "scores_to_maximize", "output_artifacts", "PARENT_OUTPUT"


class _Object(dict[Any, Any]):
    """A JSON object. JSON turns the key 53 into "53", and programs that stored 53 still look for 53."""

    def _key(self, key: Any) -> Any:
        return str(key) if isinstance(key, int) and not super().__contains__(key) else key

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(self._key(key))

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._key(key))

    def get(self, key: Any, default: Any = None, /) -> Any:
        return super().get(self._key(key), default)


def call(program: str, parent_output: Any) -> tuple[dict[str, Any], Any]:
    """Returns the scores and the output, both as they come out of JSON."""
    # With no output to inherit, the bare name is None and `globals().get(name, default)` gives the default.
    # Programs use both forms, and those with a default fail on None.
    vars(builtins)[INHERITED] = None
    preset: dict[str, Any] = {"json": json}
    if parent_output is not None:
        preset[INHERITED] = json.loads(json.dumps(parent_output), object_hook=_object)
    evaluate = run_script(program, **preset).get("evaluate")
    if not callable(evaluate):
        raise TypeError(f"{program} defines no function evaluate()")
    result = json.loads(json.dumps(evaluate(), default=_listed))
    if not isinstance(result, dict) or not isinstance(result.get(SCORES), dict):
        raise TypeError(f"evaluate() must return a dict that holds a dict {SCORES!r}, not {result!r:.80}")
    return result[SCORES], result.get(OUTPUT)


def _object(items: dict[str, Any]) -> dict[Any, Any]:
    return _Object(items) if any(key.lstrip("-").isdigit() for key in items) else items


def _listed(value: Any) -> Any:
    """numpy's arrays and scalars."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"evaluate() must return JSON data or numpy arrays, not a {type(value).__name__}")
    return value.tolist()
