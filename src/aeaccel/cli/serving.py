"""The command that serves Google's AlphaEvolve Cloud API."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from aeaccel.cli import options as shared
from aeaccel.cli.output import as_text, print_json, say
from aeaccel.errors import InputError, require_extra
from aeaccel.units import option_seconds

if TYPE_CHECKING:
    from aeaccel.server.serving import Listening


def serve(
    out: Annotated[
        Path, Option(metavar="DIR", help="Holds the token, and a run for each experiment.")
    ] = Path("runs/server"),
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs TLS.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8765,
    tls: Annotated[bool, Option("--tls", help="Serve HTTPS, with a certificate made in DIR.")] = False,
    certificate: Annotated[Path | None, Option(metavar="FILE", help="Serve HTTPS with your own.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="The key of --certificate.")] = None,
    token_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Holds the bearer token. Else AEACCEL_TOKEN, or one is made."),
    ] = None,
    model: Annotated[
        list[str] | None, Option(metavar="SPEC", help="Stands behind Google's model names. May be repeated.")
    ] = None,
    model_name: Annotated[
        list[str] | None, Option(metavar="NAME=SPEC", help="The model behind one name. May be repeated.")
    ] = None,
    config: shared.ConfigFile = None,
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting.")] = None,
    lease: Annotated[str, Option(metavar="1h", help="How long a client may hold a program.")] = "1h",
    lenient_markers: Annotated[
        bool, Option("--lenient-markers", help="Allow other text on a marker's line, or no markers.")
    ] = False,
    as_json: shared.Json = False,
) -> None:
    """Serve Google's AlphaEvolve Cloud API: clients lease programs and report scores."""
    require_extra("server", "fastapi", "uvicorn", "httptools", "cryptography")
    from aeaccel.server import serving
    from aeaccel.server.access import Address
    from aeaccel.server.policy import Policy, read_settings

    given = shared.RunOptions(model=model, assignments=assignments).settings()
    settings = read_settings(config, given, _named(model_name))
    policy = Policy(settings, option_seconds("--lease", lease), lenient_markers)
    address = Address(host, port, tls, certificate, key)
    _log_changes()
    with suppress(KeyboardInterrupt):
        serving.serve(out, address, policy, token_file, lambda at: _announce(at, policy.proposers, as_json))


def _named(assignments: list[str] | None) -> dict[str, str]:
    pairs = [assignment.partition("=") for assignment in assignments or ()]
    if not all(name.strip() and equals and ":" not in name for name, equals, _ in pairs):
        raise InputError("--model-name: write NAME=SPEC, as in gemini-3.8-flash=gemini:NAME")
    return {name.strip(): spec for name, _, spec in pairs}


def _log_changes() -> None:
    import logging

    class Plain(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return as_text(super().format(record))

    handler = logging.StreamHandler()
    handler.setFormatter(Plain("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger().addHandler(handler)
    logging.getLogger("aeaccel").setLevel(logging.INFO)


def _announce(listening: "Listening", proposers: list[str], as_json: bool) -> None:
    if as_json:
        values = {name: str(v) if isinstance(v, Path) else v for name, v in vars(listening).items()}
        print_json({**values, "proposers": proposers})
    else:
        how = "" if "model" in proposers else " With no --model, it evolves Python by syntax mutation."
        say(f"# Serving {listening.url} from {listening.folder}\n# Ctrl-C stops it.{how} For its clients:")
        say("\n".join(listening.lines))
    sys.stdout.flush()
