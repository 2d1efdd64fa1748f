"""Addresses and TLS. Dask runs any pickle it is sent, so off loopback both ends must prove themselves."""

from __future__ import annotations

import ipaddress
import os
import socket
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import dask
from distributed import Security

from aeaccel.errors import InputError

KEYS_VARIABLE = "AEACCEL_CLUSTER_KEYS"
CERTIFICATE, KEY = "certificate.pem", "key.pem"
LOOPBACK = "127.0.0.1"


def checked_address(text: str) -> str:
    """The address in full. With no scheme, it is plain on loopback and TLS elsewhere. Asks no name server."""
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.scheme not in ("", "tcp", "tls") or "@" in text or parts.path.strip("/"):
        raise InputError(f"{text!r:.80} is no cluster's address. Write tls://HOST:PORT, or local.")
    if parts.scheme == "tcp" and not is_loopback(host):
        raise InputError(
            f"{text} is off this machine, where a cluster needs mutual TLS: anyone who can reach a plain one "
            "can run code on it. Start it with `aeaccel cluster scheduler`, and write tls://HOST:PORT."
        )
    return f"{parts.scheme or ('tcp' if is_loopback(host) else 'tls')}://{parts.netloc}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def checked_host(host: str) -> str:
    """The address to listen on. Given a wildcard, Dask would look for its own through an outside one."""
    try:
        found = str(
            socket.getaddrinfo(host, None, socket.AF_INET6 if ":" in host else socket.AF_INET)[0][4][0]
        )
    except (OSError, UnicodeError) as error:
        raise InputError(f"--host {host}: {error}") from None
    if ipaddress.ip_address(found).is_unspecified:
        raise InputError(f"--host {host}: name the one address at which the other machines reach this one")
    return f"[{found}]" if ":" in found else found


def keys_folder() -> Path:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "aeaccel", "cluster")
    return Path(os.environ.get(KEYS_VARIABLE) or config).expanduser()


def make_keys(folder: Path) -> None:
    from aeaccel.certificates import write_certificate

    write_certificate(folder / CERTIFICATE, folder / KEY)


def dask_has_keys() -> bool:
    return bool(dask.config.get("distributed.comm.tls.ca-file"))


def security_for(address: str, role: str, keys: Path | None = None) -> Security:
    """TLS from the folder `keys`; by default from Dask's own settings, or else from `keys_folder()`."""
    if address.startswith("tcp://"):
        return Security(require_encryption=False)
    files, source = {}, "Dask's settings (distributed.comm.tls)"
    if keys or not dask_has_keys():
        folder = keys or keys_folder()
        files = {"tls_ca_file": str(folder / CERTIFICATE), f"tls_{role}_cert": str(folder / CERTIFICATE)}
        files[f"tls_{role}_key"], source = str(folder / KEY), str(folder)
    security = Security(require_encryption=True, **files)
    try:
        if security.get_connection_args(role)["ssl_context"]:
            return security
        cause = f"none is named for the {role}"
    except (OSError, ssl.SSLError) as error:
        cause = error.strerror or str(error)
    raise InputError(
        f"{address} needs mutual TLS, and {source} gives no certificate and key: {cause}. Copy there the "
        f"folder that `aeaccel cluster scheduler` made, or name it in {KEYS_VARIABLE}."
    )
