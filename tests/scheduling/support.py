import os
from pathlib import Path

import pytest

from aeaccel import Program
from aeaccel_scheduling import evaluator, harness, synthetic
from aeaccel_scheduling.compiler import compile_policy
from aeaccel_scheduling.scheduler import Scheduler
from aeaccel_scheduling.trace import Trace, as_matrix
from aeaccel_scheduling.workload import draw

DATA = Path(os.environ.get("AEACCEL_DATA", "/nonexistent"), "scheduling")
needs_published = pytest.mark.skipif(
    not (DATA / "expected").is_dir(), reason="needs the FGD paper's results under AEACCEL_DATA"
)


def policy(*lines, top=""):
    body = "".join(f"    {line}\n" for line in lines)
    return f"import math\n{top}\ndef score(pod, node, after, device, past):\n{body}"


def small_workload(seed, every=10):
    """A slice of the embedded fleet, with two nodes that have no GPU."""
    trace = synthetic.generate(seed)
    nodes = [*as_matrix(trace.nodes)[::every], (32000, 65536, 0, 0), (32000, 65536, 0, 0)]
    return draw(Trace.build(nodes, as_matrix(trace.pods)[:, :5]), 1.3, seed)


def placements(source, workload):
    codes = Scheduler(workload.nodes, compile_policy(source)).place(workload.pods)
    return [None if code < 0 else divmod(code, 16) for code in codes.tolist()]


def direct(name, *args):
    return getattr(harness, name)(*args)


def score(source, case, call=direct):
    return evaluator.simulate(Program.parse({"policy.py": source}, strict=False), case, call)
