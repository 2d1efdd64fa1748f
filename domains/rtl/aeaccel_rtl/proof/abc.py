"""Handing and-inverter graphs to ABC. It sees only files that we wrote, and never a design's text."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from aeaccel_rtl.aig import FALSE, Aig
from aeaccel_rtl.yosys import abc_program


def write_aiger(
    aig: Aig,
    inputs: Sequence[int],
    outputs: Sequence[int],
    latches: Sequence[tuple[int, int]] = (),
    names: Mapping[str, Sequence[str]] | None = None,
) -> bytes:
    """The cone of the outputs and latches as a binary AIGER file.

    `inputs` are plain literals. A gate among them is cut from its fanins. A latch is the input literal that
    holds its state and the literal of its next state, and starts at 0. `names` lists the names of the inputs,
    latches and outputs under "i", "l" and "o".
    """
    sources = [*inputs, *(state for state, _ in latches)]
    roots = [*(following for _, following in latches), *outputs]
    number = {0: FALSE} | {literal >> 1: 2 * at for at, literal in enumerate(sources, 1)}
    gates = sorted(aig.cone(roots, number) - number.keys())
    body = bytearray()
    for at, node in enumerate(gates, len(sources) + 1):
        pair = aig.fanins[node]
        if not pair:
            raise ValueError(f"literal {2 * node} is neither an input nor a latch")
        low, high = sorted(number[literal >> 1] | literal & 1 for literal in pair)
        number[node] = 2 * at
        for delta in (2 * at - high, high - low):
            while delta > 0x7F:
                body.append(delta & 0x7F | 0x80)
                delta >>= 7
            body.append(delta)
    lines = [f"aig {len(sources) + len(gates)} {len(inputs)} {len(latches)} {len(outputs)} {len(gates)}"]
    lines += [str(number[literal >> 1] | literal & 1) for literal in roots]
    symbols = [
        f"{kind}{at} {name}\n" for kind in "ilo" for at, name in enumerate((names or {}).get(kind, ()))
    ]
    return "\n".join([*lines, ""]).encode() + body + "".join(symbols).encode()


def run_abc(commands: str | Sequence[str], files: Mapping[str, bytes], seconds: float) -> str | None:
    """What ABC prints in a folder that holds `files`. None if it runs out of time or crashes.

    ABC exits with 0 after an error, so believe only a line that states the result.
    """
    if seconds <= 0:
        return None
    script = commands if isinstance(commands, str) else "; ".join(commands)
    # The limit ends ABC even if this process is killed first.
    limited = f'ulimit -c 0; ulimit -t {int(seconds) + 2}; exec "$0" "$@"'
    with tempfile.TemporaryDirectory(prefix="aeaccel-abc-") as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        try:
            done = subprocess.run(
                ["sh", "-c", limited, abc_program(), "-s", "-q", script],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            return None
    return None if done.returncode else done.stdout.decode(errors="replace")
