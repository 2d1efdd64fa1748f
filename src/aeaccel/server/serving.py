"""A server's life: its folder, its socket and its loop."""

from __future__ import annotations

import asyncio
import socket
import ssl
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import uvicorn

from aeaccel.errors import InputError
from aeaccel.locks import hold_folder
from aeaccel.server import access
from aeaccel.server.access import Address
from aeaccel.server.catalog import Catalog
from aeaccel.server.gate import BoundedProtocol, Gate
from aeaccel.server.policy import Policy
from aeaccel.server.routes import build_app
from aeaccel.store import database

KEEP_ALIVE_SECONDS = 620
"""Uvicorn's 5 s is just how long Google's command sleeps, which would close connections as it uses them."""
TIDY_SECONDS = 0.5


@dataclass(frozen=True)
class Listening:
    url: str
    folder: Path
    credentials: Path
    certificate: Path | None
    lines: list[str]


def serve(
    folder: Path,
    address: Address,
    policy: Policy,
    token_file: Path | None,
    ready: Callable[[Listening], None],
) -> None:
    """Until a signal. `ready` is called once requests can be made."""
    folder = folder.absolute()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(address))
        address = replace(address, port=listener.getsockname()[1])
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            refusal = f"{folder}: another process is using this folder. Choose another --out."
            stack.enter_context(hold_folder(folder, refusal))
            token = access.settle_token(folder, token_file)
            credentials, trusted = access.write_credentials(folder, token), None
            if address.tls and not address.certificate:
                trusted, key = access.own_certificate(folder, address.name)
                address = replace(address, certificate=trusted, key=key)
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from None
        lines = access.client_lines(address, credentials, trusted)
        listening = Listening(address.url, folder, credentials, trusted, lines)
        asyncio.run(_run(folder, address, policy, token, listener, lambda: ready(listening)))


async def _run(
    folder: Path,
    address: Address,
    policy: Policy,
    token: str,
    listener: socket.socket,
    ready: Callable[[], None],
) -> None:
    _check_certificate(address)
    await _check_models(policy)
    async with Catalog.open(folder, policy) as catalog:
        config = uvicorn.Config(
            Gate(build_app(catalog), token),
            http=BoundedProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=1,
            ssl_certfile=address.certificate,
            ssl_keyfile=address.key,
        )
        tidying = asyncio.create_task(_tidy(catalog))
        ready()
        try:
            await uvicorn.Server(config).serve([listener])
        finally:
            tidying.cancel()


async def _tidy(catalog: Catalog) -> None:
    while True:
        await asyncio.sleep(TIDY_SECONDS)
        catalog.tidy()


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(
            f"cannot listen on {address.url}: {error.strerror}. See --host and --port."
        ) from None
    # Connections inherit this. Without it, each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_certificate(address: Address) -> None:
    if address.certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(address.certificate, address.key, "")
        except OSError as error:
            raise InputError(
                f"{address.certificate} and {address.key} are not a PEM certificate and its key, "
                f"without a password: {error.strerror}"
            ) from None


async def _check_models(policy: Policy) -> None:
    """A missing key, command or run is the operator's to mend, so it shows now, and not to a client."""
    from aeaccel.models.ensemble import open_live_model

    for settings in policy.backends:
        if settings.kind == "replay":
            with database.connect(Path(settings.target)):
                continue
        await open_live_model(settings).aclose()
