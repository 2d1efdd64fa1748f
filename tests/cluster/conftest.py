import os
from uuid import uuid4

import pytest
from tests.cluster.farm import Farm

from aeaccel.evaluation.gpu import LOCK_FOLDER


@pytest.fixture(scope="session")
def two_gpus(tmp_path_factory):
    """A cluster of one machine, on which a stand-in for nvidia-smi lists two GPUs."""
    folder, uuids = tmp_path_factory.mktemp("cluster"), [f"GPU-{uuid4()}" for _ in range(2)]
    listing = "\n".join(f"GPU {at}: Stand-in (UUID: {uuid})" for at, uuid in enumerate(uuids))
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listing}'\n")
    (folder / "nvidia-smi").chmod(0o755)
    with Farm(folder) as farm:
        farm.uuids = uuids
        farm.env.pop("CUDA_VISIBLE_DEVICES", None)
        for lock in (LOCK_FOLDER / f"aeaccel-{uuid}.lock" for uuid in uuids):
            lock.touch()
            farm.callback(lock.unlink)
        farm.workers(2, PATH=f"{folder}:{os.environ['PATH']}")
        yield farm


@pytest.fixture
def farm(two_gpus, monkeypatch):
    monkeypatch.setenv("AEACCEL_CLUSTER_KEYS", str(two_gpus.keys))
    return two_gpus


@pytest.fixture
def home(farm, tmp_path):
    """A folder that the workers cannot read or write."""
    (folder := farm.home / tmp_path.name).mkdir()
    return folder
