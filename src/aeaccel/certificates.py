"""Self-signed certificates, for the server and for clusters. Both extras bring `cryptography`."""

from __future__ import annotations

import datetime
import ipaddress
import os
from collections.abc import Iterable
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from aeaccel.errors import InputError

DAYS = 365
CLOCK_SKEW = datetime.timedelta(days=1)


def write_certificate(certificate: Path, key: Path, hosts: Iterable[str] = ("localhost",)) -> None:
    """Write a new key that only its owner can read, and a certificate for `hosts`: names or addresses.

    The certificate serves a server and a client alike, and is its own trust root. It cannot vouch for
    any other. Neither file may exist yet.
    """
    private = ec.generate_private_key(ec.SECP256R1())
    pem = serialization.Encoding.PEM
    public = _signed(private, hosts).public_bytes(pem)
    secret = private.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    if taken := [path for path in (certificate, key) if os.path.lexists(path)]:
        raise InputError(f"{taken[0]} exists already. Remove it, or choose another folder.")
    for path, data, mode in ((key, secret, 0o600), (certificate, public, 0o644)):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(data)
        except OSError as error:
            raise InputError(f"{path}: cannot write it: {error.strerror}") from None


def _signed(private: ec.EllipticCurvePrivateKey, hosts: Iterable[str]) -> x509.Certificate:
    serial, now = x509.random_serial_number(), datetime.datetime.now(datetime.UTC)
    # OpenSSL finds a trust root by its name, so two of ours in one bundle must differ in it.
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"aeaccel {serial:x}")])
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    return (
        x509.CertificateBuilder(name, name, private.public_key(), serial)
        .not_valid_before(now - CLOCK_SKEW)
        .not_valid_after(now + datetime.timedelta(days=DAYS))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName(map(_host, dict.fromkeys(hosts))), critical=False)
        .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
        .sign(private, hashes.SHA256())
    )


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
