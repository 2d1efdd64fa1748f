"""Run untrusted code in a confined fork of a warm server. docs/sandbox.md says what it stops.

    with Sandbox(Profile()) as sandbox, sandbox.spawn({"f.py": source}, Limits()) as process:
        answer = process.call("f.py:solve", 3)

The owner's side is `client`, `process` and `access`. The fork server is `server`, `tree` and `broker`.
A candidate's process is confined by `landlock` and `seccomp`, and then runs `runner`.

Names load on first use: the server imports this package too, and all that it imports slows each fork.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aeaccel.evaluation.sandbox.client import Sandbox, probe
    from aeaccel.evaluation.sandbox.process import Completed, Process
    from aeaccel.evaluation.sandbox.settings import Limits, Profile

__all__ = ["Completed", "Limits", "Process", "Profile", "Sandbox", "probe"]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "settings" if name in ("Limits", "Profile") else "process"
        module = "client" if name in ("Sandbox", "probe") else module
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)
