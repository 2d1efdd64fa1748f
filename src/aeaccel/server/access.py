"""What lets a client in: the token, the certificate, and the lines that point Google's clients here."""

from __future__ import annotations

import datetime
import ipaddress
import json
import os
import re
import secrets
import shlex
import socket
from dataclasses import dataclass
from pathlib import Path

from aeaccel.errors import InputError
from aeaccel.files import read_text
from aeaccel.models.secrets import register

TOKEN_VARIABLE = "AEACCEL_TOKEN"
RENEW_WITHIN = datetime.timedelta(days=30)


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    tls: bool = False
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise InputError("--certificate and --key go together")
        if not self.secure and not self._is_loopback():
            raise InputError(
                f"{self.host} is not a loopback address, and plain HTTP would show the token to the network. "
                "Add --tls, or --certificate and --key."
            )

    @property
    def secure(self) -> bool:
        return self.tls or bool(self.certificate)

    @property
    def name(self) -> str:
        """What clients call this host."""
        return socket.gethostname() if self.host in ("0.0.0.0", "::", "") else self.host

    @property
    def url(self) -> str:
        host = f"[{self.name}]" if ":" in self.name else self.name
        return f"{'https' if self.secure else 'http'}://{host}:{self.port}"

    def _is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"


def settle_token(folder: Path, file: Path | None) -> str:
    """The one given, or else the one kept in `folder`, or else a new one. It is kept there for next time."""
    kept = folder / "token"
    if not file and TOKEN_VARIABLE in os.environ:
        source, token = TOKEN_VARIABLE, os.environ[TOKEN_VARIABLE].strip()
    else:
        source = str(file or kept)
        token = read_text(file or kept, 1).strip() if file or kept.exists() else secrets.token_urlsafe(32)
    if not re.fullmatch(r"[!-~]{8,1000}", token):
        raise InputError(f"{source}: a token is 8 to 1,000 ASCII characters, with no space")
    register(token)
    _write_private(kept, token + "\n")
    return token


def write_credentials(folder: Path, token: str) -> Path:
    """Google's clients send `token` as it is and, since it never expires, ask Google for nothing."""
    credentials = {
        "type": "authorized_user",
        **dict.fromkeys(("client_id", "client_secret", "refresh_token"), "x"),
        "token": token,
        "expiry": "2999-01-01T00:00:00Z",
        "quota_project_id": "1",
    }
    _write_private(folder / "credentials.json", json.dumps(credentials, indent=2) + "\n")
    return folder / "credentials.json"


def own_certificate(folder: Path, host: str) -> tuple[Path, Path]:
    """The certificate and key in `folder`, made anew if they would not serve `host` for another month."""
    from cryptography import x509

    from aeaccel.certificates import write_certificate

    certificate, key = folder / "certificate.pem", folder / "key.pem"
    if certificate.exists() and key.exists():
        try:
            old = x509.load_pem_x509_certificate(certificate.read_bytes())
            names = old.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except (ValueError, x509.ExtensionNotFound):
            raise InputError(f"{certificate} is damaged. Remove it, and a new one is made.") from None
        lasts = old.not_valid_after_utc > datetime.datetime.now(datetime.UTC) + RENEW_WITHIN
        if lasts and host in [str(name.value) for name in names]:
            return certificate, key
    certificate.unlink(missing_ok=True)
    key.unlink(missing_ok=True)
    write_certificate(certificate, key, (host, "localhost", "127.0.0.1", "::1"))
    return certificate, key


def client_lines(address: Address, credentials: Path, trusted: Path | None) -> list[str]:
    """Shell lines. `trusted` is a certificate that no authority vouches for."""
    lines = [f"export GOOGLE_APPLICATION_CREDENTIALS={shlex.quote(str(credentials))} GOOGLE_CLOUD_PROJECT=1"]
    if trusted:
        lines.append(f"export REQUESTS_CA_BUNDLE={shlex.quote(str(trusted))}")
    if address.secure:
        base = shlex.quote(address.url.removeprefix("https://"))
        lines += [
            "# The alpha_evolve library's examples:",
            f"export PROJECT_ID=1 LOCATION=global BASE_URL={base}",
        ]
    else:
        lines.append(f'# The alpha_evolve library needs --tls, or: client.base_url = "{address.url}"')
    config = "ae config --project 1 --location global --session '[create new]' --base-url"
    return [*lines, "# The ae command:", f"{config} {shlex.quote(address.url)}"]


def _write_private(path: Path, text: str) -> None:
    fresh = path.with_name(f".{path.name}")
    fresh.unlink(missing_ok=True)
    with os.fdopen(os.open(fresh, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(text)
    fresh.replace(path)
