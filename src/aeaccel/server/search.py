"""The controller of an experiment, with clients as its evaluators."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NoReturn

from aeaccel.controller import Controller
from aeaccel.errors import InputError, RunError
from aeaccel.ledger import Ledger
from aeaccel.program.blocks import Program
from aeaccel.proposers import model
from aeaccel.proposers.bandit import MODEL
from aeaccel.proposers.context import RunContext
from aeaccel.proposers.protocol import Proposer
from aeaccel.proposers.source import sources
from aeaccel.server.messages import Config
from aeaccel.server.mutation import UnfittedSyntax
from aeaccel.server.policy import SYNTAX
from aeaccel.task.model import Stage, Task

PATIENCE = 20


@dataclass(frozen=True)
class Clients:
    concurrency: int
    patience: int | None = PATIENCE
    """Google's library counts the programs that it gets, so a reply without one must not spend the budget."""

    @property
    def capacity(self) -> int:
        """The library takes all that it is offered, however far behind its evaluator is."""
        return 2 * self.concurrency

    def take_up(self, group: asyncio.TaskGroup) -> None:
        """Clients come for programs themselves."""


def build_controller(context: RunContext, ledger: Ledger) -> Controller:
    wanted = context.settings.proposers or ()
    proposers: dict[str, Proposer] = {}
    if MODEL in wanted and (proposer := model.build(context)):
        proposers[MODEL] = proposer
    if SYNTAX in wanted and any(sources(context.task.program)):
        proposers[SYNTAX] = UnfittedSyntax(context)
    if not proposers:
        raise InputError(
            "this server has no model, and without one it can change only blocks in .py files that parse. "
            "Start it with --model."
        )
    return Controller(context, ledger, proposers, Clients(context.settings.concurrency or 1))


def build_task(config: Config, seed: Program, files: Mapping[str, Mapping[str, str]], metric: str) -> Task:
    """The task as the prompts need it. `files` holds what the client said of each file."""
    parts = [
        config.problem_description,
        f"The program is written in {config.program_language}.",
        *(f"{path}: {said['description']}" for path, said in files.items() if said.get("description")),
        config.generation_settings.context,
    ]
    description = "\n\n".join(filter(None, parts))
    return Task(seed, [Stage(_never)], config.title, description, metric, screen=False)


def _never(*_: object) -> NoReturn:
    raise RunError("only an experiment's clients can evaluate its programs")
