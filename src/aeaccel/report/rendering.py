"""From contents to one HTML file that needs nothing else."""

from __future__ import annotations

import base64
import hashlib
import importlib.util
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from aeaccel.errors import InputError
from aeaccel.report import figures
from aeaccel.report.contents import Contents
from aeaccel.report.wording import figure, shown

_HERE = Path(__file__).parent / "page"
_LIBRARY = b"<script></script>"


def page(contents: Contents, *, live: bool = False) -> bytes:
    """Only the page's own two scripts may run, and only a live page may reach its server."""
    style, script = ((_HERE / name).read_text("utf-8") for name in ("report.css", "report.js"))
    library = _plotly()
    policy = (
        f"default-src 'none'; script-src {_hash(library)} {_hash(script.encode())}; "
        "style-src 'unsafe-inline'; "  # Plotly writes styles as it draws. They can load nothing.
        "img-src data: blob:; base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if live else "")
    )
    template = _templates().get_template("page.html")
    own = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    # The library's 5 MB are spliced in as bytes, which spares decoding and encoding them.
    before, _, after = template.render(contents=contents, live=live, **own).encode().partition(_LIBRARY)
    return b"".join([before, b"<script>", library, b"</script>", after])


def body(contents: Contents) -> bytes:
    """What a live page fetches to refresh itself."""
    return _templates().get_template("body.html").render(contents=contents, live=True).encode()


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: shown(value) if type(value) is str else value,
    )
    templates.filters |= {"figure": figure, "spec": figures.spec}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates


def _plotly() -> bytes:
    """Found without importing the package, which is slow."""
    found = importlib.util.find_spec("plotly")
    if not found or not found.origin:
        raise InputError("the report needs Plotly. Install it with: pip install plotly")
    return (Path(found.origin).parent / "package_data" / "plotly.min.js").read_bytes()


def _hash(source: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source).digest()).decode()}'"
