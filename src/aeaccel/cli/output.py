"""Standard output for commands."""

from __future__ import annotations

import json
from typing import Any


def print_json(value: Any) -> None:
    """Print the one JSON object of a `--json` command."""
    print(json.dumps(value, indent=2, allow_nan=False))
