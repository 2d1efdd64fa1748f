"""A Dask scheduler or worker as a process of ours, which listens only where it is told to.

Its parent writes its orders as a line of JSON, reads its address, and ends it by closing its input.
"""

from __future__ import annotations

import asyncio
import json
import logging
import os
import shutil
import sys
import threading
from pathlib import Path
from typing import Any

import dask
from distributed import Scheduler, Worker

from aeaccel.errors import InputError
from aeaccel.evaluation.cluster.security import LOOPBACK, security_for

_CONFIG: dict[str, Any] = {
    # Dask always opens an HTTP port, which no certificate guards. With no routes it shows nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Our calls are not Dask's tasks, so it would take a busy cluster for an idle one.
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.worker-ttl": "60s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}
DEATH_SECONDS = 60
"""How long a worker waits for its scheduler to answer."""


def _node(orders: dict[str, Any]) -> Any:
    scheduler, keys = orders.get("scheduler"), orders["keys"] and Path(orders["keys"])
    shared = {"host": orders["host"], "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    if not scheduler:
        security = security_for("tls://", "scheduler", keys)
        return Scheduler(port=orders["port"], protocol="tls", security=security, **shared)
    return Worker(
        scheduler,
        protocol=scheduler.partition(":")[0],
        nthreads=orders["threads"],
        memory_limit=0,  # The sandbox limits each candidate's.
        death_timeout=DEATH_SECONDS,
        security=security_for(scheduler, "worker", keys),
        **shared,
    )


async def _serve(orders: dict[str, Any]) -> None:
    try:
        node = await _node(orders)
    except TimeoutError:
        cause = f"no scheduler answered at {orders.get('scheduler')} in {DEATH_SECONDS} s"
        advice = "Check the address and its scheme, and that both ends have the same certificate."
        print(json.dumps({"error": f"{cause}. {advice}"}), flush=True)
        return
    except (InputError, OSError, RuntimeError) as error:
        print(json.dumps({"error": str(error.__cause__ or error)}), flush=True)
        return
    print(json.dumps({"address": node.address}), flush=True)
    await node.finished()


def _die_with_parent(scratch: str) -> None:
    sys.stdin.read()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def main() -> None:
    if not (line := sys.stdin.readline()):
        return
    orders = json.loads(line)
    threading.Thread(target=_die_with_parent, args=[orders["scratch"]], daemon=True).start()
    logging.getLogger("distributed").setLevel(orders["log_level"])
    dask.config.set({**_CONFIG, "temporary-directory": orders["scratch"]})
    asyncio.run(_serve(orders))
    os._exit(0)  # The interpreter cannot shut down while a thread reads its input.
