"""What this machine can run, and how to get the rest."""

import os
import platform
import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

import typer

from aeaccel.cli.options import Json
from aeaccel.cli.output import print_json, say_table
from aeaccel.errors import install_command

KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_CLOUD_PROJECT", "OPENAI_API_KEY")


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str


def doctor(as_json: Json = False) -> None:
    """Say what this machine can run, and how to get the rest. Exits with 1 if there is no sandbox."""
    from aeaccel.evaluation.gpu import gpus
    from aeaccel.evaluation.sandbox import probe

    fault, devices = probe(), gpus()
    keys = [name for name in KEYS if os.environ.get(name)]
    no_keys = f"none is set ({', '.join(KEYS)}); local servers and runs with no model need none"
    checks = [
        Check("python", True, f"{platform.python_version()} on {platform.system()} {platform.release()}"),
        Check("sandbox", not fault, fault or "Landlock and seccomp work"),
        *_extras(),
        Check(
            "NVIDIA GPU",
            bool(devices),
            f"{len(devices)} visible" if devices else "none; timing kernels needs one",
        ),
        Check("C compiler", bool(shutil.which("gcc")), shutil.which("gcc") or "Triton needs gcc on the PATH"),
        Check("model keys", bool(keys), ", ".join(keys) or no_keys),
    ]
    if as_json:
        print_json({"checks": [check._asdict() for check in checks]})
    else:
        say_table(
            [["check", "ready", "detail"], *([c.name, "yes" if c.ok else "no", c.detail] for c in checks)]
        )
    raise typer.Exit(1 if fault else 0)


def _extras() -> Iterator[Check]:
    from importlib import metadata

    needs: dict[str, list[str]] = {}
    for requirement in metadata.requires("aeaccel") or ():
        if found := re.fullmatch(r"([\w.-]+).*extra == .(\w+).", requirement):
            needs.setdefault(found[2], []).append(found[1])
    for extra in sorted(needs.keys() - {"all", "dev"}):
        missing = [name for name in dict.fromkeys(needs[extra]) if not any(metadata.distributions(name=name))]
        advice = f"lacks {', '.join(missing)}: {install_command(extra)}"
        yield Check(f"extra {extra}", not missing, advice if missing else "installed")
