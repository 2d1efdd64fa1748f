"""The long-running operations that start, stop and resume answer with. Ours are done at once."""

from __future__ import annotations

import time
from typing import Any

from aeaccel.server.errors import NotFound
from aeaccel.server.experiment import Experiment
from aeaccel.server.programs import timestamp

_TYPE = "type.googleapis.com/google.cloud.discoveryengine.v1alpha.AlphaEvolveExperiment"


def new_operation(experiment: Experiment) -> dict[str, Any]:
    store = experiment.programs.store
    times = [*store.fact("operations"), time.time()]
    store.set_facts({"operations": times})
    return operation(experiment, str(len(times)))


def operation(experiment: Experiment, id: str) -> dict[str, Any]:
    times = {str(number): at for number, at in enumerate(experiment.programs.store.fact("operations"), 1)}
    if id not in times:
        raise NotFound(f"this experiment has no operation {id}")
    at = timestamp(times[id])
    return {
        "name": f"{experiment.name}/operations/{id}",
        "done": True,
        "metadata": {"@type": f"{_TYPE}Metadata", "createTime": at, "updateTime": at},
        "response": {"@type": _TYPE, **experiment.show()},
    }
