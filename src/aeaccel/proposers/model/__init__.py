"""The proposer that asks a language model: prompts, meta-prompts and model-graded scores."""

from __future__ import annotations

from aeaccel.proposers.protocol import Context, Proposer


def build(context: Context) -> Proposer | None:
    """None unless the run names a model. Only then are the templates and SDKs loaded."""
    if not context.settings.models:
        return None
    from aeaccel.proposers.model.proposer import ModelProposer

    return ModelProposer(context)
