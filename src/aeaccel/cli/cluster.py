"""`aeaccel cluster`: a Dask scheduler and workers, with mutual TLS and no other open door."""

import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from aeaccel.cli.output import complain
from aeaccel.errors import InputError, RunError, require_extra

if TYPE_CHECKING:
    from aeaccel.evaluation.cluster.local import Nodes

app = typer.Typer(help="Start a Dask cluster for --cluster.", no_args_is_help=True)

Host = Annotated[str, Option(metavar="NAME", help="This machine, as the others reach it.")]


@app.command()
def scheduler(
    host: Host = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8786,
) -> None:
    """Run a scheduler, and print its address. The first one makes the cluster's certificate and key."""
    require_extra("cluster", "distributed", "cryptography")
    from aeaccel.evaluation.cluster import security

    host, folder = security.checked_host(host), security.keys_folder()
    if not security.dask_has_keys() and not (folder / security.KEY).exists():
        security.make_keys(folder)
        complain(f"Made {folder}. Every machine of the cluster needs a copy. Whoever has one can run code.")

    async def start(nodes: "Nodes") -> None:
        print(await nodes.scheduler(host, port), flush=True)

    _run(start)


@app.command()
def workers(
    address: Annotated[str, Argument(help="The scheduler's, such as tls://head:8786.")],
    host: Host = "127.0.0.1",
    slots: Annotated[
        int | None, Option(metavar="N", min=1, max=1024, help="Default: one for each GPU, or else each core.")
    ] = None,
    cpu: Annotated[bool, Option("--cpu", help="Count cores even where there are GPUs.")] = False,
) -> None:
    """Offer this machine: one worker for each GPU or, with none, a slot for each core."""
    require_extra("cluster", "distributed", "cryptography")
    from urllib.parse import urlsplit

    from aeaccel.evaluation.cluster import security
    from aeaccel.evaluation.cluster.local import shares
    from aeaccel.evaluation.gpu import gpus

    address = security.checked_address(address)
    security.security_for(address, "worker")
    host = security.checked_host(host)
    if security.is_loopback(host.strip("[]")) != security.is_loopback(urlsplit(address).hostname or ""):
        raise InputError("--host and the scheduler must both be on loopback, or both on the network")
    devices = 0 if cpu else len(gpus())
    parts = shares(slots or devices or len(os.sched_getaffinity(0)), bool(devices))

    async def start(nodes: "Nodes") -> None:
        for part, at in zip(parts, await nodes.workers(address, host, parts), strict=True):
            print(at, part.gpu or f"{part.threads} slots", flush=True)

    _run(start)


def _run(start: Callable[["Nodes"], Awaitable[None]]) -> None:
    """Until Ctrl-C, or until the last process has ended, as workers do with their scheduler."""
    import asyncio
    import logging
    from contextlib import AsyncExitStack, suppress

    from aeaccel.evaluation.cluster.local import Nodes

    async def serve() -> None:
        async with AsyncExitStack() as stack:
            await start(nodes := Nodes(stack, logging.WARNING))
            if any(codes := [await process.wait() for process in nodes.processes]):
                raise RunError(f"a Dask process died, with exit status {max(codes, key=abs)}")

    with suppress(KeyboardInterrupt):
        asyncio.run(serve())
