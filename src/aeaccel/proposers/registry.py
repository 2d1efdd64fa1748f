"""Finding the proposers that suit a run."""

from __future__ import annotations

from importlib.metadata import entry_points

from aeaccel.errors import InputError
from aeaccel.proposers.bandit import MODEL
from aeaccel.proposers.protocol import Context, Proposer


def build_proposers(context: Context) -> dict[str, Proposer]:
    known = {entry.name: entry for entry in entry_points(group="aeaccel.proposers")}
    named = context.settings.proposers
    proposers = {}
    for name in named or sorted(known):
        if name not in known:
            raise InputError(f"no proposer is named {name!r}; choose from {', '.join(sorted(known))}")
        if proposer := known[name].load()(context):
            proposers[name] = proposer
        elif name == MODEL and named and named != context.task.settings.get("proposers"):
            # A task's own list only offers the model. A user's asks for it.
            raise InputError("the model proposer needs a model; name one with --model")
    if not proposers:
        raise InputError(
            f"nothing can change this program: the proposers ({', '.join(named or sorted(known))}) "
            "need either Python code in a block or a model. Name a model with --model."
        )
    return proposers
