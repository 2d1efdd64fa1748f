"""The report of a run in progress, served on loopback to whoever knows its address."""

from __future__ import annotations

import re
import secrets
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from aeaccel.errors import InputError, RunError
from aeaccel.report import rendering
from aeaccel.report.contents import read_contents

HOST = "127.0.0.1"
# Any port, since an SSH tunnel may use another. Any other name may be a web page that rebinds its own to us.
_LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.I)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class LiveReport(ThreadingHTTPServer):
    """It answers at `url` and at `url + "body"`, and nowhere else."""

    def __init__(self, folder: str | Path, port: int = 0) -> None:
        self.folder, self.token, self.reading = Path(folder), secrets.token_urlsafe(24), threading.Lock()
        read_contents(self.folder)  # A wrong folder is an error now, and not in the browser.
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise InputError(f"cannot listen on port {port}: {error.strerror}. Try another --port.") from None
        self.url = f"http://{HOST}:{self.server_address[1]}/{self.token}/"


class _Handler(BaseHTTPRequestHandler):
    server: LiveReport
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):  # The reader closed the page.
            super().handle()

    def do_GET(self) -> None:
        token, slash, name = self.path.removeprefix("/").partition("/")
        if not _LOCAL.fullmatch(self.headers.get("Host", "")):
            return self._answer(HTTPStatus.FORBIDDEN)
        known = secrets.compare_digest(token.encode(), self.server.token.encode())
        if not known or not slash or name not in ("", "body"):
            return self._answer(HTTPStatus.NOT_FOUND)
        try:
            with self.server.reading:
                contents = read_contents(self.server.folder)
        except (InputError, RunError):
            return self._answer(HTTPStatus.SERVICE_UNAVAILABLE)
        self._answer(HTTPStatus.OK, rendering.body(contents) if name else rendering.page(contents, live=True))

    def _answer(self, status: HTTPStatus, page: bytes = b"") -> None:
        data = page or status.phrase.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"text/{'html' if page else 'plain'}; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        """Each line would hold the token."""
