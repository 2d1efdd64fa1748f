"""aeaccel evolves programs against automatic evaluators, after AlphaEvolve (arXiv:2506.13131).

This is the public API: all that a pack or a user imports. Names load on first use, so that the
command line starts quickly and the sandbox's fork server stays small.
"""

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from aeaccel.api import artifacts as artifacts
    from aeaccel.api import evaluate as evaluate
    from aeaccel.api import resume as resume
    from aeaccel.api import resume_async as resume_async
    from aeaccel.api import run as run
    from aeaccel.api import run_async as run_async
    from aeaccel.cache import cache_folder as cache_folder
    from aeaccel.cli.options import run_command as run_command
    from aeaccel.cli.output import complain as complain
    from aeaccel.cli.output import print_json as print_json
    from aeaccel.cli.output import say as say
    from aeaccel.cli.output import say_table as say_table
    from aeaccel.cli.output import table_text as table_text
    from aeaccel.datasets import Dataset as Dataset
    from aeaccel.errors import CandidateError as CandidateError
    from aeaccel.errors import InputError as InputError
    from aeaccel.errors import Outcome as Outcome
    from aeaccel.errors import RunError as RunError
    from aeaccel.errors import require_extra as require_extra
    from aeaccel.evaluation.candidate import Candidate as Candidate
    from aeaccel.evaluation.cluster.executor import Cluster as Cluster
    from aeaccel.evaluation.gpu import gpu_lease as gpu_lease
    from aeaccel.evaluation.gpu import gpus as gpus
    from aeaccel.evaluation.sandbox import Limits as Limits
    from aeaccel.evaluation.sandbox import Process as Process
    from aeaccel.evaluation.sandbox import Profile as Profile
    from aeaccel.evaluation.sandbox import Sandbox as Sandbox
    from aeaccel.evaluation.workbench import Workbench as Workbench
    from aeaccel.files import read_text as read_text
    from aeaccel.files import write_file as write_file
    from aeaccel.intervals import mean_interval as mean_interval
    from aeaccel.locks import hold_folder as hold_folder
    from aeaccel.program.blocks import Program as Program
    from aeaccel.proposers.protocol import Context as Context
    from aeaccel.proposers.protocol import Proposal as Proposal
    from aeaccel.proposers.protocol import Proposer as Proposer
    from aeaccel.records import Ending as Ending
    from aeaccel.records import Record as Record
    from aeaccel.records import Sample as Sample
    from aeaccel.report.exhibit import Chart as Chart
    from aeaccel.report.exhibit import Claim as Claim
    from aeaccel.report.exhibit import Exhibit as Exhibit
    from aeaccel.report.exhibit import Heatmap as Heatmap
    from aeaccel.report.exhibit import Lead as Lead
    from aeaccel.report.exhibit import Listing as Listing
    from aeaccel.report.exhibit import Series as Series
    from aeaccel.report.exhibit import Text as Text
    from aeaccel.report.export import export_programs as export_programs
    from aeaccel.report.writing import leave_report as leave_report
    from aeaccel.report.writing import write_report as write_report
    from aeaccel.summary import Summary as Summary
    from aeaccel.summary import status as status
    from aeaccel.tables import Table as Table
    from aeaccel.tables import read_table as read_table
    from aeaccel.task.builtin import builtin_task as builtin_task
    from aeaccel.task.evaluation import Evaluation as Evaluation
    from aeaccel.task.loaders import load_task as load_task
    from aeaccel.task.model import Stage as Stage
    from aeaccel.task.model import Task as Task
    from aeaccel.units import option_seconds as option_seconds
    from aeaccel.units import parse_duration as parse_duration
    from aeaccel.units import split_names as split_names

__version__ = "0.1.0"

_HOMES = {
    "api": ["artifacts", "evaluate", "resume", "resume_async", "run", "run_async"],
    "cli.options": ["run_command"],
    "cli.output": ["complain", "print_json", "say", "say_table", "table_text"],
    "cache": ["cache_folder"],
    "datasets": ["Dataset"],
    "errors": ["CandidateError", "InputError", "Outcome", "RunError", "require_extra"],
    "evaluation.candidate": ["Candidate"],
    "evaluation.cluster.executor": ["Cluster"],
    "evaluation.gpu": ["gpu_lease", "gpus"],
    "evaluation.sandbox": ["Limits", "Process", "Profile", "Sandbox"],
    "evaluation.workbench": ["Workbench"],
    "files": ["read_text", "write_file"],
    "intervals": ["mean_interval"],
    "locks": ["hold_folder"],
    "program.blocks": ["Program"],
    "proposers.protocol": ["Context", "Proposal", "Proposer"],
    "records": ["Ending", "Record", "Sample"],
    "report.exhibit": ["Chart", "Claim", "Exhibit", "Heatmap", "Lead", "Listing", "Series", "Text"],
    "report.export": ["export_programs"],
    "report.writing": ["leave_report", "write_report"],
    "units": ["option_seconds", "parse_duration", "split_names"],
    "summary": ["Summary", "status"],
    "tables": ["Table", "read_table"],
    "task.evaluation": ["Evaluation"],
    "task.builtin": ["builtin_task"],
    "task.loaders": ["load_task"],
    "task.model": ["Stage", "Task"],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> "Any":
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'aeaccel' has no attribute {name!r}")
    return getattr(importlib.import_module(f"aeaccel.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULE_OF)
